package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// trialNode is the name of the node in a trial.
const trialNode = "try"

// trial is a crawl of one page, on the real frontier with its store in memory.
type trial struct {
	frontier    *frontier.Frontier
	fetcher     *fetch.Fetcher
	store       *memstore.Store
	depth       int    // of the page
	seedSitemap string // the page's URL, if it is a seed and turned out to be a sitemap or feed
}

// An Output is where Try prints.
type Output struct {
	io.Writer
	// IsTerminal leaves the Markdown and the tables out of the JSON. A program reads them there, but a person would get them twice.
	IsTerminal bool
}

// Try fetches one page as a crawl with cfg would, through robots.txt and redirects, and
// prints its outcome and what would become of each link. It stores nothing. If cfg has
// no seed, the page is the seed. The printed text may contain a site's control characters.
func Try(ctx context.Context, cfg settings.Config, typed string, w Output) error {
	parse := urls.ParseTyped
	if settings.Renders(cfg.Render) {
		parse = urls.ParseTypedRoute
	}
	url, err := parse(typed)
	if err != nil {
		return err
	}
	if err := rendering.Check(cfg); err != nil {
		return fmt.Errorf("%w: %w", api.ErrInvalid, err)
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
		if err := printOutcome(&out, r.Outcome, r.Extracted, w.IsTerminal); err != nil {
			return err
		}
	}
	if result.NoText && last.Error == "" {
		out.WriteString("\nThe page gave no text.\n")
	}
	printSelectors(&out, result, cfg.Extract.Tables)
	printSubrequests(&out, result)
	if last.Location != "" { // the redirect's target was not fetched
		verdict, reason, err := t.judge(model.Link{URL: []byte(last.Location)}, t.depth)
		if err != nil {
			return err
		}
		if verdict == skip {
			fmt.Fprintf(&out, "\nThe redirect is not followed: %s.\n", reason)
		}
	}
	if err := t.judgeLinks(&out, url, result); err != nil {
		return err
	}
	if _, err := io.WriteString(w, out.String()); err != nil || last.Status != 0 {
		return err
	}
	return fmt.Errorf("%s was not fetched: %s", url, last.Error)
}

