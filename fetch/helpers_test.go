package fetch

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	linked   = `<!DOCTYPE html><title>t</title><a href="/found">x</a>`
	htmlType = "Content-Type: text/html\r\n"
)

// site is a loopback server that answers byte for byte.
type site struct {
	url, port string

	mu          sync.Mutex
	requests    []string // as they were sent
	connections int
}

// An answer reports whether the connection stays open.
type answer func(conn net.Conn, request *http.Request) (keep bool)

func serve(t testing.TB, respond answer) *site {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return serveOn(t, listener, respond)
}

func serveOn(t testing.TB, listener net.Listener, respond answer) *site {
	t.Cleanup(func() { listener.Close() })
	s := &site{url: "http://" + listener.Addr().String()}
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.mu.Lock()
			s.connections++
			s.mu.Unlock()
			go s.converse(conn, respond)
		}
	}()
	return s
}

func (s *site) converse(conn net.Conn, respond answer) {
	defer conn.Close()
	var raw bytes.Buffer
	in := bufio.NewReader(io.TeeReader(conn, &raw))
	for {
		request, err := http.ReadRequest(in)
		if err != nil {
			return
		}
		if _, err := io.Copy(io.Discard, request.Body); err != nil {
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, raw.String())
		s.mu.Unlock()
		raw.Reset()
		if !respond(conn, request) {
			return
		}
	}
}

func (s *site) seen() (requests []string, connections int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests), s.connections
}

func (s *site) last() string {
	requests, _ := s.seen()
	return requests[len(requests)-1]
}

func say(conn net.Conn, text string) bool {
	_, err := io.WriteString(conn, text)
	return err == nil
}

func keeping(text string) answer {
	return func(conn net.Conn, _ *http.Request) bool { return say(conn, text) }
}

func closing(text string) answer {
	return func(conn net.Conn, _ *http.Request) bool {
		say(conn, text)
		return false
	}
}

// stalling says text, and then nothing until the client hangs up.
func stalling(text string) answer {
	return func(conn net.Conn, _ *http.Request) bool {
		say(conn, text)
		_, _ = io.Copy(io.Discard, conn)
		return false
	}
}

func endless(head, piece string) answer {
	return func(conn net.Conn, _ *http.Request) bool {
		piece := strings.Repeat(piece, 1+32<<10/len(piece))
		for open := say(conn, head); open; {
			open = say(conn, piece)
		}
		return false
	}
}

func reply(status int, headers, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\n%sContent-Length: %d\r\n\r\n%s", status, headers, len(body), body)
}

func chunked(headers, body string, size int) string {
	var out strings.Builder
	out.WriteString("HTTP/1.1 200 OK\r\n" + headers + "Transfer-Encoding: chunked\r\n\r\n")
	for piece := range slices.Chunk([]byte(body), size) {
		fmt.Fprintf(&out, "%x\r\n%s\r\n", len(piece), piece)
	}
	return out.String() + "0\r\n\r\n"
}

func encode(coding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zlib":
		w = zlib.NewWriter(&out)
	case "flate":
		w, _ = flate.NewWriter(&out, 1)
	case "br":
		w = brotli.NewWriterLevel(&out, 1)
	case "zstd":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

// lookup stands in for DNS: names under .test are loopback, but for a few.
func lookup(_ context.Context, name string) ([]netip.Addr, error) {
	switch {
	case name == "failing.test":
		return nil, &net.DNSError{Err: "server misbehaving", Name: name, IsTemporary: true}
	case name == "missing.test" || !strings.HasSuffix(name, ".test"):
		return nil, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
	}
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func options(t testing.TB, change func(*Options)) Options {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	o := Options{Config: settings.Default(), SpoolDir: t.TempDir()}
	o.Config.Fetch.AllowPrivate = true
	o.Config.Output.Formats = []settings.Format{settings.JSONL}
	if change != nil {
		change(&o)
	}
	return o
}

func withWARC(o *Options) { o.Config.Output.Formats = []settings.Format{settings.WARC} }

// fetcher also checks, at the end of the test, that no file is left behind.
func fetcher(t testing.TB, change func(*Options)) *Fetcher {
	t.Helper()
	o := options(t, change)
	f, err := newFetcher(o, lookup)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		f.Close()
		if left, _ := os.ReadDir(o.SpoolDir); len(left) > 0 {
			t.Errorf("left in the spool folder: %v", left)
		}
	})
	return f
}

func get(t testing.TB, f *Fetcher, url string) *wire.Result {
	return f.Fetch(t.Context(), &wire.Lease{Url: url}, nil)
}

func taskLease(t *testing.T, task model.Task) *wire.Lease {
	text, err := json.Marshal(task)
	if err != nil {
		t.Fatal(err)
	}
	return &wire.Lease{Url: task.URL, Kind: uint32(model.KindTask), Task: text}
}

func links(r *wire.Result) (urls []string) {
	for link := range model.Links(r.Links).All() {
		urls = append(urls, string(link.URL))
	}
	return urls
}

func expect(t testing.TB, r *wire.Result, status uint32, kind model.ErrorKind) {
	t.Helper()
	if r.Status != status || r.ErrorKind != string(kind) || r.Cancelled || (r.Error == "") != (kind == "") {
		t.Fatalf("got status %d, %q (%s), cancelled %v; want %d, %q", r.Status, r.ErrorKind, r.Error, r.Cancelled, status, kind)
	}
}

func expectLink(t testing.TB, r *wire.Result, url string) {
	t.Helper()
	if got := links(r); !slices.Equal(got, []string{url}) {
		t.Fatalf("got the links %q, want %s", got, url)
	}
}

func expectText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}
