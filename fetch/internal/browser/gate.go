package browser

import (
	"cmp"
	"hash/maphash"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"github.com/troupe-crawler/troupe/internal/actions"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxRepeats is how often a page may make the same request before that counts as polling.
const maxRepeats = 5

// maxRequestBody bounds what a page can make the crawl carry and archive.
const maxRequestBody = 4 << 20

// request is a request that the browser has paused.
type request struct {
	method, url string
	header      http.Header
	body        []byte
	kind        network.ResourceType
	frame       cdp.FrameID
	inFrame     bool  // it loads the document of an <iframe>
	urlError    error // why url is none that the crawl can request
}

// preflightFor returns the method that a preflight asks about, and "" for any other request.
func (r *request) preflightFor() string {
	if r.method != http.MethodOptions {
		return ""
	}
	return r.header.Get("Access-Control-Request-Method")
}

// isImage also knows the browser's own request for a page's icon.
func (r *request) isImage() bool {
	return r.kind == network.ResourceTypeImage || r.kind == network.ResourceTypeOther && strings.HasPrefix(r.header.Get("Accept"), "image/")
}

// gate decides which of one page's requests are made. The crawl's own rules come after it.
type gate struct {
	origin    string
	block     []*regexp.Regexp
	actions   actions.Filter
	withMedia bool
	left      int // of render.max_requests
	seed      maphash.Seed
	repeats   map[uint64]int
	polled    map[uint64]bool // by the hash of a URL, whether the page has polled it
	frames    frames
}

func newGate(cfg *settings.Config, block []*regexp.Regexp, pageURL string, mainFrame cdp.FrameID) *gate {
	return &gate{
		origin: urls.Split(pageURL).Origin, block: block, actions: actions.NewFilter(cfg), withMedia: cfg.Crawl.Requisites || cfg.Render.Screenshot,
		left: cfg.Render.MaxRequests, seed: maphash.MakeSeed(), repeats: map[uint64]int{}, polled: map[uint64]bool{}, frames: newFrames(mainFrame),
	}
}

// judge returns the fate of a request that is not to be made, and "" for one that is.
func (g *gate) judge(r *request) (_ Fate, reason string) {
	method := cmp.Or(r.preflightFor(), r.method) // a preflight shares the fate of its request
	if reason := g.whyNotNeeded(r); reason != "" {
		return Skipped, reason
	}
	if action := g.actions.Of(urls.Split(r.url).Target); action != actions.None {
		return Avoided, action.Explain()
	}
	switch ownSite := urls.SameDomain(r.url, g.origin); {
	case r.urlError != nil:
		return Refused, r.urlError.Error()
	case method != http.MethodGet && method != http.MethodHead && method != http.MethodPost:
		return Refused, "a page may not send " + method
	case len(r.body) > maxRequestBody:
		return Refused, "its body is larger than 4 MiB"
	case ownSite && g.frames.isForeign(r.frame): // it would get the user's cookies and secrets, as the page's own do
		return Refused, "it comes from another site's frame"
	case !ownSite && r.inFrame:
		g.frames.foreign[r.frame] = true
	}
	return "", ""
}

func (g *gate) whyNotNeeded(r *request) string {
	const mediaRemedy = " loads only with crawl.requisites or render.screenshot"
	switch {
	case slices.ContainsFunc(g.block, func(pattern *regexp.Regexp) bool { return pattern.MatchString(r.url) }):
		return "it matches render.block"
	case r.kind == network.ResourceTypePing || r.kind == network.ResourceTypeCSPViolationReport:
		return "it is a beacon"
	case r.kind == network.ResourceTypeEventSource || r.header.Get("Accept") == "text/event-stream":
		return "it is a stream of events"
	case r.kind == network.ResourceTypePrefetch || r.kind == network.ResourceTypeManifest || r.header.Get("Sec-Purpose") != "" ||
		r.isImage() && r.kind == network.ResourceTypeOther:
		return "the page does not need it"
	case r.kind == network.ResourceTypeDocument && r.method != http.MethodGet:
		return "it sends a form"
	case g.withMedia:
		return ""
	case r.isImage():
		return "an image" + mediaRemedy
	case r.kind == network.ResourceTypeFont || r.kind == network.ResourceTypeMedia || r.kind == network.ResourceTypeTextTrack:
		return "a font or media file" + mediaRemedy
	case r.inFrame && urls.Split(r.url).Origin != g.origin:
		return "another site's frame" + mediaRemedy
	}
	return ""
}

// isPolling counts the request, and reports whether the page has made it too often. The preflights of
// different calls to one URL are all alike, so they count only once the page has polled that URL.
func (g *gate) isPolling(now time.Time, r *request) bool {
	url := withoutCacheBusters(now, r.url)
	urlKey, key := maphash.String(g.seed, url), maphash.String(g.seed, r.method+" "+url+" "+string(r.body))
	if r.preflightFor() != "" && !g.polled[urlKey] {
		return false
	}
	g.repeats[key]++
	if g.repeats[key] <= maxRepeats {
		return false
	}
	g.polled[urlKey] = true
	return true
}

// forgetRepeats lets the page make each request again, as a "more" button may.
func (g *gate) forgetRepeats() {
	clear(g.repeats)
	clear(g.polled)
}

// spend takes one request from the page's limit, and reports whether there was one.
func (g *gate) spend() bool {
	g.left--
	return g.left >= 0
}

// withoutCacheBusters removes the query parameters that only make a URL unique:
// the present time in milliseconds, and a result of Math.random.
func withoutCacheBusters(now time.Time, url string) string {
	path, query, _ := strings.Cut(url, "?")
	return path + "?" + strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		value := parameter[strings.IndexByte(parameter, '=')+1:]
		if milliseconds, err := strconv.ParseInt(value, 10, 64); err == nil {
			return now.Sub(time.UnixMilli(milliseconds)).Abs() < 2*time.Minute
		}
		digits, isFraction := strings.CutPrefix(value, "0.")
		return isFraction && len(digits) >= 12 && strings.Trim(digits, "0123456789") == ""
	}), "&")
}
