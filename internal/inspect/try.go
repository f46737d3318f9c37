package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/memstore"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// trial is a crawl of one page, on the real frontier with its store in memory.
type trial struct {
	frontier *frontier.Frontier
	fetcher  *fetch.Fetcher
	store    *memstore.Store
}

// Try fetches one page as a crawl with cfg would, through robots.txt and redirects, and
// prints its outcome and what would become of each link. It stores nothing.
func Try(ctx context.Context, cfg settings.Config, typed string, w io.Writer) error {
	url, err := urls.ParseTyped(typed)
	if err != nil {
		return err
	}
	t, err := newTrial(cfg, url)
	if err != nil {
		return err
	}
	defer t.fetcher.Close()
	result, err := t.run(ctx)
	if err != nil {
		return err
	}
	var out strings.Builder
	var last model.Outcome
	for _, r := range t.store.Records() {
		last = r.Outcome
		if len(r.Extracted) > 0 {
			err = json.Unmarshal(r.Extracted, &last.Content)
		}
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := errors.Join(err, encoder.Encode(last)); err != nil {
			return err
		}
	}
	if err := t.judgeLinks(&out, result); err != nil {
		return err
	}
	if _, err := io.WriteString(w, out.String()); err != nil || last.Status != 0 {
		return err
	}
	return fmt.Errorf("%s was not fetched: %s", url, last.Error)
}

func newTrial(cfg settings.Config, url string) (t *trial, err error) {
	cfg.Output.Formats, cfg.Recrawl.Enabled, cfg.Fetch.Retries = []settings.Format{settings.JSONL}, false, 0
	cfg.Crawl.Sitemaps, cfg.Crawl.ProbeSitemap, cfg.Crawl.MaxPagesPerHost = false, false, 0
	o := frontier.Options{Config: cfg, Node: "try"}
	if cfg.Fetch.CookiesFile != "" {
		if o.Cookies, err = cookies.ReadFile(cfg.Fetch.CookiesFile); err != nil {
			return nil, err
		}
	}
	t = &trial{store: memstore.New()}
	if t.frontier, err = frontier.New(time.Now(), o); err != nil {
		return nil, err
	}
	for p := range model.Partition(model.Partitions) {
		shard, err := frontier.Load(t.store, p)
		if err != nil {
			return nil, err
		}
		t.frontier.Adopt(time.Now(), shard, 1)
		t.frontier.SetGate(p, frontier.Gate{Fetch: true, Direct: true})
	}
	for _, typed := range cfg.Crawl.Seeds {
		if seed, err := urls.ParseTyped(typed); err == nil {
			t.frontier.Widen(seed)
		}
	}
	var seeds frontier.Seeds
	seeds.Add(url, true)
	for _, parcel := range seeds.Parcels() {
		t.frontier.Receive(time.Now(), parcel)
	}
	t.fetcher, err = fetch.New(fetch.Options{Config: cfg})
	return t, err
}

// run fetches until nothing is left. It keeps the page's links from the frontier, and returns them in its result.
func (t *trial) run(ctx context.Context) (page *wire.Result, err error) {
	page = new(wire.Result)
	for f := t.frontier; ctx.Err() == nil; {
		if lease := f.Next(time.Now()); lease != nil {
			r := t.fetcher.Fetch(ctx, lease, nil)
			page.Links, page.Nofollow, r.Links = slices.Concat(page.Links, r.Links), page.Nofollow || r.Nofollow, nil
			f.Finish(time.Now(), r)
		} else if _, hopeless := f.Stranded(); hopeless {
			f.GiveUp(time.Now())
		} else if f.Busy() {
			select {
			case <-ctx.Done():
			case <-time.After(time.Until(f.WakeAt())):
			}
		} else {
			commit, _ := f.Flush()
			return page, t.store.Commit(commit)
		}
	}
	return nil, ctx.Err()
}

func (t *trial) judgeLinks(out *strings.Builder, page *wire.Result) error {
	if page.Nofollow {
		out.WriteString("\nThe page says nofollow, so its links are skipped.\n")
	}
	if len(page.Links) > 0 {
		out.WriteString("\nLinks:\n")
	}
	for link := range model.Links(page.Links).All() {
		why, err := t.frontier.Foresee(time.Now(), link)(t.store)
		if err != nil {
			return err
		}
		if why.Fate == model.FateExcluded {
			fmt.Fprintf(out, "  skip    %s  (%s)\n", link.URL, strings.Map(printable, why.Reason))
		} else {
			fmt.Fprintf(out, "  follow  %s\n", link.URL)
		}
	}
	return nil
}

// printable keeps a line of a site's robots.txt from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return -1
	}
	return r
}
