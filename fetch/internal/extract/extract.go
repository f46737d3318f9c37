// Package extract takes from an HTML page what the [extract] settings ask for: text,
// Markdown, fields, items, facts, and the links inside a selector.
//
// It parses a page into a tree at most once. Charsets, the base URL and robots
// directives are settled by package page, its only caller.
package extract

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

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
	plan      plan
	rules     []rule
	facts     []settings.Fact
	wholePage bool
	markdown  *converter.Converter
	// A tree takes ten times the memory of its page, so no more are built at a time than
	// there are cores to work on them.
	turns chan struct{}
}

// New returns nil if the settings extract nothing.
func New(cfg settings.Extract) (*Extractor, error) {
	top, err := plan{}.with("extract", settings.Rule{
		Text: &cfg.Text, Markdown: &cfg.Markdown, Follow: cfg.Follow, Fields: cfg.Fields, Items: cfg.Items,
	})
	if err != nil {
		return nil, err
	}
	if !top.hasContent() && top.follow == nil && len(cfg.Facts) == 0 && len(cfg.Rules) == 0 {
		return nil, nil
	}
	e := &Extractor{
		plan: top, facts: cfg.Facts, wholePage: cfg.WholePage,
		markdown: newConverter(), turns: make(chan struct{}, runtime.GOMAXPROCS(0)),
	}
	for i, r := range cfg.Rules {
		key := fmt.Sprintf("extract.rule[%d]", i+1)
		match, err := regexp.Compile(r.Match)
		if err != nil {
			return nil, fmt.Errorf("%s.match: %w", key, err)
		}
		p, err := top.with(key, r)
		if err != nil {
			return nil, err
		}
		e.rules = append(e.rules, rule{match, p})
	}
	return e, nil
}

var selfClosed = regexp.MustCompile(`<(a|div|iframe|script|span|style|textarea|title)((?:\s[^<>]*)?)/>`)

// Extract fails on a page that the HTML parser refuses, or that gives too much.
func (e *Extractor) Extract(page Page) (Result, error) {
	p := e.planFor(page.URL)
	hasContent := p.hasContent() || len(e.facts) > 0
	if !hasContent && p.follow == nil {
		return Result{}, nil
	}
	e.turns <- struct{}{}
	defer func() { <-e.turns }()

	source := page.HTML
	if !utf8.Valid(source) {
		source = bytes.ToValidUTF8(source, []byte("\uFFFD"))
	}
	if page.XML {
		source = selfClosed.ReplaceAll(source, []byte("<$1$2></$1>"))
	}
	root, err := html.ParseWithOptions(bytes.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil {
		return Result{}, fmt.Errorf("the page cannot be parsed for extraction: %w", err)
	}
	for _, n := range cascadia.QueryAll(root, inertTemplates) {
		detach(n)
	}
	d := &document{Page: page, root: root, room: maxTaken}
	var result Result
	if p.follow != nil {
		result.Narrowed, result.Follow = true, linksWithin(root, p.follow)
	}
	if hasContent {
		if result.Content, err = e.content(d, p); err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

// content reads fields and facts first, since text and Markdown take the tree apart.
func (e *Extractor) content(d *document, p *plan) (*model.Content, error) {
	c := &model.Content{Fields: d.fields(d.root, p.fields)}
	var err error
	if c.Items, err = d.items(p); err != nil {
		return nil, err
	}
	for _, fact := range e.facts {
		d.fact(fact, c)
	}
	if p.text || p.markdown {
		body := d.readable(e.wholePage)
		if p.text {
			c.Text = plainText(body)
		}
		if p.markdown {
			if c.Markdown, err = d.markdown(e.markdown, body); err != nil {
				return nil, err
			}
		}
	}
	if d.room < 0 {
		return nil, errTooMuch
	}
	return c, nil
}

// maxTaken bounds the bytes of one page's fields and links. Nested matches repeat
// their text, and each link repeats the base, so the page's size does not bound them.
const maxTaken = 64 << 20

var errTooMuch = errors.New("the page's fields and links come to more than 64 MB")

// document is a page while it is worked on.
type document struct {
	Page
	root *html.Node
	room int // what is left of maxTaken
}

// resolve returns the http or https URL that href leads to, without its fragment.
func (d *document) resolve(href string) (string, bool) {
	if d.room < 0 {
		return "", false
	}
	url, ok := d.Base.Resolve(nil, []byte(href))
	d.room -= len(url)
	return string(url), ok
}

// absolute is resolve that keeps the fragment, and any other address as it is.
func (d *document) absolute(href string) (string, bool) {
	href = strings.TrimSpace(href)
	url, ok := d.resolve(href)
	if !ok {
		return href, false
	}
	if _, fragment, _ := strings.Cut(href, "#"); fragment != "" {
		url += "#" + fragment
	}
	return url, true
}
