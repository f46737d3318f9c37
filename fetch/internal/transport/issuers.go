package transport

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	maxIssuerResponse = 32 << 10 // head and body
	maxIssuerURL      = 1024
	maxIssuerTime     = 10 * time.Second
	maxCachedIssuers  = 512
	issuerFailureTTL  = 10 * time.Minute
)

// issuerURL returns where cert says that its issuer's certificate is, or "". It takes only http:
// fetching over https could need another missing certificate.
func issuerURL(cert *x509.Certificate) string {
	for _, given := range cert.IssuingCertificateURL {
		if url, err := urls.Parse(given); err == nil && strings.HasPrefix(url, "http://") && len(url) <= maxIssuerURL {
			return url
		}
	}
	return ""
}

// issuersAt returns the certificates at url, which host's certificate names. The site chose that URL, so the
// guard applies as to a link: allowPrivate, the exemption of host itself, does not extend to another host.
func (t *Transport) issuersAt(ctx context.Context, url, host string, allowPrivate bool) ([]*x509.Certificate, error) {
	target := &Target{URL: urls.Split(url), NoAddressLimit: true}
	target.AllowPrivate = t.allowPrivate || allowPrivate && target.URL.Host == host
	return t.issuers.get(ctx, issuerKey{url, target.AllowPrivate}, func() ([]*x509.Certificate, error) {
		// Half of the time, so that the handshake that waits can still finish.
		ctx, cancel := context.WithTimeout(ctx, min(maxIssuerTime, t.setupTimeout()/2))
		defer cancel()
		body, err := t.download(ctx, target)
		if err != nil {
			return nil, err
		}
		return parseCertificates(body)
	})
}

// download makes one GET. Its connection is outside the pool, because the handshake that waits for it may have the pool's last room.
func (t *Transport) download(ctx context.Context, target *Target) ([]byte, error) {
	c := newConn(target.URL.Origin, route{proxy: t.proxies.choose(&target.URL), allowPrivate: target.AllowPrivate})
	defer c.close()
	if err := t.open(ctx, c, target); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.abort)()
	path, headers := target.URL.Target, "Host: "+strings.TrimPrefix(target.URL.Origin, "http://")+"\r\nUser-Agent: "+t.userAgent
	if authorization, proxied := c.HTTPProxy(); proxied {
		path = target.URL.Origin + path
		if authorization != "" {
			headers += "\r\nProxy-Authorization: " + authorization
		}
	}
	if _, err := c.Send(time.Now(), []byte("GET "+path+" HTTP/1.1\r\n"+headers+"\r\nConnection: close\r\n\r\n")); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(c, maxIssuerResponse)), nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	return io.ReadAll(response.Body)
}

// parseCertificates reads DER and PKCS #7, which RFC 5280 allows, and PEM, which some authorities serve.
func parseCertificates(data []byte) ([]*x509.Certificate, error) {
	if block, _ := pem.Decode(data); block != nil {
		data = block.Bytes
	}
	var pkcs7 struct {
		Type       asn1.ObjectIdentifier
		SignedData struct {
			Version          int
			Digests, Content asn1.RawValue
			Certificates     asn1.RawValue `asn1:"tag:0"`
		} `asn1:"explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(data, &pkcs7); err == nil {
		data = pkcs7.SignedData.Certificates.Bytes
	}
	return x509.ParseCertificates(data)
}

// issuerCache makes sure that each issuer's URL is fetched once, however many handshakes need it.
type issuerCache struct {
	mu      sync.Mutex
	entries map[issuerKey]*issuerEntry
}

type issuerKey struct {
	url          string
	allowPrivate bool
}

type issuerEntry struct {
	turn chan struct{} // holds a value while a caller uses the fields below

	fetchedAt time.Time // zero until a fetch has given an answer worth keeping
	certs     []*x509.Certificate
	err       error
}

func (c *issuerCache) get(ctx context.Context, key issuerKey, fetch func() ([]*x509.Certificate, error)) ([]*x509.Certificate, error) {
	e := c.entry(key)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if !e.fetchedAt.IsZero() && (e.err == nil || time.Since(e.fetchedAt) < issuerFailureTTL) {
		return e.certs, e.err
	}
	certs, err := fetch()
	if err == nil || ctx.Err() == nil && faultOf(err) == "" {
		e.fetchedAt, e.certs, e.err = time.Now(), certs, err
	}
	return certs, err
}

func (c *issuerCache) entry(key issuerKey) *issuerEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] == nil {
		if c.entries == nil || len(c.entries) >= maxCachedIssuers {
			c.entries = map[issuerKey]*issuerEntry{}
		}
		c.entries[key] = &issuerEntry{turn: make(chan struct{}, 1)}
	}
	return c.entries[key]
}
