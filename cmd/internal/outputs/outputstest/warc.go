package outputstest

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/troupe-crawler/troupe/internal/warc"
)

// Exchange is an answer and its request, for [WriteWARC]. With it, a test can have records
// that only an older release wrote.
type Exchange struct {
	URL    string
	Second int    // of its date
	Head   string // the status and the fields, one on each line, such as "200 OK\nContent-Type: text/html"
	Body   string
	Fields string // more WARC fields, one on each line
	// Original makes the answer a revisit.
	Original *Exchange
	Request  string // the default is a GET
	DOM      string // if set, a DOM record follows, for URL with Route
	Route    string
}

// Answer returns a 200 with a body of some type.
func Answer(url, contentType, body string) Exchange {
	return Exchange{URL: url, Head: "200 OK\nContent-Type: " + contentType, Body: body}
}

// Date is the exchange's WARC-Date.
func (e *Exchange) Date() string {
	return time.Date(2026, 1, 1, 0, 0, e.Second, 123456000, time.UTC).Format(time.RFC3339Nano)
}

// WriteWARC writes a WARC file into a new folder, and returns the folder.
func WriteWARC(t testing.TB, name string, exchanges ...Exchange) string {
	t.Helper()
	var file bytes.Buffer
	crlf := func(lines string) string {
		return strings.ReplaceAll(strings.TrimSpace(lines), "\n", "\r\n") + "\r\n\r\n"
	}
	member := gzip.NewWriter(nil)
	for _, e := range exchanges {
		record := func(kind, url, fields, block string) {
			member.Reset(&file)
			header := fmt.Sprintf("WARC/1.1\nWARC-Type: %s\nWARC-Target-URI: %s\nWARC-Date: %s\nContent-Length: %d\n%s", kind, url, e.Date(), len(block), fields)
			_, _ = member.Write([]byte(crlf(header) + block + "\r\n\r\n")) // into memory
			_ = member.Close()
		}
		kind, fields, sum := "response", e.Fields, sha1.Sum([]byte(e.Body))
		if o := e.Original; o != nil {
			kind, sum = "revisit", sha1.Sum([]byte(o.Body))
			fields = "WARC-Refers-To-Target-URI: " + o.URL + "\nWARC-Refers-To-Date: " + o.Date() + "\n" + fields
		}
		record(kind, e.URL, "WARC-Payload-Digest: "+warc.Digest(sum[:])+"\n"+fields, crlf("HTTP/1.1 "+e.Head)+e.Body)
		record("request", e.URL, "", cmp.Or(e.Request, "GET / HTTP/1.1\r\n\r\n"))
		if e.DOM != "" {
			record("resource", "urn:dom:"+e.URL+e.Route, "Content-Type: text/html; charset=utf-8", e.DOM)
		}
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}
