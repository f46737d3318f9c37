// Package extract takes from an HTML page what the [extract] settings ask for: text,
// Markdown, tables, fields, items, facts, and the links inside a selector.
//
// Package parse builds a page's tree once, package maincontent chooses the part to keep, and
// package writer writes that part. Each of them stops when the page's share of the budget is
// used up. Charsets, the base URL and robots directives are settled by package page, the only
// caller. Start with [Extractor.Extract].
package extract

import (
	"cmp"
	"context"

	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/parse"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/writer"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/xpaths"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Page is a document to extract from.
type Page struct {
	URL      string
	HTML     []byte     // UTF-8
	XML      bool       // "/>" closes any element
	Base     *urls.Base // resolves its links
	Robots   []string   // its directives, from headers and meta elements
	Language string     // from its Content-Language header
}

// Result is what a page gave.
type Result struct {
	Content  *model.Content // nil if the settings ask for none from this URL
	Narrowed bool           // only the links in Follow are to be followed
	Follow   []string       // as the page spells them

	Next        []Next                  // the pages that its tables continue with
	HasJSONRows bool                    // a table found rows in this JSON answer, so its Link header may name the next page
	Selectors   []status.SelectorCounts // what each selector found in it
}

// An Extractor is safe for concurrent use.
type Extractor struct {
	rules         rules
	tables        []table
	facts         []settings.Fact
	markdownLinks bool
	budget        *budget.Budget
	mainContent   maincontent.Selector
}

// New returns nil if the settings extract nothing.
func New(cfg settings.Extract, shared *budget.Budget) (*Extractor, error) {
	rules, err := compileRules(cfg)
	if err != nil {
		return nil, err
	}
	tables, err := compileTables(cfg.Tables)
	if err != nil {
		return nil, err
	}
	if top := &rules.otherwise; !top.hasContent() && top.follow == nil && len(cfg.Facts)+len(cfg.Rules)+len(tables) == 0 {
		return nil, nil
	}
	return &Extractor{rules: rules, tables: tables, facts: cfg.Facts, markdownLinks: cfg.MarkdownLinks, budget: shared}, nil
}

// Extract waits for a share of the budget. It fails if ctx ends, or if the page needs more
// than a share; that error wraps [budget.ErrExceeded]. If the links to follow were chosen by
// then, the result still has them.
func (e *Extractor) Extract(ctx context.Context, page Page) (Result, error) {
	r, tables := e.rules.forURL(page.URL), e.tablesFor(page.URL, false)
	hasContent := r.hasContent() || len(e.facts)+len(tables) > 0
	if !hasContent && r.follow == nil {
		return Result{Selectors: e.rules.countMatch(r)}, nil
	}
	meter, err := e.budget.Begin(ctx, parse.ExpectedMemory(len(page.HTML)))
	if err != nil {
		return Result{}, err
	}
	defer meter.End()
	tree, err := parse.HTML(page.HTML, page.XML, meter)
	if err != nil {
		return Result{}, err
	}
	defer tree.Release()

	maincontent.PlaceStreamed(tree.Root)

	d := e.newDocument(page, tree.Root, meter)
	d.counts = e.rules.countMatch(r)
	var result Result
	if r.follow != nil {
		hrefs := d.linksToFollow(r)
		if err := meter.Err(); err != nil {
			return Result{}, err
		}
		result.Narrowed, result.Follow = true, hrefs
	}
	if hasContent {
		result.Content = new(model.Content)
		d.readTables(tables, match{element: d.root}, &result)
		if err := e.addContent(d, r, result.Content); err != nil {
			return Result{Narrowed: result.Narrowed, Follow: result.Follow}, err
		}
	}
	result.Selectors = d.counts
	return result, nil
}

func (e *Extractor) newDocument(page Page, root *html.Node, meter *budget.Meter) *document {
	d := &document{Page: page, root: root, meter: meter, xpaths: xpaths.Page{Root: root, Meter: meter}}
	if e.markdownLinks {
		d.markdownLinks = d.linkAddress
	}
	return d
}

// addContent adds all but the tables to c.
func (e *Extractor) addContent(d *document, r *rule, c *model.Content) (err error) {
	c.Fields = d.fields(match{element: d.root}, r.fields)
	c.Items, err = d.items(r)
	if err != nil {
		return err
	}
	for _, fact := range e.facts {
		d.fact(fact, c)
	}
	if r.text || r.markdown {
		if err := e.writeMainContent(d, r, c); err != nil {
			return err
		}
	}
	return cmp.Or(d.meter.Err(), d.failure)
}

func (e *Extractor) writeMainContent(d *document, r *rule, c *model.Content) error {
	options := r.mainContent
	if options.Content != nil {
		options.Content = metered{options.Content, d.meter}
	}
	if options.Remove != nil {
		options.Remove = metered{options.Remove, d.meter}
	}
	selection, err := e.mainContent.Select(d.root, options, d.meter.Use)
	if err != nil {
		return err
	}
	content := writer.Content{Roots: selection.Roots, Omit: selection.Omit}
	if r.text {
		c.Text, err = writer.Text(content, d.meter)
		if err != nil {
			return err
		}
	}
	if r.markdown {
		c.Markdown, err = writer.Markdown(content, d.markdownLinks, d.meter)
	}
	return err
}
