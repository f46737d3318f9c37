package admin_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// tab is a page in a real Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed, so the status page is not tried in a browser")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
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

	b := tab{t, ctx}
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
	b.do(chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// until waits for a JavaScript condition, in which $ finds an element.
func (b tab) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`(($) => Boolean(`+condition+`))((s) => document.querySelector(s))`))
		must(b.t, err)
		if holds {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`))
			b.t.Fatalf("never true: %s\nThe page says:\n%s", condition, text)
		}
	}
}

func (b tab) shows(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`$(%q)?.innerText.includes(%q)`, selector, text))
}

// press types keys with the focus on an element; "\r" is Enter.
func (b tab) press(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

const markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><b>&amp;</b>`

func (b tab) pausesAndResumes(check func(state string)) {
	b.t.Helper()
	b.shows("#state", "running")
	b.do(chromedp.Click(chromedp.CSS("#pause")))
	b.shows("#state", "paused")
	check("paused")
	b.shows("#pause", "Resume")
	b.do(chromedp.KeyEvent("\r")) // the button still has the focus
	b.shows("#state", "running")
	check("running")
}

func (b tab) showsMarkupAsText() {
	b.t.Helper()
	b.shows("#errors", markup)
	b.until(`!$("main :is(img, script, b)") && document.title.startsWith("Troupe")`)
}
