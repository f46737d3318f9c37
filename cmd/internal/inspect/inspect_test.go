package inspect_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/persistence"
)

func serve(t *testing.T) (url string, cfg settings.Config) {
	mux := http.NewServeMux()
	for pattern, links := range map[string]string{
		"/docs/{$}":    "guide/ missing secret",
		"/docs/guide/": "deep ../ ../secret /blog/ ../a.pdf",
		"/blog/{$}":    "post /docs/",
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<!DOCTYPE html><h1>Heading</h1>")
			for link := range strings.FieldsSeq(links) {
				fmt.Fprintf(w, "<a href=%q>link</a>", link)
			}
		})
	}
	mux.Handle("/docs/moved", http.RedirectHandler("/blog/", http.StatusFound))
	mux.HandleFunc("/robots.txt", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "User-agent: *\nDisallow: /docs/secret\n") })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	cfg = settings.Default()
	cfg.Crawl.Dir, cfg.Crawl.Exclude, cfg.Politeness.Delay, cfg.Admin.Listen = t.TempDir(), []string{"pdf$"}, 0, ""
	return server.URL, cfg
}

func TestStoppedCrawl(t *testing.T) {
	url, cfg := serve(t)
	if _, err := inspect.Open(cfg); err == nil || !strings.Contains(err.Error(), "there is no crawl") {
		t.Errorf("an empty folder gives %v", err)
	}
	cfg.Crawl.Seeds, cfg.Crawl.MaxPages = []string{url + "/docs/"}, 4
	cfg.Tasks = []model.Task{{ID: "done", URL: url + "/docs/", Priority: 1}, {ID: "queued", URL: url + "/docs/", Priority: -1}}
	node, err := actors.New(cfg, actors.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := inspect.Open(cfg); !errors.Is(err, persistence.ErrLocked) {
		t.Errorf("a folder in use gives %v", err)
	}
	ctx := t.Context()
	if err := node.Run(ctx); err != nil {
		t.Fatal(err)
	}
	crawl, err := inspect.Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { crawl.Close() }()

	for path, want := range map[string]string{
		"/docs/guide/": "finished 200", "/docs/missing": "finished 404", "/docs/guide/deep": "queued crawl.max_pages",
		"/docs/secret": "excluded line 2", "/blog/": "excluded scope", "/docs/a.pdf": "excluded crawl.exclude", "/docs/unlinked": "unknown no link",
	} {
		why, err := crawl.Why(ctx, url+path)
		if fate, reason, _ := strings.Cut(want, " "); err != nil || string(why.Fate) != fate || !strings.Contains(why.Reason, reason) {
			t.Errorf("%s: got %+v and %v, want %s", path, why, err, want)
		}
		if why.Fate == api.FateFinished && !slices.Equal(why.Chain, cfg.Crawl.Seeds) {
			t.Errorf("%s was found on %v", path, why.Chain)
		}
	}
	if why, err := crawl.Why(ctx, "http://localhost/"); err != nil || why.Fate != api.FateExcluded {
		t.Errorf("another host's URL gives %+v, %v", why, err)
	}
	if s, err := crawl.Status(ctx); err != nil || s.State != status.Stopped || s.Done != 4 || s.Tasks != (status.TaskCounts{Queued: 1, Done: 1}) {
		t.Errorf("the status is %+v, %v", s, err)
	}
	if s, _ := crawl.Status(ctx); s.SkippedByKey != (status.SkipKeyCounts{Exclude: 1}) {
		t.Errorf("skipped %+v", s.SkippedByKey)
	}
	if h, err := crawl.Host(ctx, url); err != nil || h.Pages != 4 || h.Errors != 1 {
		t.Errorf("the host is %+v, %v", h, err)
	}
	for _, id := range []string{"done", "queued"} {
		if info, err := crawl.Task(ctx, id); err != nil || string(info.State) != id {
			t.Errorf("the task is %+v, %v", info, err)
		}
	}
	_, noHost := crawl.Host(ctx, "localhost")
	if _, noTask := crawl.Task(ctx, "other"); !errors.Is(noHost, api.ErrNotFound) || !errors.Is(noTask, api.ErrNotFound) {
		t.Errorf("what is not there gives %v and %v", noHost, noTask)
	}

	if n, _, err := crawl.Retry(ctx, ""); n != 1 || errors.Join(err, crawl.Close()) != nil {
		t.Fatal(n, err)
	}
	if crawl, err = inspect.Open(cfg); err != nil {
		t.Fatal(err)
	}
	if why, err := crawl.Why(ctx, url+"/docs/missing"); err != nil || why.Fate != api.FateQueued {
		t.Errorf("after a retry: %+v, %v", why, err)
	}
}

func TestAnInterruptedRevisitIsNotFinished(t *testing.T) {
	url, cfg := serve(t)
	cfg.Crawl.Seeds = []string{url + "/docs/"}
	for _, revisit := range []bool{false, true} {
		if revisit {
			cfg.Politeness.Delay = time.Hour
		}
		node, err := actors.New(cfg, actors.Options{Revisit: revisit, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		go func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				if s, _ := node.Status(ctx); s.LastRevisit.Left > 0 {
					stop()
				}
			}
		}()
		err = node.Run(ctx)
		stop()
		if err != nil {
			t.Fatal(err)
		}
	}
	crawl, err := inspect.Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer crawl.Close()
	if s, err := crawl.Status(t.Context()); err != nil || s.State != status.Stopped {
		t.Errorf("the state is %s with %+v, %v", s.State, s.LastRevisit, err)
	}
}

func TestTry(t *testing.T) {
	url, base := serve(t)
	list := filepath.Join(t.TempDir(), "seeds.txt")
	if err := os.WriteFile(list, []byte(url+"/docs/\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	seeded := func(c *settings.Config) { c.Crawl.Seeds = []string{url + "/docs/"} }
	for _, c := range []struct {
		name, path string
		change     func(*settings.Config)
		want       []string
	}{
		{"stands for a seed", "/docs/guide/", func(c *settings.Config) { c.Extract.Markdown = true },
			[]string{`"markdown": "# Heading\n`, "}\n\nMarkdown:\n\n# Heading\n", "follow  /docs/guide/deep\n", "skip    /docs/  (it is outside"}},
		{"a selector without a match", "/docs/guide/", func(c *settings.Config) { c.Extract.Text, c.Extract.Content = true, ".none" },
			[]string{"The page gave no text."}},
		{"in the seeds' scope", "/docs/guide/", seeded,
			[]string{"follow  /docs/\n", "skip    /docs/secret  (robots.txt", "skip    /blog/  (it is outside", "skip    /docs/a.pdf  (it matches"}},
		{"outside the scope of a list", "/blog/", func(c *settings.Config) { c.Crawl.SeedsFile = list },
			[]string{`"status": 200`, "would skip this page: it is outside", "skip    /blog/post  (it is outside", "follow  /docs/\n"}},
		{"a link's redirect", "/docs/moved", seeded, []string{`"status": 302`, "redirect is not followed: it is outside"}},
		{"a seed's redirect", "/docs/moved", func(*settings.Config) {}, []string{`"status": 200`, "follow  /blog/post\n"}},
		{"link checks", "/docs/guide/", func(c *settings.Config) { c.Crawl.CheckLinks = true }, []string{"check   /blog/  ("}},
		{"at the greatest depth", "/docs/guide/", func(c *settings.Config) { seeded(c); c.Crawl.MaxDepth = 1 },
			[]string{"skip    /docs/guide/deep  (", "max_depth"}},
		{"forbidden", "/docs/secret", seeded, []string{"would skip this page: robots.txt", "was not fetched"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var out strings.Builder
			cfg := base
			c.change(&cfg)
			if err := inspect.Try(t.Context(), cfg, url+c.path, inspect.Output{Writer: &out}); err != nil {
				out.WriteString(err.Error())
			}
			for _, want := range c.want {
				if got := strings.ReplaceAll(out.String(), url, ""); !strings.Contains(got, want) {
					t.Errorf("%q is missing from:\n%s", want, got)
				}
			}
		})
	}
	if stored, _ := os.ReadDir(base.Crawl.Dir); len(stored) > 0 {
		t.Errorf("it stored %v", stored)
	}
}

func TestTryShowsATerminalTheMarkdownOnce(t *testing.T) {
	url, cfg := serve(t)
	cfg.Extract.Markdown = true
	var out strings.Builder
	err := inspect.Try(t.Context(), cfg, url+"/docs/guide/", inspect.Output{Writer: &out, IsTerminal: true})
	if got := out.String(); err != nil || strings.Contains(got, `"markdown"`) || !strings.Contains(got, "\n# Heading\n") {
		t.Errorf("got %v and:\n%s", err, got)
	}
}
