package fetch

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

const proxyLogin = "Proxy-Authorization: Basic YW5uOnNlc2FtZQ==\r\n"

func loginAt(scheme, address string) string { return scheme + "://ann:sesame@" + address }

func viaProxies(proxies ...string) func(*Options) {
	return func(o *Options) { o.Config.Fetch.Proxies, o.Config.Fetch.AllowPrivate = proxies, false }
}

// splice joins conn to one of the test's own servers.
func splice(conn net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, conn)
	}()
	_, _ = io.Copy(conn, server)
}

func TestHTTPProxiesTakeTurnsAndTheGuardJudgesTheTarget(t *testing.T) {
	a, b := serve(t, keeping(reply(200, htmlType, linked))), serve(t, keeping(reply(200, htmlType, linked)))
	f := fetcher(t, viaProxies(loginAt("http", "127.0.0.1:"+a.port), "127.0.0.1:"+b.port))
	for range 4 {
		expectLink(t, get(t, f, "http://far.example/a?b"), "http://far.example/found")
	}
	expectText(t, a.last(), "GET http://far.example/a?b HTTP/1.1\r\nHost: far.example\r\n", proxyLogin)
	for _, url := range []string{a.url, "http://inward.test:" + a.port} {
		expect(t, get(t, f, url+"/"), 0, model.ErrPrivate)
	}
	for _, proxy := range []*site{a, b} {
		if requests, connections := proxy.seen(); len(requests) != 2 || connections != 1 {
			t.Errorf("a proxy saw %d requests on %d connections", len(requests), connections)
		}
	}
}

func TestProxyFromTheEnvironment(t *testing.T) {
	proxy, direct := serve(t, keeping(reply(200, "", ""))), serve(t, keeping(reply(204, "", "")))
	f := fetcher(t, func(*Options) {
		t.Setenv("HTTP_PROXY", proxy.url)
		t.Setenv("NO_PROXY", "near.test")
	})
	expect(t, get(t, f, "http://far.test:"+direct.port+"/"), 200, "")
	expect(t, get(t, f, "http://near.test:"+direct.port+"/"), 204, "")
}

func TestConnectTunnel(t *testing.T) {
	s, ca := secureSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "" && r.RequestURI == "/" {
			_, _ = io.WriteString(w, linked)
		}
	})
	proxy := serve(t, func(conn net.Conn, _ *http.Request) bool {
		say(conn, "HTTP/1.0 200 Connection established\r\n\r\n")
		splice(conn, s.Listener.Addr().String())
		return false
	})
	f := fetcher(t, func(o *Options) {
		viaProxies(loginAt("http", "127.0.0.1:"+proxy.port))(o)
		o.Config.Fetch.CAFile = ca
	})
	for range 2 {
		expectLink(t, get(t, f, "https://example.com/"), "https://example.com/found")
	}
	expectText(t, proxy.last(), "CONNECT example.com:443 HTTP/1.1\r\n", proxyLogin)
	expectConnections(t, proxy, 1)
}

func TestSOCKS5(t *testing.T) {
	s := serve(t, keeping(reply(200, htmlType, linked)))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for _, step := range [][2]string{
			{"\x05\x02\x00\x02", "\x05\x02"},
			{"\x01\x03ann\x06sesame", "\x01\x00"},
			{"\x05\x01\x00\x03\x0bfar.example\x00\x50", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
		} {
			got := make([]byte, len(step[0]))
			if _, err := io.ReadFull(conn, got); err != nil || string(got) != step[0] {
				return
			}
			say(conn, step[1])
		}
		splice(conn, "127.0.0.1:"+s.port)
	}()
	f := fetcher(t, viaProxies(loginAt("socks5", listener.Addr().String())))
	expectLink(t, get(t, f, "http://far.example/"), "http://far.example/found")
	expectText(t, s.last(), "GET / HTTP/1.1\r\n")
}

func TestProxyFailuresHoldNoPassword(t *testing.T) {
	refusing := serve(t, closing(reply(407, "", "")))
	for _, proxy := range []string{loginAt("http", "127.0.0.1:"+refusing.port), loginAt("socks5", "missing.test")} {
		f := fetcher(t, viaProxies(proxy))
		for _, url := range []string{"http://far.example/", "https://far.example/"} {
			r := get(t, f, url)
			if expect(t, r, 0, model.ErrProxy); !r.Unsent || strings.Contains(r.Error, "sesame") {
				t.Errorf("got %v", r)
			}
		}
	}
	for _, proxy := range []string{loginAt("ftp", "a.test"), "http://ann:sesame/@a.test", "http://ann:1#sesame@a.test"} {
		if _, err := newFetcher(options(t, viaProxies(proxy)), lookup); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v", proxy, err)
		}
	}
}

// Loopback is exempt from the limit, so the names here have a public address. Only the
// proxy is dialled, and it answers by itself.
func TestRequestsPerAddress(t *testing.T) {
	arrived, release := make(chan string, 20), make(chan struct{})
	proxy := serve(t, func(conn net.Conn, request *http.Request) bool {
		arrived <- request.Host
		<-release
		return say(conn, reply(200, "", ""))
	})
	f, err := newFetcher(options(t, func(o *Options) {
		viaProxies(proxy.url)(o)
		o.Config.Politeness.PerAddress = 2
		o.Config.Hosts = []settings.Host{{Match: "own.example", Concurrency: 8}}
	}), func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	var group sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d", "e", "own"} {
		group.Go(func() {
			if r := get(t, f, "http://"+name+".example/"); r.Status != 200 {
				t.Errorf("got %v", r)
			}
		})
	}
	expectText(t, <-arrived+<-arrived+<-arrived, "own.example")
	select {
	case name := <-arrived:
		t.Errorf("%s went beyond the limit", name)
	case <-time.After(50 * time.Millisecond):
	}
	close(release)
	group.Wait()
}
