package fetch

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const longAgo = "Thu, 01 Jan 2015 00:00:00 GMT"

func TestDownloadSurvivesAnErrorBetweenItsPieces(t *testing.T) {
	body, spool, answers := strings.Repeat("0123456789", 30_000), t.TempDir(), make(chan string, 1)
	f := fetcher(t, func(o *Options) { withWARC(o); o.SpoolDir = spool })
	s := serve(t, func(conn net.Conn, _ *http.Request) bool { say(conn, <-answers); return false })
	const head = "Connection: close\r\nContent-Type: application/zip\r\nLast-Modified: " + longAgo + "\r\n"
	whole := reply(200, head, body)
	answers <- whole[:len(whole)-100_000]
	if r := get(t, f, s.url+"/"); !r.Progressed || r.Partial != s.url+"/" || len(r.Warc) > 0 || r.Spool != "" {
		t.Fatalf("the first piece gave %v", r)
	}
	answers <- reply(503, head, "busy")
	if r := get(t, f, s.url+"/"); r.Status != 503 || r.Progressed || r.Partial == "" {
		t.Fatalf("the error gave %v", r)
	}
	answers <- strings.Replace(chunked(head+"Content-Range: bytes 200000-299999/300000\r\n", body[200_000:], 7000), "200", "206", 1)
	r := get(t, f, s.url+"/")
	expect(t, r, 200, "")
	expectText(t, s.last(), "Range: bytes=200000-\r\n", "If-Range: "+longAgo+"\r\n")
	if response, _ := records(t, r); response.block != whole || r.Visit.Digest != digestOf(body) || r.Size != int64(len(body)) {
		t.Errorf("the record has %d bytes of %d, and the size is %d", len(response.block), len(whole), r.Size)
	}
	if left, _ := os.ReadDir(spool); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestDownloadTakesNoPieceThatDoesNotFit(t *testing.T) {
	const head = "Connection: close\r\nContent-Type: application/zip\r\n"
	const rest = head + "Content-Range: bytes 200000-299999/300000\r\n"
	body, spool, answers := strings.Repeat("0123456789", 30_000), t.TempDir(), make(chan string, 1)
	f := fetcher(t, func(o *Options) { withWARC(o); o.SpoolDir = spool })
	s := serve(t, func(conn net.Conn, _ *http.Request) bool { say(conn, <-answers); return false })
	whole := reply(200, head+"ETag: \"1\"\r\nLast-Modified: "+longAgo+"\r\n", body)
	for why, piece := range map[string]string{
		"it is the whole file":            reply(200, rest, body),
		"it is the whole file, in chunks": chunked(rest, body, 100_000),
		"it has another ETag":             reply(200, rest+"ETag: \"2\"\r\n", body[200_000:]),
		"it has no ETag and a later date": reply(200, rest+"Last-Modified: Fri, 02 Jan 2015 00:00:00 GMT\r\n", body[200_000:]),
		"it ends past the file":           reply(200, head+"Content-Range: bytes 200000-499999/300000\r\n", body),
	} {
		answers <- whole[:len(whole)-100_000]
		get(t, f, s.url+"/")
		answers <- strings.Replace(piece, "200", "206", 1)
		r := get(t, f, s.url+"/")
		if left, _ := os.ReadDir(spool); r.ErrorKind != string(model.ErrProtocol) || r.Partial != "" || r.Cdxj != nil || len(left) > 0 {
			t.Errorf("%s: the error is %q, the index line %q, and %v is left", why, r.Error, r.Cdxj, left)
		}
	}
}

func TestDownloadThatChangedAsItWasSentIsNotResumed(t *testing.T) {
	whole := reply(200, "Content-Type: application/zip\r\nDate: "+longAgo+"\r\nLast-Modified: "+longAgo+"\r\n", strings.Repeat("x", 300_000))
	s := serve(t, func(conn net.Conn, _ *http.Request) bool { say(conn, whole[:200_000]); return false })
	if r := get(t, fetcher(t, nil), s.url+"/"); r.Partial != "" || r.Progressed {
		t.Errorf("got %v", r)
	}
}

func TestDownloadOutlastsTheTimeoutAtMinRate(t *testing.T) {
	const timeout, half = 300 * time.Millisecond, 100_000
	for _, c := range []struct {
		why, head string
		rate      *settings.Size
		want      model.ErrorKind
	}{
		{"it keeps the rate", "Content-Type: application/zip\r\nContent-Length: 200000", new(settings.Size(1000)), ""},
		{"it falls below the rate", "Content-Type: application/zip\r\nContent-Length: 200000", new(settings.Size(half * 3)), model.ErrTimeout},
		{"the user set only the timeout", "Content-Type: application/zip\r\nContent-Length: 200000", nil, model.ErrTimeout},
		{"it declares no length", "Content-Type: application/zip", new(settings.Size(1000)), model.ErrTimeout},
	} {
		f := fetcher(t, func(o *Options) { withWARC(o); o.Config.Fetch.Timeout, o.Config.Fetch.MinRate = timeout, c.rate })
		t.Run(c.why, func(t *testing.T) { // not in parallel: gowarc sets a global variable for each reader
			s := serve(t, func(conn net.Conn, _ *http.Request) bool {
				say(conn, fmt.Sprintf("HTTP/1.1 200 OK\r\nETag: \"1\"\r\n%s\r\n\r\n%s", c.head, strings.Repeat("x", half)))
				if c.want != "" {
					_, _ = conn.Read(make([]byte, 1)) // until the client gives up
					return false
				}
				time.Sleep(2 * timeout)
				return say(conn, strings.Repeat("x", half))
			})
			r := get(t, f, s.url+"/")
			expect(t, r, 200, c.want)
			if response, _ := records(t, r); (response.fields.Get("WARC-Truncated") == "time") != (c.want != "") || (r.Cdxj == nil) != (c.want != "") {
				t.Errorf("the record has %v, and the index line %q", response.fields, r.Cdxj)
			}
		})
	}
}

func TestCompressedBodyIsStoredAsItIs(t *testing.T) {
	s := serve(t, keeping(reply(200, "Content-Type: image/png\r\n", strings.Repeat("x", 1000))))
	r := get(t, fetcher(t, withWARC), s.url+"/")
	if records(t, r); !bytes.Contains(r.Warc, []byte(strings.Repeat("x", 1000))) {
		t.Error("the body was compressed again")
	}
}

func TestZstdIsOfferedOnlyWithoutWARC(t *testing.T) {
	s := serve(t, keeping(reply(200, htmlType, "")))
	get(t, fetcher(t, withWARC), s.url+"/")
	expectText(t, s.last(), "Accept-Encoding: gzip, deflate, br\r\n")
	get(t, fetcher(t, nil), s.url+"/")
	expectText(t, s.last(), "zstd")
}

func TestVisitOfUnknownFramingIsStoredAgain(t *testing.T) {
	s := serve(t, keeping(reply(200, htmlType, linked)))
	r := fetcher(t, withWARC).Fetch(t.Context(), &wire.Lease{Url: s.url + "/", Last: &wire.Visit{Digest: digestOf(linked), StoredAt: 1}}, nil)
	if response, _ := records(t, r); !r.Unchanged || response.fields.Get("WARC-Type") != "response" ||
		r.Visit.StoredAt != r.FetchedAt || r.Visit.Framing != wire.Framing_FRAMING_PLAIN {
		t.Errorf("got %v and %v", r.Visit, response.fields)
	}
}

func TestPageThatWasNotArchivedIsAskedForWhole(t *testing.T) {
	s := serve(t, keeping(reply(200, htmlType+"ETag: \"1\"\r\n", linked)))
	plain, archiving := fetcher(t, nil), fetcher(t, withWARC)
	visit := func(f *Fetcher, last *wire.Visit, conditional bool) *wire.Result {
		t.Helper()
		r := f.Fetch(t.Context(), &wire.Lease{Url: s.url + "/", Last: last}, nil)
		if strings.Contains(s.last(), "If-None-Match") != conditional {
			t.Fatalf("the request is %q", s.last())
		}
		return r
	}
	r := visit(plain, new(wire.Visit), false)
	r = visit(plain, r.Visit, true)
	r = visit(archiving, r.Visit, false) // a 304 would refer to a record that does not exist
	if response, _ := records(t, r); response.fields.Get("WARC-Type") != "response" {
		t.Errorf("got %v", response.fields)
	}
	visit(archiving, r.Visit, true)
}
