package actors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/seeds"
)

func saveList(t *testing.T, lines []string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLongListsAreReadInPieces(t *testing.T) {
	t.Parallel()
	var posts atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
		}
	}))
	defer site.Close()
	cfg := config.Default()
	cfg.Crawl.Dir, cfg.Admin.Listen, cfg.Politeness.Delay, cfg.Politeness.LatencyFactor = t.TempDir(), "", 0, 0
	var logged strings.Builder
	log := slog.New(slog.NewTextHandler(&logged, nil))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	run := func() error {
		node, err := New(cfg, Options{Logger: log})
		if err != nil {
			return err
		}
		return node.Run(ctx)
	}

	var tasks []string
	for n := range 9 {
		tasks = append(tasks, fmt.Sprintf(`{"id": "t%d", "method": "POST", "url": %q, "body": %q}`, n, site.URL, strings.Repeat("x", seeds.PieceBytes/4)))
	}
	cfg.Crawl.TasksFile = saveList(t, append(tasks, `{"id": "t0", "url": "http://127.0.0.1/another"}`))
	if err := run(); err == nil || !strings.Contains(err.Error(), "line 10") || posts.Load() > 0 {
		t.Fatalf("a fault in the last line gave %v, after %d requests", err, posts.Load())
	}
	cfg.Crawl.TasksFile, cfg.Crawl.Seeds = saveList(t, tasks), []string{site.URL + "/seed"}
	in, _, err := readInput(cfg, log)
	if err != nil || len(in.rest) != 2 || in.file.Close() != nil {
		t.Fatalf("want two pieces on disk; got %+v, %v", in, err)
	}
	if err := run(); err != nil || posts.Load() != 9 {
		t.Fatalf("%d tasks were sent: %v", posts.Load(), err)
	}

	// A list belongs to the folder's crawl even if only its last piece shows that.
	other := site.URL + "/" + strings.Repeat("x", 1000)
	list := strings.Fields(strings.Repeat(other+" ", seeds.PieceBytes/len(other)+1))
	cfg.Crawl.TasksFile, cfg.Crawl.Seeds, cfg.Crawl.SeedsFile = "", nil, saveList(t, list)
	if err := run(); !errors.Is(err, ErrOtherCrawl) {
		t.Errorf("a list without the crawl's seed gave %v", err)
	}
	cfg.Crawl.SeedsFile = saveList(t, append(list, site.URL+"/seed"))
	if err := run(); err != nil {
		t.Errorf("a list that ends with the crawl's seed gave %v", err)
	}

	const warning = "before all of its seeds and tasks were queued"
	if strings.Contains(logged.String(), warning) {
		t.Errorf("runs that queued all, or were refused, logged %q", &logged)
	}
	stop() // the next run ends before its first commit
	if err := run(); err != nil || !strings.Contains(logged.String(), warning) {
		t.Errorf("a run that ended within the list gave %v, and logged %q", err, &logged)
	}
}
