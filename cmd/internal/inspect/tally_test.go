package inspect_test

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/tally"
)

func TestTasksThatARetryLeavesOutCountAsMissing(t *testing.T) {
	url, cfg := serve(t)
	name, _ := os.Hostname()
	cfg.Tasks = []model.Task{
		{ID: "once", Method: http.MethodPost, URL: url + "/order"},
		{ID: "search", Method: http.MethodPost, URL: url + "/search", Repeat: true},
	}
	node, err := actors.New(cfg, actors.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	if err := node.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, wantQueued := range []int64{1, 0} { // the second retry must not count the task again
		crawl, err := inspect.Open(cfg)
		if err != nil {
			t.Fatal(err)
		}
		if queued, _, err := crawl.Retry(t.Context(), name); queued != wantQueued || err != nil {
			t.Errorf("queued %d, want %d: %v", queued, wantQueued, err)
		}
		s, err := crawl.Status(t.Context())
		if err != nil || s.MissingOutcomes != 1 || !strings.Contains(strings.Join(s.Notes, "\n"), "up to 1 outcome is still missing from what "+name) {
			t.Errorf("%d missing, with the notes %q: %v", s.MissingOutcomes, s.Notes, err)
		}
		if saved, err := tally.Load([]string{filepath.Join(cfg.Crawl.Dir, "output")}); len(saved) != 1 || saved[0].Missing() != 1 {
			t.Errorf("export and report would read %+v: %v", saved, err)
		}
		if err := crawl.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
