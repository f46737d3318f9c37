package fetch

import (
	"bytes"
	"context"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func expectConnections(t *testing.T, s *site, want int) {
	t.Helper()
	if _, got := s.seen(); got != want {
		t.Fatalf("the server saw %d connections, want %d", got, want)
	}
}

func TestConnectionIsKeptOnlyWhenItIsClean(t *testing.T) {
	f := fetcher(t, nil)
	for text, want := range map[string]int{
		reply(200, htmlType, linked):                                             1,
		chunked(htmlType, linked, 9):                                             1,
		"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n":                 1,
		"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n": 1,
		"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n":                           3,
		reply(200, "Connection: close\r\n", ""):                                  3,
		reply(200, htmlType, linked) + reply(404, "", ""):                        3,
	} {
		s := serve(t, keeping(text))
		for range 3 {
			if r := get(t, f, s.url+"/"); r.Error != "" || r.Status == 404 {
				t.Fatalf("%q: got %v", text, r)
			}
		}
		expectConnections(t, s, want)
	}
}

func TestConnectionClosedWhileIdleIsReplaced(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an idle connection cannot be checked here")
	}
	f, closed := fetcher(t, nil), make(chan struct{}, 2)
	s := serve(t, func(conn net.Conn, _ *http.Request) bool {
		say(conn, reply(200, "", ""))
		conn.Close()
		closed <- struct{}{}
		return false
	})
	expect(t, get(t, f, s.url+"/"), 200, "")
	<-closed
	time.Sleep(30 * time.Millisecond) // the condition is itself an age
	expect(t, get(t, f, s.url+"/"), 200, "")
	expectConnections(t, s, 2)
}

func TestConnectionThatDiesUnderARequestIsStaleOnce(t *testing.T) {
	f := fetcher(t, nil)
	s := serve(t, func(conn net.Conn, request *http.Request) bool {
		return request.URL.Path == "/" && say(conn, reply(200, "", ""))
	})
	expect(t, get(t, f, s.url+"/"), 200, "")
	for _, stale := range []bool{true, false} {
		r := get(t, f, s.url+"/fatal")
		if expect(t, r, 0, model.ErrNetwork); r.Stale != stale {
			t.Fatalf("stale is %v", r.Stale)
		}
	}
	if requests, _ := s.seen(); len(requests) != 3 {
		t.Errorf("3 leases made %d requests", len(requests))
	}
}

func TestServerThatSpeaksFirst(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	spoken := make(chan struct{})
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			say(conn, reply(503, "", ""))
			close(spoken)
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	r := fetcher(t, nil).Fetch(t.Context(), &wire.Lease{Url: "http://" + listener.Addr().String() + "/"}, func() bool {
		<-spoken
		return true
	})
	expect(t, r, 503, "")
}

func TestMaxConnections(t *testing.T) {
	f := fetcher(t, func(o *Options) { o.Config.Fetch.MaxConnections = 2 })
	sites := make([]*site, 3)
	for i := range sites {
		sites[i] = serve(t, keeping(reply(200, "", "")))
	}
	for _, i := range []int{0, 1, 0, 2, 0, 1} {
		expect(t, get(t, f, sites[i].url+"/"), 200, "")
	}
	expectConnections(t, sites[0], 1)
	expectConnections(t, sites[1], 2) // it was the longest idle when the third came

	var mu sync.Mutex
	var open, most int
	busy := serve(t, func(conn net.Conn, _ *http.Request) bool {
		mu.Lock()
		open++
		most = max(most, open)
		mu.Unlock()
		time.Sleep(time.Millisecond)
		mu.Lock()
		open--
		mu.Unlock()
		return say(conn, reply(200, "", ""))
	})
	var group sync.WaitGroup
	for range 30 {
		group.Go(func() {
			if r := get(t, f, busy.url+"/"); r.Status != 200 {
				t.Errorf("got %v", r)
			}
		})
	}
	if group.Wait(); most > 2 {
		t.Errorf("%d requests were open at once", most)
	}
}

func TestTimeouts(t *testing.T) {
	head := "HTTP/1.1 200 OK\r\n" + htmlType + "\r\n"
	f := fetcher(t, func(o *Options) { o.Config.Fetch.IdleTimeout = 200 * time.Millisecond })
	r := get(t, f, serve(t, stalling("")).url+"/")
	expect(t, r, 0, model.ErrTimeout)
	expectText(t, r.Error, "fetch.idle_timeout")
	expect(t, get(t, f, serve(t, stalling(head)).url+"/"), 200, model.ErrTimeout)

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	expect(t, get(t, f, "https://"+silent.Addr().String()+"/"), 0, model.ErrConnect)

	f = fetcher(t, func(o *Options) { o.Config.Fetch.Timeout = 300 * time.Millisecond })
	r = get(t, f, serve(t, func(conn net.Conn, _ *http.Request) bool {
		for open := say(conn, head); open; open = say(conn, " ") {
			time.Sleep(10 * time.Millisecond)
		}
		return false
	}).url+"/")
	expect(t, r, 200, model.ErrTimeout)
	expectText(t, r.Error, "fetch.timeout")
}

func TestCancelling(t *testing.T) {
	f := fetcher(t, withWARC)
	for _, sent := range []string{"", reply(200, htmlType, strings.Repeat(" ", 3<<20))[:2<<20]} {
		ctx, cancel := context.WithCancel(t.Context())
		s := serve(t, func(conn net.Conn, request *http.Request) bool {
			say(conn, sent)
			cancel()
			return stalling("")(conn, request)
		})
		for _, unsent := range []bool{false, true} {
			r := f.Fetch(ctx, &wire.Lease{Url: s.url + "/"}, nil)
			if !r.Cancelled || r.Unsent != unsent || r.Error != "" || r.Status != 0 || r.Spool != "" {
				t.Errorf("got %v", r)
			}
		}
	}
}

