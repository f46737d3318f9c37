// Package outputstest makes output folders for tests, with the real fetcher and the
// real store, from a site on loopback.
package outputstest

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
	"github.com/troupe-crawler/troupe/persistence"
)

// Page is how the site answers a request. The zero Status is 200.
type Page struct {
	Status   int
	Location string
	Body     string
	Parent   string // a path, for the outcome
	Kind     model.Kind
}

// Crawl is a site, and the folder into which its pages are fetched.
type Crawl struct {
	Dir, URL string

	t       testing.TB
	fetcher *fetch.Fetcher
	store   *persistence.Store
	last    map[string]*wire.Visit
	mu      sync.Mutex
	next    Page
}

// New starts a crawl with the default settings, as change leaves them. Its files
// stay open, like those of a crawl that runs.
func New(t testing.TB, change func(*settings.Config)) *Crawl {
	t.Helper()
	cfg := settings.Default()
	if change != nil {
		change(&cfg)
	}
	c := &Crawl{Dir: t.TempDir(), t: t, last: map[string]*wire.Visit{}}
	site := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(site.Close)
	c.URL = site.URL
	var err error
	c.fetcher, err = fetch.New(fetch.Options{Config: cfg, SpoolDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.fetcher.Close)
	c.store, err = persistence.Open(persistence.Options{Dir: c.Dir, Output: cfg.Output})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.store.Close() })
	return c
}

func (c *Crawl) serve(w http.ResponseWriter, _ *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if c.next.Location != "" {
		w.Header().Set("Location", c.next.Location)
	}
	w.WriteHeader(max(c.next.Status, http.StatusOK))
	_, _ = w.Write([]byte(c.next.Body))
}

// Visit fetches a path, which the site answers with page, and commits the outcome.
// A second visit to a path is a recrawl's.
func (c *Crawl) Visit(path string, page Page) {
	c.t.Helper()
	c.mu.Lock()
	c.next = page
	c.mu.Unlock()
	lease := &wire.Lease{Url: c.URL + path, Kind: uint32(page.Kind), AllowPrivate: true, Last: c.last[path]}
	r := c.fetcher.Fetch(c.t.Context(), lease, nil)
	if r.GetError() != "" {
		c.t.Fatalf("fetching %s: %s", path, r.GetError())
	}
	o := model.Outcome{
		URL: lease.Url, Seed: c.URL + "/", Status: int(r.Status), FetchedAt: time.Unix(0, r.FetchedAt),
		Location: r.Location, ContentType: r.ContentType, Size: r.Size, Title: r.Title, Digest: r.Visit.GetDigest(),
	}
	if page.Parent != "" {
		o.Parent = c.URL + page.Parent
	}
	if page.Kind != model.KindPage {
		o.Kind = page.Kind.String()
	}
	if r.Unchanged {
		o.Change = model.Unchanged
	} else if lease.Last != nil {
		o.Change = model.Changed
	}
	if r.Status < http.StatusBadRequest {
		c.last[path] = r.Visit
	}
	c.commit(storage.Record{
		Outcome: o, Line: page.Kind != model.KindRobots, Extracted: r.Extracted,
		WARC: r.Warc, Spool: r.Spool, ResponseLength: r.ResponseLength, CDXJ: r.Cdxj, Capture: r.Capture,
	})
}

// Add commits outcomes as they are.
func (c *Crawl) Add(outcomes ...model.Outcome) {
	c.t.Helper()
	var records []storage.Record
	for _, o := range outcomes {
		records = append(records, storage.Record{Outcome: o, Line: true})
	}
	c.commit(records...)
}

func (c *Crawl) commit(records ...storage.Record) {
	c.t.Helper()
	if err := c.store.Commit(storage.Commit{Records: records}); err != nil {
		c.t.Fatal(err)
	}
}

// Seal ends the crawl, which seals its files.
func (c *Crawl) Seal() {
	c.t.Helper()
	if err := c.store.Close(); err != nil {
		c.t.Fatal(err)
	}
}

// File returns the path of the first output file whose name matches pattern.
func (c *Crawl) File(pattern string) string {
	c.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(c.Dir, "output", pattern))
	if len(paths) == 0 {
		c.t.Fatalf("there is no output file %s", pattern)
	}
	return paths[0]
}

// Paths shortens the site's URLs in text to their paths.
func (c *Crawl) Paths(text string) string { return strings.ReplaceAll(text, c.URL, "") }
