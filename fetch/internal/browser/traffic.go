package browser

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"

	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// maxListed bounds the subrequests that a result lists, not counting those within render.max_requests.
	maxListed = 1000
	// maxReloads is how often a page may load itself again, as one does after it has set a cookie.
	maxReloads = 2
	// readTime is the longest wait for a page to read an answer. Some answers are never read.
	readTime = time.Second
)

// traffic answers the requests of one page, and knows when none is open.
type traffic struct {
	tab     *tab
	page    Page
	cache   *cache
	cookies *cookies
	request rendering.Requester

	ctx      context.Context // ends when the page is given no more time
	stop     context.CancelCauseFunc
	handlers sync.WaitGroup
	changed  chan struct{} // has a value if the page may have become idle

	mu          sync.Mutex
	gate        *gate
	stopwatch   stopwatch
	counts      activity
	open        int                                    // paused requests that the gate let through
	twins       map[string][]*fetch.EventRequestPaused // by the cache key of an open request: equal ones that share its answer
	unread      map[network.RequestID]bool             // requests that the page has not seen the end of, and whether each is answered
	lastAnswer  time.Time
	documents   int  // how often the page itself has been loaded
	interacting bool // the crawler scrolls and clicks, so a new document is no redirect
	ended       bool
	redirect    string
	list        []Subrequest
}

// activity counts a page's requests.
type activity struct {
	started  int
	answered int // or on their way to an answer; not those that were turned away, nor polling
}

func newTraffic(t *tab, page Page, g *gate, c *cache, jar *cookies, request rendering.Requester) *traffic {
	return &traffic{
		tab: t, page: page, gate: g, cache: c, cookies: jar, request: request,
		twins:   map[string][]*fetch.EventRequestPaused{},
		changed: make(chan struct{}, 1), unread: map[network.RequestID]bool{}, stopwatch: stopwatch{mark: time.Now()},
	}
}

// start takes over the tab's requests. It calls stop if a script loads another document.
func (t *traffic) start(ctx context.Context, stop context.CancelCauseFunc) {
	t.ctx, t.stop = ctx, stop
	t.tab.traffic.Store(t)
}

// end waits for the open requests to be abandoned. The context of start must have ended.
func (t *traffic) end() (list []Subrequest, redirect string) {
	t.tab.traffic.Store(nil)
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()
	t.handlers.Wait()
	return t.list, t.redirect
}

// take decides what becomes of a paused request. If it returns false, the caller must abort the request.
func (t *traffic) take(e *fetch.EventRequestPaused) bool {
	r := newRequest(e, t.tab.mainFrame())
	isPage := r.kind == network.ResourceTypeDocument && !r.inFrame && r.method == http.MethodGet
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.ended, t.documents == 0 && !isPage: // a late request of this page, or of the last
		return false
	case t.documents == 0:
		t.documents++
		go t.fulfill(e, documentResponse(t.page))
		return true
	case isPage && !t.mayReload(r.url, e.Request.URLFragment):
		return false
	}
	if fate, reason := t.gate.judge(r); fate != "" {
		return t.turnAway(e, r, fate, reason)
	}
	key := cacheKey(t.page.URL, r)
	if twins, isOpen := t.twins[key]; isOpen && len(twins) < maxListed { // many parts of a page may want the same at once
		t.twins[key] = append(twins, e)
		return true
	}
	polling, cached := t.gate.isPolling(time.Now(), r), t.cache.get(time.Now(), key)
	switch {
	case polling && cached != nil:
		go t.fulfill(e, cached)
		return true
	case polling:
		return t.turnAway(e, r, Skipped, "it is polling")
	case !t.gate.spend():
		return t.turnAway(e, r, Refused, "the page has made as many requests as render.max_requests allows")
	}
	if _, isOpen := t.twins[key]; key != "" && !isOpen {
		t.twins[key] = nil
	}
	t.open++
	t.counts.answered++
	t.handlers.Go(func() { t.answer(e, r, key) })
	return true
}

// mayReload judges a new document for the tab. Any but the page itself ends the page as a redirect.
func (t *traffic) mayReload(url, fragment string) bool {
	switch {
	case t.interacting:
	case urls.WithRoute(url, fragment) == t.page.URL:
		t.documents++
		return t.documents <= 1+maxReloads
	case t.redirect == "":
		t.redirect = url + fragment
		t.stop(errRedirected)
	}
	return false
}

