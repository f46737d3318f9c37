// Package secure turns a cluster's one secret into keys, and into connections
// that only nodes with that secret can open or accept.
//
// All nodes share one identity, so whoever has the secret is fully trusted.
// What is said over a connection is left to its users. Start with [ReadKeys].
package secure

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
)

const (
	keySize = 32
	tlsName = "troupe"
)

// Keys are derived from the secret.
type Keys struct {
	// Packets encrypts gossip's datagrams.
	Packets []byte
	tls     *tls.Config
}

// ReadKeys derives the keys from the secret in a file.
func ReadKeys(path string) (Keys, error) {
	secret, err := settings.ReadSecret(path)
	if err != nil {
		return Keys{}, err
	}
	return Derive(secret)
}

// Derive gives the same keys for the same secret on every node.
func Derive(secret []byte) (Keys, error) {
	material, err := hkdf.Key(sha256.New, secret, nil, "troupe cluster keys 1", 2*keySize)
	if err != nil {
		return Keys{}, err
	}
	identity, err := selfSigned(ed25519.NewKeyFromSeed(material[keySize:]))
	if err != nil {
		return Keys{}, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(identity.Leaf)
	return Keys{Packets: material[:keySize], tls: &tls.Config{
		Certificates:           []tls.Certificate{identity},
		RootCAs:                trusted,
		ServerName:             tlsName,
		ClientCAs:              trusted,
		ClientAuth:             tls.RequireAndVerifyClientCert,
		MinVersion:             tls.VersionTLS13,
		SessionTicketsDisabled: true,
	}}, nil
}

// selfSigned makes a certificate that is valid whatever a node's clock says.
func selfSigned(key ed25519.PrivateKey) (tls.Certificate, error) {
	form := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{tlsName},
		NotBefore:    time.Date(1960, time.January, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:     time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, form, form, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
