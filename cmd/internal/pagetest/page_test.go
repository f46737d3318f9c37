package pagetest

import (
	"context"
	"encoding/json"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/admin/admintest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPageSteersARealCrawl(t *testing.T) {
	const pageLimit = 100_000
	t.Setenv("TROUPE_ADMIN_TOKEN", "")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path != "/" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		// Of the errors that the page lists, only one that is cut short has a title.
		_, _ = io.WriteString(w, "<title>"+html.EscapeString(admintest.Markup)+`</title><a href="/missing">on</a>`+strings.Repeat(" ", 2*pageLimit))
	}))
	t.Cleanup(site.Close)

	cfg := config.Default()
	cfg.Crawl.Dir, cfg.Crawl.Seeds, cfg.Crawl.Daemon = t.TempDir(), []string{site.URL + "/"}, true
	cfg.Politeness.Delay, cfg.Admin.Listen = 0, "127.0.0.1:0"
	cfg.Limits.PageSize = pageLimit
	node, err := actors.New(cfg, actors.Options{Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- node.Run(ctx) }()
	t.Cleanup(func() { cancel(); must(t, <-ended) })

	var contact struct{ Address string }
	for deadline := time.Now().Add(30 * time.Second); contact.Address == ""; time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(filepath.Join(cfg.Crawl.Dir, "state", "admin.json"))
		if json.Unmarshal(text, &contact) != nil && time.Now().After(deadline) {
			t.Fatal("the node started no admin server")
		}
	}

	b := admintest.OpenTab(t, "http://"+contact.Address+"/")
	b.ShowsMarkupAsText()
	b.PausesAndResumes(func(state string) {
		if got, err := node.Status(ctx); err != nil || string(got.State) != state {
			t.Errorf("the page says %s, the node %s, %v", state, got.State, err)
		}
	})
	b.Press("#why-url", site.URL+"/missing\r")
	b.Shows("#why-answer", "404")
	b.Shows("#actors", "worker")
	b.Press("#stop", "\r")
	b.Press("#confirm-stop", "\r")
	b.Shows("#gone", "The crawl")
}