func (t *traffic) turnAway(e *fetch.EventRequestPaused, r *request, fate Fate, reason string) (taken bool) {
	if len(t.list) < maxListed || fate == Refused && len(t.list) < 2*maxListed {
		t.list = append(t.list, Subrequest{Method: r.method, URL: r.url, Fate: fate, Reason: reason})
	}
	switch {
	case r.kind == network.ResourceTypeDocument: // any other error would put an error page in the frame
		return false
	case r.isImage() && fate == Skipped: // after an error, many pages replace the image's address
		go t.fulfill(e, blankImage())
	default:
		go fail(t.tab.ctx, t.tab.session, e.RequestID, network.ErrorReasonBlockedByClient)
	}
	return true
}

// answer gets the response to a request that the gate let through, and gives it to the page.
func (t *traffic) answer(e *fetch.EventRequestPaused, r *request, key string) {
	t.mu.Lock()
	t.stopwatch.beginWait(time.Now())
	t.mu.Unlock()
	answer, shared, err := t.cache.do(t.ctx, key, r.kind, func() (*wire.SubrequestAnswer, error) { return t.send(r) })
	if shared && len(answer.Cookies) > 0 { // the answer may have set one that the page is about to read
		err = t.cookies.add(t.ctx, answer.Cookies)
	}
	outcome := describe(r, answer, shared, err)

	t.mu.Lock()
	t.stopwatch.endWait(time.Now(), time.Duration(answer.GetElapsed()))
	if err != nil && t.redirect != "" {
		outcome.Fate = Skipped // a page that redirects lacks nothing
	}
	t.list = append(t.list, outcome)
	paused := append([]*fetch.EventRequestPaused{e}, t.twins[key]...)
	delete(t.twins, key)
	t.mu.Unlock()

	for _, e := range paused {
		switch {
		case outcome.Status != 0:
			t.fulfill(e, answer.Response)
			t.awaitReading(e.NetworkID)
		case r.kind == network.ResourceTypeDocument:
			fail(t.ctx, t.tab.session, e.RequestID, network.ErrorReasonAborted)
		default:
			fail(t.ctx, t.tab.session, e.RequestID, network.ErrorReasonFailed)
		}
	}
	t.mu.Lock()
	t.open--
	t.mu.Unlock()
	t.signal()
}

// awaitReading notes that a request has its answer, unless the page has read that already.
func (t *traffic) awaitReading(id network.RequestID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, unread := t.unread[id]; unread {
		t.unread[id], t.lastAnswer = true, time.Now()
	}
}

// send makes the request through the crawl, with the cookies going both ways. Only a request to
// the page's own site reaches the jar that the page's cookies belong in, so they wait for one.
func (t *traffic) send(r *request) (*wire.SubrequestAnswer, error) {
	subrequest := r.subrequest()
	if !urls.SameDomain(t.page.URL, r.url) {
		return t.request(t.ctx, subrequest)
	}
	changes, err := t.cookies.takeChanges(t.ctx)
	if err != nil {
		return nil, err
	}
	subrequest.ScriptCookies = changes
	answer, err := t.request(t.ctx, subrequest)
	if err == nil && answer.GetResponse() != nil {
		err = t.cookies.update(t.ctx, answer.Cookies)
	}
	return answer, err
}

// observe notes when the page adds a frame or starts a request, and when it has seen the request's end.
func (t *traffic) observe(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *page.EventFrameAttached:
		t.gate.frames.parents[e.FrameID] = e.ParentFrameID
	case *network.EventRequestWillBeSent:
		t.counts.started++
		t.unread[e.RequestID] = false
	case *network.EventLoadingFinished:
		delete(t.unread, e.RequestID)
		t.signal()
	case *network.EventLoadingFailed:
		delete(t.unread, e.RequestID)
		t.signal()
	}
}

func (t *traffic) signal() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// awaitIdle waits until no request is open, and the page has read each answer.
func (t *traffic) awaitIdle(ctx context.Context) (activity, error) {
	for {
		t.mu.Lock()
		idle, counts := t.open == 0 && !t.isReading(time.Now()), t.counts
		t.mu.Unlock()
		if idle {
			return counts, ctx.Err()
		}
		select {
		case <-ctx.Done():
			return counts, ctx.Err()
		case <-t.changed:
		case <-time.After(readTime / 4):
		}
	}
}

func (t *traffic) isReading(now time.Time) bool {
	for id, answered := range t.unread {
		if answered && now.Sub(t.lastAnswer) < readTime {
			return true
		} else if answered {
			delete(t.unread, id)
		}
	}
	return false
}

func (t *traffic) activity() activity {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts
}

// ownTime is how long the page has been open, without its waits for a host's turn.
func (t *traffic) ownTime() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stopwatch.read(time.Now())
}

// beginInteraction says that the crawler is about to scroll or click.
func (t *traffic) beginInteraction() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.interacting = true
	t.gate.forgetRepeats()
}
