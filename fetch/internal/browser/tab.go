package browser

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// helperScript runs in every document before the document's own scripts.
//
//go:embed helper.js
var helperScript string

// tab is one tab, in a browser context of its own. It renders one origin's pages, one at a time.
type tab struct {
	process  *process
	origin   string
	openedAt time.Time
	pages    int // how many it has been given

	ctx     context.Context // ends when the tab is closed
	close   func()
	session *chromedp.Target
	storage cdp.BrowserContextID

	crashed    chan struct{}
	hasCrashed atomic.Bool
	hasCookies bool
	traffic    atomic.Pointer[traffic] // of the open page; nil between pages
}

func (p *process) openTab(ctx context.Context, origin string) (*tab, error) {
	t := &tab{process: p, origin: origin, openedAt: time.Now(), crashed: make(chan struct{})}
	t.ctx, t.close = chromedp.NewContext(p.ctx, chromedp.WithNewBrowserContext(), chromedp.WithRuntimeDisabled(), chromedp.WithListener(t.onEvent))
	if err := withinStartTimeout(ctx, t.close, t.prepare); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *tab) prepare() error {
	if err := chromedp.Do(t.ctx); err != nil {
		return err
	}
	opened := chromedp.FromContext(t.ctx)
	t.session, t.storage = opened.Target, opened.BrowserContextID
	call := func(method string, params any) error { return t.session.Call(t.ctx, method, params, nil) }
	return errors.Join(
		// The library turns these on for every tab, and their events cost time.
		call(log.CommandDisable, nil), call(css.CommandDisable, nil), call(dom.CommandDisable, nil),
		call(page.CommandSetLifecycleEventsEnabled, page.SetLifecycleEventsEnabledParams{}),
		call(target.CommandSetDiscoverTargets, target.SetDiscoverTargetsParams{}),
		// The network's events say when a page has read an answer. The browser need keep no body for that.
		call(network.CommandEnable, network.EnableParams{MaxTotalBufferSize: new(int64(0)), MaxResourceBufferSize: new(int64(0)), MaxPostDataSize: new(int64(1))}),
		t.setScreen(t.ctx, cornerOnly),
		call(fetch.CommandEnable, fetch.EnableParams{}),
		call(page.CommandAddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: helperScript}),
		t.process.browser.Call(t.ctx, cdpbrowser.CommandSetDownloadBehavior,
			cdpbrowser.SetDownloadBehaviorParams{Behavior: cdpbrowser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: t.storage}, nil),
	)
}

// drawing is how much of the screen a tab draws.
type drawing int

const (
	cornerOnly drawing = iota
	wholeScreen
)

func (t *tab) setScreen(ctx context.Context, d drawing) error {
	_, err := cdp.Call(ctx, t.session, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
		Width: screenWidth, Height: screenHeight, ScreenWidth: screenWidth, ScreenHeight: screenHeight,
		DeviceScaleFactor: 1, DontSetVisibleSize: new(d == cornerOnly),
	})
	return err
}

// onEvent gets the tab's events in order. It must not wait for the browser.
func (t *tab) onEvent(event any) {
	switch e := event.(type) {
	case *inspector.EventTargetCrashed:
		if !t.hasCrashed.Swap(true) {
			close(t.crashed)
		}
	case *page.EventJavascriptDialogOpening:
		go func() { // an error means that the dialog is gone
			_, _ = cdp.Call(t.ctx, t.session, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: e.Type == page.DialogTypeBeforeunload})
		}()
	case *fetch.EventRequestPaused:
		if traffic := t.traffic.Load(); traffic == nil || !traffic.take(e) {
			go fail(t.ctx, t.session, e.RequestID, network.ErrorReasonAborted)
		}
	default:
		if traffic := t.traffic.Load(); traffic != nil {
			traffic.observe(event)
		}
	}
}

func (t *tab) usable() bool { return t.ctx.Err() == nil && !t.hasCrashed.Load() }

func (t *tab) mainFrame() cdp.FrameID { return cdp.FrameID(t.session.TargetID) }

// navigate returns when the document has replaced the last one.
func (t *tab) navigate(ctx context.Context, url string) error {
	t.pages++
	if t.pages > 1 && strings.Contains(url, "#") { // a change of only the fragment would load nothing
		if _, err := cdp.Call(ctx, t.session, page.Navigate, page.NavigateParams{URL: "about:blank"}); err != nil {
			return err
		}
	}
	result, err := cdp.Call(ctx, t.session, page.Navigate, page.NavigateParams{URL: url})
	if err == nil && result.ErrorText != "" {
		return &PageError{"the browser does not load the page: " + result.ErrorText}
	}
	return err
}

// ask calls a function of helper.js, and decodes what it returns into answer, unless that is nil.
func (t *tab) ask(ctx context.Context, function string, argument, answer any) error {
	encoded, err := json.Marshal(argument)
	if err != nil {
		return err
	}
	result, err := cdp.Call(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "__troupe." + function + "(" + string(encoded) + ")", AwaitPromise: new(true), ReturnByValue: new(true),
	})
	switch {
	case err != nil:
		return err
	case result.ExceptionDetails != nil:
		return &PageError{describeException(result.ExceptionDetails)}
	case answer == nil:
		return nil
	}
	return json.Unmarshal(result.Result.Value, answer)
}

// describeException returns the first line of what was thrown. It never returns "".
func describeException(details *runtime.ExceptionDetails) string {
	var reason string
	if details.Exception != nil {
		reason, _, _ = strings.Cut(details.Exception.Description, "\n")
	}
	return cmp.Or(strings.TrimPrefix(reason, "Error: "), "a script of the page kept the browser from reading it")
}

// empty stops the last page's scripts, so that they cost nothing while the tab is idle.
// It reports whether the tab can take another page.
func (t *tab) empty(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return t.ask(ctx, "empty", nil, nil) == nil
}

// fail ends a paused request as a network error. An error of the call means that the request is gone.
func fail(ctx context.Context, session cdp.Session, id fetch.RequestID, reason network.ErrorReason) {
	_, _ = cdp.Call(ctx, session, fetch.FailRequest, fetch.FailRequestParams{RequestID: id, ErrorReason: reason})
}
