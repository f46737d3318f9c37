package browser

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func get(url string) *request {
	return &request{method: http.MethodGet, url: url, header: http.Header{}, kind: network.ResourceTypeFetch}
}

func TestLifetime(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		kind   network.ResourceType
		status int
		header http.Header
		want   time.Duration
	}{
		{network.ResourceTypeScript, 200, http.Header{"Cache-Control": {"no-store"}}, math.MaxInt64},
		{network.ResourceTypeStylesheet, 404, nil, math.MaxInt64},
		{network.ResourceTypeScript, 503, nil, 0},
		{network.ResourceTypeFetch, 200, nil, 0},
		{network.ResourceTypeFetch, 200, http.Header{"Cache-Control": {"public, Max-Age=60"}, "Age": {"20"}}, 40 * time.Second},
		{network.ResourceTypeFetch, 200, http.Header{"Cache-Control": {"max-age=60", "no-cache"}}, 0},
		{network.ResourceTypeFetch, 200, http.Header{"Cache-Control": {"max-age=60"}, "Vary": {"Accept, Cookie"}}, 0},
		{network.ResourceTypeFetch, 200, http.Header{"Expires": {"Thu, 01 Jan 2026 01:00:00 GMT"}}, time.Hour},
		{network.ResourceTypeFetch, 200, http.Header{"Expires": {"0"}}, 0},
	} {
		if got := lifetime(now, c.kind, c.status, c.header); got != c.want {
			t.Errorf("%v: %v", c, got)
		}
	}
}

func TestResponsesOfASiteAreNotForOtherSites(t *testing.T) {
	r := get("https://bank.test/me.js")
	if cacheKey("https://bank.test/", r) == cacheKey("https://other.test/", r) {
		t.Error("another site's page gets what was fetched with the user's cookies")
	}
	if cacheKey("https://third.test/", r) != cacheKey("https://other.test/", r) {
		t.Error("two sites do not share a third's script")
	}
	r.method = http.MethodPost
	if cacheKey("https://bank.test/", r) != "" {
		t.Error("a POST is shared")
	}
}

func TestCacheIsBoundedAndExpiresForARecrawl(t *testing.T) {
	c, body := newCache(settings.Recrawl{Enabled: true, MinInterval: time.Hour}), make([]byte, cacheSize/5)
	ask := func(key string) (shared bool) {
		_, shared, _ = c.do(context.Background(), key, network.ResourceTypeScript, func() (*wire.SubrequestAnswer, error) {
			return &wire.SubrequestAnswer{Response: &wire.Response{Status: http.StatusOK, Body: body}}, nil
		})
		return shared
	}
	for n := range 10 {
		ask(fmt.Sprint(n))
		ask("0")
	}
	if c.size > cacheSize || !ask("0") || !ask("9") || ask("1") {
		t.Errorf("the cache holds %d bytes, or not the responses that were used last", c.size)
	}
	if c.get(time.Now().Add(time.Hour), "0") != nil {
		t.Error("a script outlives recrawl.min_interval")
	}
}

func TestPollingIsKnownThroughCacheBusters(t *testing.T) {
	cfg, now := settings.Default(), time.Now()
	for pattern, want := range map[string]bool{
		"/tick?_=%[1]d": true, "/tick?a=1&0.123456789012%[2]d": true, "/items?page=%[2]d": false, "/items?ean=400638133393%[2]d": false,
	} {
		g, polling := newGate(&cfg, nil, "https://site.test/", ""), false
		for n := range int64(maxRepeats + 1) {
			polling = g.isPolling(now, get(fmt.Sprintf(pattern, now.UnixMilli()+n, n)))
		}
		if polling != want {
			t.Errorf("%s: polling is %v", pattern, polling)
		}
	}
}

func TestPreflightsArePollingOnlyWhenTheirCallsAre(t *testing.T) {
	cfg := settings.Default()
	g, preflight, call := newGate(&cfg, nil, "https://site.test/", ""), get("https://api.test/graphql"), get("https://api.test/graphql")
	preflight.method, call.method = http.MethodOptions, http.MethodPost
	preflight.header.Set("Access-Control-Request-Method", http.MethodPost)
	for n := range 3 * maxRepeats {
		call.body = fmt.Append(nil, n)
		if g.isPolling(time.Now(), preflight) || g.isPolling(time.Now(), call) {
			t.Fatalf("call %d is polling, though each has a body of its own", n)
		}
	}
	for n := 0; !g.isPolling(time.Now(), preflight); n++ {
		if g.isPolling(time.Now(), call); n > 2*maxRepeats {
			t.Fatal("the preflights of a call that polls never end")
		}
	}
}

func TestURLThatTheCrawlCannotParseIsRefused(t *testing.T) {
	cfg := settings.Default()
	for _, url := range []string{"ftp://site.test/", "https://site.test:x@a b/"} {
		r := newRequest(&fetch.EventRequestPaused{Request: &network.Request{Method: http.MethodGet, URL: url}}, "")
		if fate, _ := newGate(&cfg, nil, "https://site.test/", "").judge(r); fate != Refused {
			t.Errorf("%s is %q", url, fate)
		}
	}
}

func TestStopwatchLeavesOutOnlyTheWaitForATurn(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	s := stopwatch{mark: at(0)}
	s.beginWait(at(1))
	s.beginWait(at(2))
	s.endWait(at(60), 4*time.Second)
	s.endWait(at(61), 4*time.Second) // three of these were counted with the first
	if got := s.read(at(63)); got != 8*time.Second {
		t.Errorf("the page's own time is %v, want 1 + 4 + 1 + 2 s", got)
	}
}
