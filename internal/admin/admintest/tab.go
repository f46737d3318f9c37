// Package admintest drives the status page, or another, in a real Chromium, for tests.
package admintest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// Tab is a page in a real Chromium.
type Tab struct {
	t   *testing.T
	ctx context.Context
}

// NewTab starts a Chromium that reaches only 127.0.0.1, and ends it after limit. It skips the test
// if chromium is not installed. The context is for chromedp's own calls.
func NewTab(t *testing.T, limit time.Duration) (Tab, context.Context) {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed, so the page is not tried in a browser")
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("no-sandbox", os.Getuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return Tab{t, ctx}, ctx
}

// OpenTab loads url. It skips the test if chromium is not installed, and fails it if
// the page throws an exception or breaks its content security policy.
func OpenTab(t *testing.T, url string) Tab {
	t.Helper()
	b, ctx := NewTab(t, 2*time.Minute)
	ctx, cancel := context.WithCancel(ctx)
	console, quiet := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(quiet)
		for message, err := range console {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("the page logged: %v", message)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-quiet })
	b.Do(chromedp.Navigate(url))
	return b
}

// Do runs steps in the tab.
func (b Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// Until waits for a JavaScript condition, in which $ finds an element.
func (b Tab) Until(condition string) {
	b.t.Helper()
	if !b.BecomesTrue(condition) {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`))
		b.t.Fatalf("never true: %s\nThe page says:\n%s", condition, text)
	}
}

// BecomesTrue is [Tab.Until] for a condition that may stay false.
func (b Tab) BecomesTrue(condition string) bool {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`(($) => Boolean(`+condition+`))((s) => document.querySelector(s))`))
		if err != nil {
			b.t.Fatal(err)
		}
		if holds {
			return true
		}
	}
	return false
}

// Shows waits until an element has text in it.
func (b Tab) Shows(selector, text string) {
	b.t.Helper()
	b.Until(fmt.Sprintf(`$(%q)?.innerText.includes(%q)`, selector, text))
}

// Press types keys with the focus on an element; "\r" is Enter.
func (b Tab) Press(selector, keys string) {
	b.t.Helper()
	b.Do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// Markup is text that would run a script if the page took it for HTML.
const Markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><b>&amp;</b>`

// PausesAndResumes uses the Pause button twice, and calls check with each state that the page shows.
func (b Tab) PausesAndResumes(check func(state string)) {
	b.t.Helper()
	b.Shows("#state", "running")
	b.Do(chromedp.Click(chromedp.CSS("#pause")))
	b.Shows("#state", "paused")
	check("paused")
	b.Shows("#pause", "Resume")
	b.Until(`!$("#pause").ariaDisabled`)
	b.Do(chromedp.KeyEvent("\r")) // the button still has the focus
	b.Shows("#state", "running")
	check("running")
}

// ShowsMarkupAsText checks that the list of failures shows [Markup] as text.
func (b Tab) ShowsMarkupAsText() {
	b.t.Helper()
	b.Shows("#errors", Markup)
	b.Until(`!$("main :is(img, script, b)") && document.title.startsWith("Troupe")`)
}
