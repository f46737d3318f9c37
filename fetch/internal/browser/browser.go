// Package browser runs a fetched page in Chromium, and returns its DOM once it has settled.
//
// The browser has no network. Each request of a page is answered from a cache, refused, or
// handed to the caller's [rendering.Requester]. The package knows nothing of politeness,
// links or extraction. Start with [Browser.Render], and then visit.run, which lists the steps.
package browser

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/pbnjay/memory"

	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// MaxBody is the largest body that a browser is given. One of 80 MiB blocks its pipe for good.
const MaxBody = 48 << 20

// pagesPerTab is how many pages a tab renders before it is replaced. A tab grows by
// about 1.5 MB with each page, and a new tab costs as much as three pages.
const pagesPerTab = 50

// Browser is one Chromium and its tabs. It is safe for concurrent use.
type Browser struct {
	cfg     settings.Config
	program string
	profile string
	log     *slog.Logger
	tabs    int
	block   []*regexp.Regexp
	cache   *cache

	mu      sync.Mutex
	process *process // nil until the first page
	idle    []*tab   // the one that was used last comes last
	busy    int
	closed  bool
}

// New finds the browser, but does not start it. The browser keeps its profile in the
// folder profile, which New clears. If profile is "", it uses a temporary folder.
func New(cfg settings.Config, profile string, log *slog.Logger) (*Browser, error) {
	program, err := rendering.FindBrowser(cfg.Render.Browser)
	if err != nil {
		return nil, err
	}
	b := &Browser{cfg: cfg, program: program, profile: profile, log: log, tabs: cfg.Render.Tabs, cache: newCache(cfg.Recrawl)}
	if b.tabs == 0 {
		b.tabs = defaultTabs()
	}
	for _, pattern := range cfg.Render.Block {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("render.block: %w", err)
		}
		b.block = append(b.block, compiled)
	}
	clearProfile(profile)
	return b, nil
}

// defaultTabs gives two tabs to each core, since a tab waits for about half of its time,
// and one to each 500 MB of the machine's memory.
func defaultTabs() int {
	tabs := min(2*runtime.GOMAXPROCS(0), 32)
	if total := memory.TotalMemory(); total > 0 {
		tabs = min(tabs, int(total/500e6))
	}
	return max(tabs, 1)
}

// Tabs is how many calls of Render may be open at once.
func (b *Browser) Tabs() int { return b.tabs }

// Render loads the page in a tab. It starts the browser if none is running.
//
// A [*PageError] says that the page hung or crashed its tab; the result then still lists
// the subrequests. Any other error is no fault of the page: it is ctx's, or wraps
// [rendering.ErrBrowserDied], or says why the browser does not start.
func (b *Browser) Render(ctx context.Context, page Page, request rendering.Requester) (Result, error) {
	if len(page.HTML) > MaxBody {
		return Result{}, &PageError{"the page is too large for a browser"}
	}
	t, err := b.takeTab(ctx, urls.Split(page.URL).Origin)
	if err != nil {
		return Result{}, err
	}
	result, err := newVisit(b, t, page, request).run(ctx)
	b.returnTab(t, err == nil && t.empty(ctx))
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case err != nil && !t.process.answers():
		return Result{}, rendering.ErrBrowserDied
	}
	return result, err
}

// takeTab returns an idle tab of the origin, or a new one. A tab has its own storage, and
// never serves another origin, so that nothing of one site reaches another.
func (b *Browser) takeTab(ctx context.Context, origin string) (*tab, error) {
	b.mu.Lock()
	if err := b.ensureProcess(ctx); err != nil {
		b.mu.Unlock()
		return nil, err
	}
	b.busy++
	var spare *tab
	for i, t := range slices.Backward(b.idle) {
		if t.origin == origin && t.usable() && !b.cache.outlived(time.Now(), t.openedAt) {
			b.idle = slices.Delete(b.idle, i, i+1)
			b.mu.Unlock()
			return t, nil
		}
	}
	if len(b.idle) > 0 && b.busy+len(b.idle) > b.tabs {
		spare = b.idle[0]
		b.idle = slices.Delete(b.idle, 0, 1)
	}
	p := b.process
	b.mu.Unlock()

	if spare != nil {
		spare.close()
	}
	t, err := p.openTab(ctx, origin)
	if err == nil {
		return t, nil
	}
	b.returnTab(nil, false)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	p.kill() // a browser that opens no tab is of no use
	return nil, fmt.Errorf("%w: %w", rendering.ErrBrowserDied, err)
}

// ensureProcess starts the browser unless it is running. The caller holds mu.
func (b *Browser) ensureProcess(ctx context.Context) (err error) {
	switch {
	case b.closed:
		return errors.New("the browser has been closed")
	case b.process == nil:
		warnAboutSandbox(b.log)
	case b.process.ctx.Err() == nil:
		return nil
	default:
		b.process.stop()
	}
	b.idle = nil
	b.process, err = startProcess(ctx, b.program, b.profile, b.cfg.Fetch.UserAgent)
	return err
}

func (b *Browser) returnTab(t *tab, reusable bool) {
	b.mu.Lock()
	b.busy--
	keep := reusable && t.pages < pagesPerTab && t.process == b.process
	if keep {
		b.idle = append(b.idle, t)
	}
	b.mu.Unlock()
	if t != nil && !keep {
		t.close()
	}
}

// Close ends the browser, and removes its profile.
func (b *Browser) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process != nil {
		b.process.stop()
	}
	b.process, b.idle, b.closed = nil, nil, true
}
