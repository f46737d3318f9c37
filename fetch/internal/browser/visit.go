package browser

import (
	"context"
	"errors"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/troupe-crawler/troupe/internal/actions"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/units"
)

// lastAnswerTime is how long a page has to show that it still answers, once it has settled or timed out.
const lastAnswerTime = 5 * time.Second

// The reasons why a page is not given more time.
var (
	errTimeout    = errors.New("the page's time is up")
	errRedirected = errors.New("a script loads another document")
	errCrashed    = errors.New("the page crashed its tab")
)

// visit is one page in one tab.
type visit struct {
	cfg     *settings.Config
	tab     *tab
	page    Page
	cookies *cookies
	traffic *traffic
	loaded  bool // the tab shows this page, and no longer the last
}

func newVisit(b *Browser, t *tab, p Page, request rendering.Requester) *visit {
	p.Steps.NeverClick = actions.NewFilter(&b.cfg).Labels()
	v := &visit{cfg: &b.cfg, tab: t, page: p, cookies: &cookies{tab: t, url: p.URL}}
	v.traffic = newTraffic(t, p, newGate(&b.cfg, b.block, p.URL, t.mainFrame()), b.cache, v.cookies, request)
	return v
}

// run takes the page through its steps: load, settle, scroll and click, capture.
func (v *visit) run(ctx context.Context) (result Result, err error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go v.watch(ctx, abandon, stop)

	v.traffic.start(running, stop)
	err = v.load(running)
	cause := context.Cause(running)
	stop(nil)
	result.Subrequests, result.Redirect = v.traffic.end()
	result.Unsettled = err != nil && errors.Is(cause, errTimeout)
	if result.Unsettled && !v.loaded {
		return result, &PageError{"the browser had not opened the page after " + units.Duration(v.cfg.Render.Timeout) + " (render.timeout)"}
	}
	if err == nil || result.Unsettled || errors.Is(cause, errRedirected) {
		err = v.capture(ctx, &result)
	}
	return result, v.explain(ctx, err)
}

// watch stops the page at its timeout, and abandons it if its tab ends.
func (v *visit) watch(ctx context.Context, abandon, stop context.CancelCauseFunc) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-v.tab.crashed:
			abandon(errCrashed)
		case <-v.tab.ctx.Done():
			abandon(errCrashed)
		case <-ticker.C:
			if v.traffic.ownTime() >= v.cfg.Render.Timeout {
				stop(errTimeout)
			}
		}
	}
}

func (v *visit) load(ctx context.Context) error {
	if err := v.cookies.start(ctx, v.page.Cookies); err != nil {
		return err
	}
	if err := v.tab.navigate(ctx, v.page.URL); err != nil {
		return err
	}
	v.loaded = true
	state, err := v.settle(ctx, shortTimer)
	if err != nil || !v.page.Steps.Scroll && v.page.Steps.Click == "" {
		return err
	}
	return v.askForMore(ctx, state.Size)
}

// capture reads the DOM, the cookies and the screenshot.
func (v *visit) capture(ctx context.Context, result *Result) error {
	ctx, cancel := context.WithTimeout(ctx, v.cfg.Render.Timeout+lastAnswerTime)
	defer cancel()
	if result.Unsettled { // a page that hangs is not given the time that a large DOM needs
		probe, cancel := context.WithTimeout(ctx, lastAnswerTime)
		defer cancel()
		if err := v.tab.ask(probe, "toTop", nil, nil); err != nil {
			return err
		}
	}
	var html string
	err := v.tab.ask(ctx, "html", struct {
		URL   string `json:"url"`
		Limit int64  `json:"limit"`
	}{v.page.URL, min(int64(v.cfg.Limits.PageSize), MaxBody)}, &html)
	if err != nil {
		return err
	}
	result.DOM = []byte(html)
	result.Cookies, err = v.cookies.takeChanges(ctx)
	if err != nil || !v.cfg.Render.Screenshot || result.Redirect != "" {
		return err
	}
	if err := v.tab.ask(ctx, "toTop", nil, nil); err != nil {
		return err
	}
	if err := v.tab.setScreen(ctx, wholeScreen); err != nil { // the full browser takes no screenshot of what it does not draw
		return err
	}
	shot, err := cdp.Call(ctx, v.tab.session, page.CaptureScreenshot, page.CaptureScreenshotParams{Format: page.CaptureScreenshotFormatPng})
	result.Screenshot = shot.Data
	return err
}

// explain turns any error into the page's. The caller finds out whether the browser is at fault instead.
func (v *visit) explain(ctx context.Context, err error) error {
	if _, explained := errors.AsType[*PageError](err); explained || err == nil {
		return err
	}
	switch {
	case errors.Is(context.Cause(ctx), errCrashed):
		return &PageError{errCrashed.Error()}
	case errors.Is(err, context.DeadlineExceeded):
		return &PageError{"the page's scripts were still busy after " + units.Duration(v.cfg.Render.Timeout) + " (render.timeout)"}
	}
	return &PageError{"the browser lost the page: " + err.Error()}
}

// isReload reports whether a call failed only because the document was replaced meanwhile.
func isReload(err error) bool {
	_, fromBrowser := errors.AsType[*cdproto.Error](err)
	return fromBrowser
}
