package pagetest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/admin/admintest"
	"github.com/troupe-crawler/troupe/internal/loopback"
)

const (
	pageLimit = 100_000
	deadLinks = 30 // more than a page of the list
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site has a front page that is too large, links that are dead until they are mended,
// and a page that answers 503 until then.
type site struct {
	url    string
	mended atomic.Bool
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch path := r.URL.Path; {
	case path == "/robots.txt":
		_, _ = io.WriteString(w, "User-agent: *\nCrawl-delay: 0.002\nDisallow: /private\n")
	case path == "/":
		_, _ = io.WriteString(w, `<a href="/private">x</a><a href="http://cdn.test/files/a">x</a>`)
		for n := range deadLinks {
			_, _ = fmt.Fprintf(w, `<a href="/dead/%d">x</a>`, n)
		}
		_, _ = io.WriteString(w, strings.Repeat(" ", 2*pageLimit))
	case s.mended.Load():
	case path == "/busy":
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// run starts a node, and returns once its page can be opened. stop ends the run, and waits for that.
func run(t *testing.T, cfg config.Config) (stop func()) {
	t.Helper()
	node, err := actors.New(cfg, actors.Options{Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- node.Run(ctx) }()
	stop = sync.OnceFunc(func() { cancel(); must(t, <-ended) })
	t.Cleanup(stop)
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if text, _ := os.ReadFile(filepath.Join(cfg.Crawl.Dir, "state", "admin.json")); json.Valid(text) {
			return stop
		} else if time.Now().After(deadline) {
			t.Fatal("the node started no admin server")
		}
	}
}

func TestPageFollowsARealCrawl(t *testing.T) {
	t.Setenv("TROUPE_ADMIN_TOKEN", "")
	web := new(site)
	server := httptest.NewServer(web)
	t.Cleanup(server.Close)
	web.url = server.URL
	port, err := loopback.FreePorts(1)
	must(t, err)
	cfg := config.Default()
	cfg.Crawl.Dir, cfg.Crawl.Seeds, cfg.Crawl.Daemon = t.TempDir(), []string{web.url + "/"}, true
	cfg.Politeness.Delay, cfg.Politeness.LatencyFactor, cfg.Admin.Listen = 0, 0, fmt.Sprint("127.0.0.1:", port)
	cfg.Limits.PageSize, cfg.Fetch.Retries, cfg.Fetch.RetryWait = pageLimit, 20, 100*time.Millisecond
	stop := run(t, cfg)
	b := admintest.OpenTab(t, "http://"+cfg.Admin.Listen+"/")

	b.Shows("#failures-range", "the latest 20 of 31")
	b.Shows("#actors", "worker")
	b.Until(`$("#nodes [data-label=Failures]").innerText === "30"`)
	tellsTheTruth(b, web)

	b.Press("#add-urls", web.url+"/busy "+web.url+"/\t\r")
	b.Shows("#add-answer", "Added 1 URL. The crawl already has 1 other URL")
	b.Shows("#state", "running: failing")
	b.Shows("#failing", "503 Service Unavailable")
	b.Until(`!$("#totals").innerText.includes("left")`)
	openHost(b)
	b.Press("#host-block", "\r")
	b.Shows("#state", "running: blocked")
	b.Shows("#notes code", "troupe host 127.0.0.1 --unblock")
	b.Press("#host-close", "\r")
	stop()
	b.Shows("#state", "stopped")
	b.Shows("#gone", "told to stop")

	// The second run is no daemon, and stays up only because its one URL is blocked.
	cfg.Crawl.Daemon = false
	run(t, cfg)
	b.Do(chromedp.Reload())
	b.Shows("#state", "running: blocked")
	b.Shows("#failures-range", "the latest 20 of 31")
	listsAndRetries(b, web)
	excludes(b)

	openHost(b)
	b.Shows("#host-block", "Unblock")
	b.Press("#host-block", "\r")
	b.Shows("#state", "finished")
	b.Shows("#gone", "no URL is left to fetch")
	b.Until(`$("#gone").dataset.tone !== "bad" && !$("body.gone") && !$("#errors a[href*='/dead/']")`)
	b.Shows("#failing", "127.0.0.1") // for its front page alone
	b.Until(`$("#failing [data-label=URLs]").innerText === "1"`)
}

func tellsTheTruth(b admintest.Tab, web *site) {
	b.Press("#why-url", web.url+"/private\r")
	b.Shows("#why-answer", "robots.txt forbids it")
	b.Until(`!$("#why-answer").innerText.includes(" at ")`)
	openHost(b)
	b.Until(`$("#host-delay").select() ?? true`)
	b.Press("#host-delay", "0\r")
	b.Shows("#host-answer", "The delay stays at 2 ms, because its robots.txt asks")
	b.Press("#host-close", "\r")
}

func listsAndRetries(b admintest.Tab, web *site) {
	b.Press("#failures-kind", "limit\r")
	b.Shows("#failures-range", "1 to 1")
	b.Press("#failures-latest", "\r")
	b.Press("#failures-host", "other.test\r")
	b.Shows("#errors", "No failure matches")
	b.Press("#failures-latest", "\r")
	b.Press("#failures-kind", "4xx\r")
	b.Shows("#failures-range", "1 to 25, and more")
	b.Press("#failures-next", "\r")
	b.Shows("#failures-range", "26 to 30")
	b.Until(fmt.Sprintf(`$("#errors .long a").href === %q`, web.url+"/"))
	web.mended.Store(true)
	b.Press("#errors button", "\r")
	b.Shows("#failures-answer", "Queued 1 URL again")
	b.Shows("#failures-range", "26 to 29")
	b.Press("#failures-retry", "\r")
	b.Shows("#failures-answer", "Queued 29 URLs again")
	b.Press("#failures-latest", "\r")
}

func openHost(b admintest.Tab) {
	b.Until(`$("#find-name").select() ?? true`)
	b.Press("#find-name", "127.0.0.1\r")
	b.Until(`$("#host").open`)
}

// excludes needs the 30 dead links to be queued, and leaves them so.
func excludes(b admintest.Tab) {
	b.Shows("#turned-away", "cdn.test")
	b.Press("#exclude-pattern", "(\r")
	b.Shows("#exclude-answer .failure", "missing closing )")
	b.Until(`$("#exclude-pattern").select() ?? true`)
	b.Press("#exclude-pattern", "/dead/1.$\r")
	b.Shows("#exclude-answer", "It matched 10 queued URLs")
	b.Shows("#excludes", "/dead/1.$")
	b.Press("#excludes button", "\r")
	b.Shows("#exclude-answer", "10 URLs came back")
}
