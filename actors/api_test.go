package actors_test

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
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
)

// apiList is a list that goroutines share.
type apiList struct {
	mu    sync.Mutex
	items []string
}

func (l *apiList) add(item string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *apiList) sorted() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(slices.Values(l.items))
}

func (l *apiList) expect(t *testing.T, what string, want ...string) {
	t.Helper()
	if got := l.sorted(); !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// apiSite answers every path with a page that has its links. A link that starts with > is a redirect.
type apiSite struct {
	url      string
	requests apiList // the target, then any X-Mark header and body
}

func apiServe(t *testing.T, links map[string][]string) *apiSite {
	s := new(apiSite)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		s.requests.add(strings.TrimSpace(r.RequestURI + " " + r.Header.Get("X-Mark") + string(body)))
		page := "<!DOCTYPE html><title>" + r.URL.Path + "</title>"
		for _, link := range links[r.URL.Path] {
			if target, ok := strings.CutPrefix(link, ">"); ok {
				http.Redirect(w, r, target, http.StatusFound)
				return
			}
			page += fmt.Sprintf("<a href=%q>link</a>", link)
		}
		fmt.Fprint(w, page)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *apiSite) path(url string) string { return strings.TrimPrefix(url, s.url) }

func apiConfig(dir string, seeds ...string) config.Config {
	cfg := config.Default()
	cfg.Crawl.Dir, cfg.Crawl.Seeds = dir, seeds
	cfg.Politeness.Delay, cfg.Politeness.LatencyFactor, cfg.Fetch.RetryWait = 0, 0, time.Millisecond
	cfg.Admin.Listen, cfg.Output.Formats = "", []config.Format{"jsonl"}
	return cfg
}

func apiNode(t *testing.T, cfg config.Config, opts actors.Options) *actors.Node {
	t.Helper()
	opts.Logger = slog.New(slog.DiscardHandler)
	node, err := actors.New(cfg, opts)
	if err != nil {
		t.Fatal(err)
	}
	return node
}

// apiContext fails a test whose crawl hangs, and ends that crawl.
func apiContext(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	timer := time.AfterFunc(time.Minute, func() {
		t.Error("the crawl did not end")
		cancel()
	})
	t.Cleanup(func() { timer.Stop() })
	return ctx
}

func apiRun(t *testing.T, cfg config.Config, opts actors.Options) actors.Status {
	t.Helper()
	node := apiNode(t, cfg, opts)
	if err := node.Run(apiContext(t)); err != nil {
		t.Fatal(err)
	}
	status, err := node.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return status
}

// apiOutput reads the JSONL files, by path.
func apiOutput(dir string, site *apiSite) map[string]actors.Outcome {
	outcomes := map[string]actors.Outcome{}
	files, _ := filepath.Glob(filepath.Join(dir, "output", "*.jsonl"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			if o := (actors.Outcome{}); json.Unmarshal([]byte(line), &o) == nil && o.URL != "" {
				outcomes[site.path(o.URL)] = o
			}
		}
	}
	return outcomes
}

func apiUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}
