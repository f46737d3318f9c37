package fetch

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func certificatePEM(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestTLSWithRSAKeyExchangeOnly(t *testing.T) {
	s := httptest.NewUnstartedServer(http.NotFoundHandler())
	s.TLS = &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}}
	s.StartTLS()
	defer s.Close()
	f := fetcher(t, func(o *Options) { o.Config.Fetch.CAFile = writeFile(t, certificatePEM(s.Certificate().Raw)) })
	expect(t, get(t, f, s.URL+"/"), 404, "")
}

type certificate struct {
	*x509.Certificate
	key crypto.Signer
}

// issue makes a root if issuer is nil, and a site's certificate if name ends in ".test".
func issue(t *testing.T, name string, issuer *certificate, issuerURL string) *certificate {
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), DNSNames: []string{name},
		BasicConstraintsValid: true, IsCA: !strings.HasSuffix(name, ".test"), IssuingCertificateURL: strings.Fields(issuerURL),
	}
	if issuer == nil {
		issuer = &certificate{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, public, issuer.key)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &certificate{parsed, key}
}

// serveAlone serves https://site.test with no certificate but the site's own, and returns its URL.
func serveAlone(t *testing.T, leaf *certificate) string {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.Raw}, PrivateKey: leaf.key}}})
	if err != nil {
		t.Fatal(err)
	}
	return "https://site.test:" + serveOn(t, listener, closing(reply(200, "Connection: close\r\n", ""))).port + "/"
}

func pkcs7(t *testing.T, der []byte) string {
	tagged := func(content []byte) asn1.RawValue {
		return asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: content}
	}
	marshal := func(fields ...any) []byte {
		out, err := asn1.Marshal(fields)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	emptySet := asn1.RawValue{Tag: asn1.TagSet, IsCompound: true}
	signed := marshal(1, emptySet, []any{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}}, tagged(der), emptySet)
	return string(marshal(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2}, tagged(signed)))
}

func TestMissingIntermediateCertificate(t *testing.T) {
	var files sync.Map
	authority := serve(t, func(conn net.Conn, request *http.Request) bool {
		if body, ok := files.Load(request.URL.Path); ok {
			return say(conn, reply(200, "", body.(string)))
		}
		return endless("HTTP/1.1 200 OK\r\n\r\n", "x")(conn, request)
	})
	at := "http://ca.test:" + authority.port
	root, stranger := issue(t, "root", nil, ""), issue(t, "stranger", nil, "")
	upper := issue(t, "upper", root, "")
	lower := issue(t, "lower", upper, at+"/der")
	for path, body := range map[string]string{
		"/der": string(upper.Raw), "/pem": certificatePEM(lower.Raw), "/p7c": pkcs7(t, upper.Raw), "/stranger": string(stranger.Raw),
	} {
		files.Store(path, body)
	}
	for _, c := range []struct {
		why      string
		leaf     *certificate
		guarded  bool
		refusal  string
		requests int
	}{
		{"one is missing", issue(t, "site.test", upper, "ldap://ca.test/x "+at+"/der"), false, "", 1},
		{"two are missing", issue(t, "site.test", lower, at+"/pem"), false, "", 2},
		{"PKCS #7", issue(t, "site.test", upper, at+"/p7c"), false, "", 1},
		{"a fetched root is not trusted", issue(t, "site.test", stranger, at+"/stranger"), false, "unknown authority", 1},
		{"another issuer's is of no use", issue(t, "site.test", stranger, at+"/der"), false, "unknown authority", 1},
		{"the name is still checked", issue(t, "other.test", upper, at+"/der"), false, "not site.test", 0},
		{"an endless file", issue(t, "site.test", upper, at+"/endless"), false, "cannot be fetched", 1},
		{"the guard applies", issue(t, "site.test", upper, at+"/der"), true, "not a public address", 0},
	} {
		t.Run(c.why, func(t *testing.T) {
			f := fetcher(t, func(o *Options) {
				o.Config.Fetch.CAFile, o.Config.Fetch.AllowPrivate, o.Config.Fetch.MaxConnections = writeFile(t, certificatePEM(root.Raw)), !c.guarded, 1
			})
			before, _ := authority.seen()
			for _, url := range []string{serveAlone(t, c.leaf), serveAlone(t, c.leaf)} {
				r := f.Fetch(t.Context(), &wire.Lease{Url: url, AllowPrivate: true}, nil)
				if c.refusal == "" {
					expect(t, r, 200, "")
				} else {
					expect(t, r, 0, model.ErrTLS)
					expectText(t, r.Error, c.refusal)
				}
			}
			if after, _ := authority.seen(); len(after)-len(before) != c.requests {
				t.Errorf("the authority got %q", after[len(before):])
			}
		})
	}
}
