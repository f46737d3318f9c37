package browser

import (
	"container/list"
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/network"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// cacheSize is the most bytes that the cache holds. One response may take a quarter.
const cacheSize = 64 << 20

// cache keeps responses to GET requests for all tabs, and lets tabs that want one URL share
// one request. When it is full, it drops the response that was used longest ago.
type cache struct {
	maxAge time.Duration // of any response; scripts and style sheets are kept this long

	mu      sync.Mutex
	entries map[string]*list.Element // of *cacheEntry
	byUse   list.List                // the entry that was used last comes first
	size    int
	flights map[string]*flight
}

type cacheEntry struct {
	key      string
	response *wire.Response
	storedAt time.Time
	lifetime time.Duration
	size     int
}

// flight is a request that is being made.
type flight struct {
	done     chan struct{}
	response *wire.Response // nil if there was none
	cookies  [][]byte       // those of the jar that came with it
}

func newCache(recrawl settings.Recrawl) *cache {
	c := &cache{maxAge: math.MaxInt64, entries: map[string]*list.Element{}, flights: map[string]*flight{}}
	if recrawl.Enabled { // so that no visit runs the scripts that the page's last visit ran
		c.maxAge = recrawl.MinInterval
	}
	return c
}

// cacheKey is equal for requests that may share a response, and "" for a request that may not.
func cacheKey(pageURL string, r *request) string {
	if r.method != http.MethodGet || r.kind == network.ResourceTypeDocument && !r.inFrame {
		return ""
	}
	var key strings.Builder
	key.WriteString(r.url)
	if urls.SameDomain(pageURL, r.url) { // it may carry the user's cookies and secrets, so the response is not for other pages
		key.WriteString(" for " + urls.Split(pageURL).Origin)
	}
	for _, name := range slices.Sorted(maps.Keys(r.header)) {
		if name != "Referer" {
			fmt.Fprintf(&key, "\n%s: %s", name, r.header.Get(name))
		}
	}
	return key.String()
}

// do returns the cached response for key, or that of an equal request which is being made, or else calls send.
func (c *cache) do(ctx context.Context, key string, kind network.ResourceType, send func() (*wire.SubrequestAnswer, error)) (_ *wire.SubrequestAnswer, shared bool, _ error) {
	if key == "" {
		answer, err := send()
		return answer, false, err
	}
	for {
		c.mu.Lock()
		response, other := c.lookUp(time.Now(), key), c.flights[key]
		if response == nil && other == nil {
			own := &flight{done: make(chan struct{})}
			c.flights[key] = own
			c.mu.Unlock()
			answer, err := send()
			own.response, own.cookies = answer.GetResponse(), answer.GetCookies()
			c.finish(time.Now(), key, kind, own)
			return answer, false, err
		}
		c.mu.Unlock()
		var cookies [][]byte
		if response == nil {
			select {
			case <-ctx.Done():
				return nil, false, ctx.Err()
			case <-other.done:
				response, cookies = other.response, other.cookies // if there is none, perhaps only because the other page ended
			}
		}
		if response != nil {
			return &wire.SubrequestAnswer{Response: response, Cookies: cookies}, true, nil
		}
	}
}

// get returns the response for key, or nil.
func (c *cache) get(now time.Time, key string) *wire.Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lookUp(now, key)
}

// outlived reports whether what was stored at that time is too old to be used. A tab has a cache of its own.
func (c *cache) outlived(now, storedAt time.Time) bool { return now.Sub(storedAt) >= c.maxAge }

func (c *cache) lookUp(now time.Time, key string) *wire.Response {
	element := c.entries[key]
	if element == nil {
		return nil
	}
	entry := element.Value.(*cacheEntry)
	if now.Sub(entry.storedAt) >= entry.lifetime {
		c.remove(element)
		return nil
	}
	c.byUse.MoveToFront(element)
	return entry.response
}

// finish ends a flight, and stores its response if that may be used again.
func (c *cache) finish(now time.Time, key string, kind network.ResourceType, f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.flights, key)
	close(f.done)
	if f.response == nil {
		return
	}
	entry := &cacheEntry{key: key, response: f.response, storedAt: now, size: 256 + len(key) + len(f.response.Body)}
	header := http.Header{}
	for _, h := range f.response.Headers {
		header.Add(string(h.Name), string(h.Value))
		entry.size += 128 + len(h.Name) + len(h.Value)
	}
	entry.lifetime = min(lifetime(now, kind, int(f.response.Status), header), c.maxAge)
	if entry.lifetime <= 0 || entry.size > cacheSize/4 {
		return
	}
	c.entries[key] = c.byUse.PushFront(entry)
	c.size += entry.size
	for c.size > cacheSize {
		c.remove(c.byUse.Back())
	}
}

func (c *cache) remove(element *list.Element) {
	entry := c.byUse.Remove(element).(*cacheEntry)
	delete(c.entries, entry.key)
	c.size -= entry.size
}

// lifetime is how long a response may be used again. Scripts and style sheets are kept
// whatever their headers say, since every page of a site asks for the same ones.
func lifetime(now time.Time, kind network.ResourceType, status int, header http.Header) time.Duration {
	switch {
	case status >= http.StatusBadRequest && status != http.StatusNotFound && status != http.StatusGone:
		return 0
	case kind == network.ResourceTypeScript || kind == network.ResourceTypeStylesheet:
		return math.MaxInt64
	}
	vary := strings.ToLower(strings.Join(header.Values("Vary"), ","))
	if strings.Contains(vary, "*") || strings.Contains(vary, "cookie") || strings.Contains(vary, "referer") {
		return 0 // these are not in the key
	}
	var fresh time.Duration
	if expires, err := http.ParseTime(header.Get("Expires")); err == nil {
		if date, err := http.ParseTime(header.Get("Date")); err == nil {
			now = date
		}
		fresh = expires.Sub(now)
	}
	for directive := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Cache-Control"), ",")), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(directive), "="); name {
		case "no-store", "no-cache":
			return 0
		case "max-age":
			fresh = seconds(value)
		}
	}
	return max(fresh, 0) - seconds(header.Get("Age"))
}

// seconds reads a header's number of seconds. It is 0 for anything else.
func seconds(text string) time.Duration {
	n, _ := strconv.ParseUint(text, 10, 32) // the largest such number, if text is larger
	return time.Duration(n) * time.Second
}
