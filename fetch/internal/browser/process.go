package browser

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

const (
	startTimeout  = time.Minute      // for the browser or a tab to start, on a busy machine
	answerTimeout = 10 * time.Second // for a command that the browser answers without a page's help
)

// A page is laid out for a screen of screenWidth by screenHeight pixels. Only the corner that
// fits the window is drawn, since nobody sees it. The full browser's toolbar takes part of the window.
const screenWidth, screenHeight, windowSize = 1280, 800, 200

// process is one run of the browser. It is driven over a pipe, so it ends when this
// program does, also after kill -9.
type process struct {
	ctx     context.Context // ends with the process
	browser *chromedp.Browser
	kill    func() // returns when the process has ended
	profile string
}

func startProcess(ctx context.Context, program, profile, userAgent string) (_ *process, err error) {
	if profile == "" {
		profile, err = os.MkdirTemp("", "troupe-browser-")
	} else {
		err = os.MkdirAll(profile, 0o700)
	}
	if err == nil {
		profile, err = filepath.Abs(profile)
	}
	if err != nil {
		return nil, fmt.Errorf("making the browser's profile: %w", err)
	}
	allocator, cancelAllocator := chromedp.NewExecAllocator(context.Background(), launchOptions(program, profile, userAgent)...)
	// The library reports each event that it does not expect, such as those of a closed tab.
	root, cancelRoot := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}), chromedp.WithRuntimeDisabled())
	p := &process{ctx: root, profile: profile, kill: sync.OnceFunc(func() { cancelRoot(); cancelAllocator() })}
	err = withinStartTimeout(ctx, p.kill, func() error {
		if err := chromedp.Do(root); err != nil {
			return err
		}
		p.browser = chromedp.FromContext(root).Browser
		return p.refuseStrayRequests()
	})
	if err == nil {
		return p, nil
	}
	p.kill()
	clearProfile(profile)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, explainStart(program, err)
}

// withinStartTimeout runs start, and calls abort if ctx ends first or start takes too long.
// The library ties a browser or tab to the context that started it, so start cannot be given ctx.
func withinStartTimeout(ctx context.Context, abort func(), start func() error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, abort)
	err := start()
	if !stop() {
		return ctx.Err()
	}
	return err
}

func explainStart(program string, err error) error {
	output := strings.Join(strings.Fields(err.Error()), " ")
	if strings.Contains(output, "sandbox") {
		return fmt.Errorf("%s cannot start its sandbox here; allow user namespaces, or run `sudo apt install chromium-sandbox` (%.300s)", program, output)
	}
	return fmt.Errorf("%s does not start; give the path of Chromium or Chrome in render.browser (%.300s)", program, output)
}

func launchOptions(program, profile, userAgent string) []chromedp.ExecAllocatorOption {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.UserDataDir(profile), chromedp.UserAgent(userAgent), chromedp.WindowSize(windowSize, windowSize),
		chromedp.Env("XDG_CONFIG_HOME=" + profile), chromedp.ModifyCmdFunc(ownProcessGroup), chromedp.Flag("no-sandbox", isRoot()),
	}
	for _, flag := range []string{
		// No network. No name or address resolves, which also stops WebSockets and the browser's own calls.
		// WebRTC needs no name; the full browser obeys one of its two flags, and the headless shell the other.
		"no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND",
		"webrtc-ip-handling-policy=disable_non_proxied_udp", "force-webrtc-ip-handling-policy=disable_non_proxied_udp",
		// A tab keeps one process, for all its pages and frames. That halves the cost of a page, and lets
		// the tab's session see every frame's requests. A tab holds no data of another site anyway.
		"disable-site-isolation-trials",
		"disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,IsolateSandboxedIframes,ProactivelySwapBrowsingInstance," +
			"OriginKeyedProcessesByDefault,PaintHolding,Prerender2,Translate,MediaRouter,OptimizationHints,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
		"enable-features=NetworkServiceInProcess2",
		// A page that takes more memory than this crashes its own tab.
		"js-flags=--max-old-space-size=1024",
		// Every tab runs as if it were in front.
		"disable-background-timer-throttling", "disable-backgrounding-occluded-windows", "disable-renderer-backgrounding", "disable-hang-monitor",
		// Nothing that only a person needs.
		"headless", "disable-gpu", "hide-scrollbars", "mute-audio", "block-new-web-contents", "deny-permission-prompts", "no-first-run",
		"no-default-browser-check", "disable-background-networking", "disable-breakpad", "disable-component-update", "disable-default-apps",
		"disable-dev-shm-usage", "disable-extensions", "disable-sync", "password-store=basic", "use-mock-keychain",
	} {
		if name, value, hasValue := strings.Cut(flag, "="); hasValue {
			options = append(options, chromedp.Flag(name, value))
		} else {
			options = append(options, chromedp.Flag(name, true))
		}
	}
	return options
}

// isRoot reports whether the sandbox must be off: Chromium refuses to start it as root.
func isRoot() bool { return os.Getuid() == 0 }

func warnAboutSandbox(log *slog.Logger) {
	if isRoot() {
		log.Warn("the browser runs without its sandbox, because this is root; crawl as another user to have it")
	}
}

// refuseStrayRequests fails every request that no tab answers, such as those of popups and service workers.
func (p *process) refuseStrayRequests() error {
	paused := cdp.Events(p.ctx, p.browser, fetch.RequestPaused)
	go func() {
		for event, err := range paused {
			if err == nil {
				fail(p.ctx, p.browser, event.RequestID, network.ErrorReasonBlockedByClient)
			}
		}
	}()
	_, err := cdp.Call(p.ctx, p.browser, fetch.Enable, fetch.EnableParams{})
	return err
}

// answers reports whether the browser still works. It kills a browser that does not answer.
func (p *process) answers() bool {
	ctx, cancel := context.WithTimeout(p.ctx, answerTimeout)
	defer cancel()
	if _, err := cdp.Call(ctx, p.browser, cdpbrowser.GetVersion, cdp.Empty{}); err != nil {
		p.kill()
		return false
	}
	return true
}

// stop ends the process, and removes its profile. Nothing in the profile is worth an orderly exit.
func (p *process) stop() {
	p.kill()
	clearProfile(p.profile)
}

// clearProfile removes what it can. What is left is removed by the next run.
func clearProfile(profile string) { _ = os.RemoveAll(profile) }
