package fetch

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// The names share an address that is never dialled: the proxy on loopback answers by itself.
func TestBusyAddressGivesLeasesBack(t *testing.T) {
	const names = 12
	release, results := make(chan struct{}), make(chan *wire.Result, names)
	proxy := serve(t, func(conn net.Conn, _ *http.Request) bool {
		<-release
		return say(conn, reply(200, "", ""))
	})
	f, err := newFetcher(options(t, func(o *Options) {
		viaProxies(proxy.url)(o)
		o.Config.Politeness.PerAddress = 1
	}), func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for i := range names {
		go func() {
			results <- f.Fetch(t.Context(), &wire.Lease{Url: fmt.Sprintf("http://192.0.2.1:%d/", 8000+i), AllowPrivate: true}, nil)
		}()
	}
	for range names - 1 {
		if r := <-results; !r.Cancelled || !r.Unsent || r.RetryAfter <= 0 || r.Error != "" {
			t.Errorf("a request without room got %v", r)
		}
	}
	close(release)
	if r := <-results; r.Status != 200 {
		t.Errorf("the request with room got %v", r)
	}
}