func TestPermitIsAskedLastAndAPanicLeaksNothing(t *testing.T) {
	var logged bytes.Buffer
	f := fetcher(t, func(o *Options) {
		o.Config.Fetch.MaxConnections, o.Logger = 1, slog.New(slog.NewTextHandler(&logged, nil))
	})
	s := serve(t, keeping(reply(200, "", "")))
	lease := &wire.Lease{Id: 3, Url: s.url + "/"}
	if r := f.Fetch(t.Context(), lease, func() bool { return false }); !r.Cancelled || !r.Unsent || r.Lease != 3 {
		t.Errorf("got %v", r)
	}
	r := f.Fetch(t.Context(), lease, func() bool { panic("boom") })
	if expect(t, r, 0, model.ErrPanic); r.Lease != 3 {
		t.Errorf("got %v", r)
	}
	expectText(t, logged.String(), "boom", "connections_test.go")
	expect(t, f.Fetch(t.Context(), lease, func() bool { return true }), 200, "")
	if requests, _ := s.seen(); len(requests) != 1 {
		t.Errorf("the server saw %d requests", len(requests))
	}
}

func TestFailuresBeforeSending(t *testing.T) {
	f := fetcher(t, nil)
	gone, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	untrusted, _ := secureSite(t, nil)
	gone.Close()
	for url, kind := range map[string]model.ErrorKind{
		"http://missing.test": model.ErrNoSuchHost, "http://failing.test": model.ErrDNS,
		"http://" + gone.Addr().String(): model.ErrConnect, untrusted.URL: model.ErrTLS,
		"https://" + plain.Listener.Addr().String(): model.ErrTLS,
	} {
		r := get(t, f, url+"/")
		if expect(t, r, 0, kind); !r.Unsent || r.FetchedAt == 0 {
			t.Errorf("%s: got %v", url, r)
		}
	}
}

func TestGuardIsNotBypassedByThePool(t *testing.T) {
	f := fetcher(t, func(o *Options) { o.Config.Fetch.AllowPrivate = false })
	s := serve(t, keeping(reply(200, "", "")))
	for i, host := range []string{"127.0.0.1", "inward.test", "localhost"} {
		url := "http://" + host + ":" + s.port + "/"
		expect(t, get(t, f, url), 0, model.ErrPrivate)
		expect(t, f.Fetch(t.Context(), &wire.Lease{Url: url, AllowPrivate: true}, nil), 200, "")
		expect(t, get(t, f, url), 0, model.ErrPrivate)
		expectConnections(t, s, i+1)
	}
}

func TestIPv6(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	s := serveOn(t, listener, keeping(reply(200, htmlType, linked)))
	expectLink(t, get(t, fetcher(t, nil), s.url+"/"), s.url+"/found")
	expectText(t, s.last(), "Host: [::1]:"+s.port+"\r\n")
}

// secureSite also returns a CA file that trusts it.
func secureSite(t *testing.T, handler http.HandlerFunc) (*httptest.Server, string) {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	text := certificatePEM(s.Certificate().Raw)
	return s, writeFile(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTLSKeepsAliveAndResumes(t *testing.T) {
	var peers []string
	var resumed []bool
	s, ca := secureSite(t, func(w http.ResponseWriter, r *http.Request) {
		peers, resumed = append(peers, r.RemoteAddr), append(resumed, r.TLS.DidResume)
		if r.URL.Path == "/close" {
			w.Header().Set("Connection", "close")
		}
		_, _ = io.WriteString(w, linked+strings.Repeat(" ", 100_000))
	})
	f := fetcher(t, func(o *Options) { o.Config.Fetch.CAFile = ca })
	for _, path := range []string{"/", "/close", "/"} {
		expectLink(t, get(t, f, s.URL+path), s.URL+"/found")
	}
	s.Close()
	if peers[0] != peers[1] || peers[1] == peers[2] || resumed[0] || !resumed[2] {
		t.Errorf("the requests came from %v, resumed: %v", peers, resumed)
	}
}

// The server reads nothing until the request is cancelled, so most of the request is still in the
// client's kernel, as all of it would be behind a link that is down.
func TestCancelledRequestIsNotDeliveredLater(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	lease := taskLease(t, model.Task{Method: "POST", URL: "http://" + listener.Addr().String() + "/", Body: strings.Repeat("x", 1<<20)})
	f, results := fetcher(t, nil), make(chan *wire.Result)
	go func() { results <- f.Fetch(ctx, lease, nil) }()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	cancel()
	if r := <-results; !r.Cancelled {
		t.Fatalf("got %v", r)
	}
	if n, err := io.Copy(io.Discard, conn); err == nil {
		t.Errorf("the connection was not reset, and %d more bytes arrived", n)
	}
}

func TestOwnFaultsBeforeSending(t *testing.T) {
	for text, want := range map[string]model.OwnFault{
		"server misbehaving": model.FaultResolver, "socket: " + syscall.EMFILE.Error(): model.FaultFiles,
	} {
		f, err := newFetcher(options(t, nil), func(context.Context, string) ([]netip.Addr, error) { return nil, &net.DNSError{Err: text} })
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		if r := get(t, f, "http://a.test/"); r.OwnFault != string(want) || !r.Cancelled || !r.Unsent || r.ErrorKind != "" {
			t.Errorf("%s: got %v", text, r)
		}
		expect(t, get(t, f, "http://a.invalid/"), 0, model.ErrNoSuchHost)
	}
}
