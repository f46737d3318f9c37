// Package extract takes from an HTML page what the [extract] settings ask for: text,
// Markdown, fields, items, facts, and the links inside a selector.
//
// Package parse builds a page's tree once, package maincontent chooses the part to keep, and
// package writer writes that part. Each of them stops when the page's share of the budget is
// used up. Charsets, the base URL and robots directives are settled by package page, the only
// caller. Start with [Extractor.Extract].
package extract

import (
	"context"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/parse"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/writer"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Page is a document to extract from.
type Page struct {
	URL    string
	HTML   []byte     // UTF-8
	XML    bool       // "/>" closes any element
	Base   *urls.Base // resolves its links
	Robots []string   // its directives, from headers and meta elements
}

// Result is what a page gave.
type Result struct {
	Content  *model.Content // nil if the settings ask for none from this URL
	Narrowed bool           // only the links in Follow are to be followed
	Follow   []string       // as the page spells them
}

// An Extractor is safe for concurrent use.
type Extractor struct {
	rules         rules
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
	if top := &rules.otherwise; !top.hasContent() && top.follow == nil && len(cfg.Facts) == 0 && len(cfg.Rules) == 0 {
		return nil, nil
	}
	return &Extractor{rules: rules, facts: cfg.Facts, markdownLinks: cfg.MarkdownLinks, budget: shared}, nil
}

// Extract waits for a share of the budget. It fails if ctx ends, or if the page needs more
// than a share; that error wraps [budget.ErrExceeded]. If the links to follow were chosen by
// then, the result still has them.
func (e *Extractor) Extract(ctx context.Context, page Page) (Result, error) {
	r := e.rules.forURL(page.URL)
	hasContent := r.hasContent() || len(e.facts) > 0
	if !hasContent && r.follow == nil {
		return Result{}, nil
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

	d := &document{Page: page, root: tree.Root, meter: meter}
	var result Result
	if r.follow != nil {
		hrefs := d.linksWithin(r.follow)
		if err := meter.Err(); err != nil {
			return Result{}, err
		}
		result.Narrowed, result.Follow = true, hrefs
	}
	if hasContent {
		result.Content, err = e.content(d, r)
	}
	return result, err
}

func (e *Extractor) content(d *document, r *rule) (*model.Content, error) {
	c := &model.Content{Fields: d.fields(d.root, r.fields)}
	var err error
	c.Items, err = d.items(r)
	if err != nil {
		return nil, err
	}
	for _, fact := range e.facts {
		d.fact(fact, c)
	}
	if r.text || r.markdown {
		if err := e.writeMainContent(d, r, c); err != nil {
			return nil, err
		}
	}
	if err := d.meter.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

func (e *Extractor) writeMainContent(d *document, r *rule, c *model.Content) error {
	selection, err := e.mainContent.Select(d.root, r.mainContent, d.meter.Use)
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
		var resolve writer.Resolver
		if e.markdownLinks {
			resolve = d.linkAddress
		}
		c.Markdown, err = writer.Markdown(content, resolve, d.meter)
	}
	return err
}