// printOutcome prints an outcome as JSON. Its Markdown follows as it would stand in a file,
// since nobody can read it as a string of JSON.
func printOutcome(out *strings.Builder, outcome model.Outcome, extracted []byte, toTerminal bool) error {
	if len(extracted) > 0 {
		if err := json.Unmarshal(extracted, &outcome.Content); err != nil {
			return err
		}
	}
	markdown, tables := outcome.Markdown, outcome.Tables
	if toTerminal {
		outcome.Markdown, outcome.Tables = "", nil
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(outcome); err != nil {
		return err
	}
	if markdown != "" {
		fmt.Fprintf(out, "\nMarkdown:\n\n%s\n", markdown)
	}
	return printTables(out, tables)
}

func newTrial(cfg settings.Config, url string) (t *trial, err error) {
	cfg.Output.Formats, cfg.Recrawl.Enabled, cfg.Fetch.Retries = []settings.Format{settings.JSONL}, false, 0
	cfg.Crawl.Sitemaps, cfg.Crawl.ProbeSitemap, cfg.Crawl.MaxPagesPerHost = false, false, 0
	o := frontier.Options{Config: cfg, Node: trialNode, OneLoginTry: true}
	if cfg.Fetch.CookiesFile != "" {
		o.Cookies, err = cookies.ReadFile(cfg.Fetch.CookiesFile)
		if err != nil {
			return nil, err
		}
	}
	t = &trial{store: memstore.New()}
	t.frontier, err = frontier.New(time.Now(), o)
	if err != nil {
		return nil, err
	}
	for p := range model.Partition(model.Partitions) {
		state, err := frontier.Load(t.store, p)
		if err != nil {
			return nil, err
		}
		t.frontier.Adopt(time.Now(), state, 1)
		t.frontier.SetGate(p, frontier.Gate{Fetch: true, Direct: true})
	}
	seeded := false
	err = eachSeed(cfg, func(seed string) {
		seeded = true
		t.frontier.Widen(seed)
	})
	if err != nil {
		return nil, err
	}
	if !seeded {
		t.frontier.Widen(url)
	}
	t.frontier.Replicated(math.MaxUint64) // nothing is stored, so a login's form need not wait for a commit
	t.depth = t.frontier.Probe(time.Now(), url)
	t.fetcher, err = fetch.New(fetch.Options{Config: cfg})
	return t, err
}

// eachSeed gives the URLs that make a crawl's scope: its seeds and its tasks.
func eachSeed(cfg settings.Config, seed func(url string)) error {
	tasks := slices.Clone(cfg.Tasks)
	for _, typed := range cfg.Crawl.Seeds {
		tasks = append(tasks, model.Task{URL: typed})
	}
	err := errors.Join(
		seeds.Open(cfg.Crawl.SeedsFile, os.Stdin, func(r io.Reader, name string) error {
			return seeds.Read(r, name, seed, func(seeds.Problem) {})
		}),
		seeds.Open(cfg.Crawl.TasksFile, os.Stdin, func(r io.Reader, name string) error {
			return seeds.ReadTasks(r, name, func(task model.Task) { seed(task.URL) })
		}))
	if err != nil {
		return fmt.Errorf("%w: %w", api.ErrInvalid, err)
	}
	for _, task := range tasks {
		if url, err := urls.ParseTyped(task.URL); err == nil { // the config has been checked
			seed(url)
		}
	}
	return nil
}

// run fetches until nothing is left. It returns the page's links, and does not give them to the frontier.
func (t *trial) run(ctx context.Context) (page *wire.Result, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	page = &wire.Result{Rendering: new(wire.Rendering)}
	keepLinks := func(r *wire.Result) {
		page.Links, page.Nofollow, r.Links = slices.Concat(page.Links, r.Links), page.Nofollow || r.Nofollow, nil
		page.NoText = r.NoText // a rendered result follows that of the page as it was served
		page.NextPages, page.Selectors, r.NextPages = r.NextPages, r.Selectors, nil
		page.NeedsBrowser = page.NeedsBrowser || r.NeedsBrowser
		page.Rendering.Subrequests = append(page.Rendering.Subrequests, r.Rendering.GetSubrequests()...)
	}
	tab := newTab(t.frontier, t.fetcher.Browser())
	for f := t.frontier; ctx.Err() == nil; {
		tab.advance(ctx)
		if lease := f.Next(time.Now()); lease != nil {
			r := t.fetcher.Fetch(ctx, lease, nil)
			if r.OwnFault != "" {
				return nil, errors.New(model.OwnFault(r.OwnFault).Describe(r.Error))
			}
			keepLinks(r)
			if lease.Seed && r.Sitemap {
				t.seedSitemap = lease.Url
			}
			f.Finish(time.Now(), r)
		} else if failure := f.LoginFailure(); failure != "" {
			return nil, errors.New(failure)
		} else if _, canGiveUp := f.ParkedURLs(); canGiveUp {
			f.GiveUp(time.Now())
		} else if f.Busy() {
			if err := tab.wait(ctx, keepLinks); err != nil {
				return nil, err
			}
		} else {
			commit, _ := f.Flush()
			return page, t.store.Commit(commit)
		}
	}
	return nil, ctx.Err()
}

func (t *trial) judgeLinks(out *strings.Builder, url string, page *wire.Result) error {
	switch verdict, reason, err := t.judge(model.Link{URL: []byte(url)}, t.depth); {
	case err != nil:
		return err
	case verdict != follow:
		fmt.Fprintf(out, "\nThe crawl would %s this page: %s.\n", verdict, reason)
	}
	if page.Nofollow {
		out.WriteString("\nThe page says nofollow, so its links are skipped.\n")
	}
	if len(page.Links) > 0 {
		out.WriteString("\nLinks:\n")
	}
	for link := range model.Links(page.Links).All() {
		link.SeedSitemap = t.seedSitemap
		depth := t.depth + 1
		if link.Kind == model.KindSitemap {
			depth = t.depth
		}
		verdict, reason, err := t.judge(link, depth)
		if err != nil {
			return err
		}
		if verdict != follow {
			reason = "  (" + reason + ")"
		}
		fmt.Fprintf(out, "  %-6s  %s%s\n", verdict, link.URL, reason)
	}
	return nil
}

// verdict is what a crawl does with a link.
type verdict string

const (
	follow verdict = "follow"
	check  verdict = "check"
	skip   verdict = "skip"
)

func (t *trial) judge(link model.Link, depth int) (_ verdict, reason string, _ error) {
	complete, checked := t.frontier.WhyLink(time.Now(), link, depth)
	switch why, err := complete(t.store); {
	case err != nil || why.Fate == api.FateExcluded:
		return skip, why.Reason, err
	case checked:
		return check, "it is outside the scope, so only its status is asked for", nil
	}
	return follow, "", nil
}
