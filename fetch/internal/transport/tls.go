package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/troupe-crawler/troupe/internal/model"
)

const (
	tlsSessions = 4096
	// maxMissingIssuers is how many certificates are fetched to complete one chain.
	maxMissingIssuers = 3
)

func newTLSConfig(roots *x509.CertPool) *tls.Config {
	// Browsers still offer RSA key exchange, and some servers have nothing else. Go offers these suites last.
	suites := []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
	}
	for _, suite := range tls.CipherSuites() {
		suites = append(suites, suite.ID)
	}
	return &tls.Config{
		RootCAs: roots, NextProtos: []string{"http/1.1"}, Renegotiation: tls.RenegotiateOnceAsClient,
		CipherSuites: suites, ClientSessionCache: tls.NewLRUClientSessionCache(tlsSessions),
	}
}

// handshake starts TLS on c with host, which is the origin's or the proxy's.
func (t *Transport) handshake(ctx context.Context, c *Conn, host string, allowPrivate bool) error {
	host = strings.Clone(host)
	config := t.tls.Clone()
	config.ServerName = strings.Trim(host, "[]")
	// crypto/tls cannot complete a chain, so verifyChain replaces its verification.
	config.InsecureSkipVerify = true
	verified := false
	config.VerifyConnection = func(state tls.ConnectionState) error {
		// A session is cached only once it is verified, and a renegotiation cannot change the certificate.
		if !state.DidResume && !verified {
			err := verifyChain(state.PeerCertificates, config.ServerName, config.RootCAs, func(url string) ([]*x509.Certificate, error) {
				return t.issuersAt(ctx, url, host, allowPrivate)
			})
			if err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
		}
		verified = true
		return nil
	}
	secure := tls.Client(c.stream, config)
	c.stream = secure
	return secure.Handshake()
}

// verifyChain verifies the certificates that a server sent, as crypto/tls does. Where an issuer is missing
// it gets the one that the certificate names, as browsers do. A fetched certificate is never trusted as a root.
func verifyChain(sent []*x509.Certificate, name string, roots *x509.CertPool, issuersAt func(url string) ([]*x509.Certificate, error)) error {
	options := x509.VerifyOptions{DNSName: name, Roots: roots, Intermediates: x509.NewCertPool()}
	var known []*x509.Certificate
	for fetches, added := 0, sent[1:]; ; fetches++ {
		for _, cert := range added {
			options.Intermediates.AddCert(cert)
		}
		known = append(known, added...)
		_, err := sent[0].Verify(options)
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown || fetches == maxMissingIssuers {
			return err
		}
		last := endOfChain(sent[0], known)
		url := issuerURL(last)
		if url == "" {
			return err
		}
		var fetchErr error
		if added, fetchErr = issuersAt(url); fetchErr != nil {
			return fmt.Errorf("%w, and its issuer's certificate cannot be fetched: %w", err, fetchErr)
		}
		if endOfChain(last, added) == last {
			return err
		}
	}
}

// endOfChain follows the issuers' names from cert through known, and returns the last certificate that it reaches.
func endOfChain(cert *x509.Certificate, known []*x509.Certificate) *x509.Certificate {
	bySubject := map[string]*x509.Certificate{}
	for _, each := range known {
		bySubject[string(each.RawSubject)] = each
	}
	for {
		issuer := bySubject[string(cert.RawIssuer)]
		if issuer == nil {
			return cert
		}
		delete(bySubject, string(cert.RawIssuer)) // so that a cycle ends
		cert = issuer
	}
}

// handshakeError tells a connection that broke, which is worth another try, from a peer that TLS refuses.
func (t *Transport) handshakeError(c *Conn, err error) error {
	failure := &Error{Kind: model.ErrTLS, Err: fmt.Errorf("TLS handshake: %w", err)}
	op, isOp := errors.AsType[*net.OpError](err)
	if _, refused := errors.AsType[*tls.CertificateVerificationError](err); refused {
		failure.Fault = faultOf(err) // while fetching an issuer
	} else if isOp && (op.Op == "read" || op.Op == "write") || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, ErrTimeout) || errors.Is(err, ErrIdleTimeout) {
		failure.Kind = model.ErrConnect
		if t.LostRoute(c) {
			failure.Fault = model.FaultNetwork
		}
	}
	return failure
}
