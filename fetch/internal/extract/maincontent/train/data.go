package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/publicsuffix"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// A dataSet is the name of a folder of labelled pages.
type dataSet string

const (
	articles dataSet = "articles"
	mixed    dataSet = "mixed"
)

// label is what a data set says about a page.
type label struct {
	Kind, Text, Author, Published string
}

// An example is a labelled page.
type example struct {
	label
	set        dataSet
	id, site   string
	doc        *html.Node
	outline    outline.Outline
	page       score.Page
	texts      []string // of each block
	blockWords [][]string
	labelWords []string
	targets    []float32 // the share of each block's words that are in the label's text
	weights    []float32 // how much each block counts in training
}

// readExamples reads every step-th page of both sets.
func readExamples(folder string, step int) ([]*example, error) {
	var examples []*example
	for _, set := range []dataSet{articles, mixed} {
		text, err := readGzip(filepath.Join(folder, string(set), "truth.json.gz"))
		if err != nil {
			return nil, err
		}
		var labels map[string]label
		if err := json.Unmarshal(text, &labels); err != nil {
			return nil, fmt.Errorf("the labels of %s: %w", set, err)
		}
		for ids := range slices.Chunk(slices.Sorted(maps.Keys(labels)), step) {
			id := ids[0]
			source, err := readGzip(filepath.Join(folder, string(set), "html", id+".html.gz"))
			if err != nil {
				return nil, err
			}
			e := &example{label: labels[id], set: set, id: id}
			if err := e.read(source); err != nil {
				return nil, fmt.Errorf("%s/%s: %w", set, id, err)
			}
			examples = append(examples, e)
		}
	}
	return examples, nil
}

func readGzip(path string) ([]byte, error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return io.ReadAll(r)
}

func (e *example) read(source []byte) (err error) {
	if !utf8.Valid(source) {
		source = bytes.ToValidUTF8(source, []byte("\uFFFD"))
	}
	source = bytes.TrimPrefix(source, []byte("\uFEFF"))
	e.doc, err = html.ParseWithOptions(bytes.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil {
		return err
	}
	maincontent.PlaceStreamed(e.doc)
	e.site = siteOf(e.doc, e.id)
	if body := outline.Body(e.doc); body != nil {
		if err := maincontent.ReadOutline(&e.outline, body, outline.Options{}, unlimited); err != nil {
			return err
		}
	}
	e.texts = blockTexts(&e.outline)
	for _, text := range e.texts {
		e.blockWords = append(e.blockWords, e.wordsOf(text))
	}
	e.labelWords = e.wordsOf(e.Text)
	e.align()
	if len(e.texts) > 0 {
		e.page.Measure(&e.outline)
		e.forgetTail()
	}
	return nil
}

// blockTexts joins each block's text nodes, with a space where white space or a br parts them.
func blockTexts(o *outline.Outline) []string {
	texts := make([][]byte, len(o.Blocks))
	for _, t := range o.Texts {
		n := t.Node
		for n.PrevSibling == nil && n.Parent != nil {
			n = n.Parent
		}
		if before := n.PrevSibling; before != nil && (before.DataAtom == atom.Br || before.Type == html.TextNode && len(bytes.TrimSpace([]byte(before.Data))) == 0) {
			texts[t.Block] = append(texts[t.Block], ' ')
		}
		texts[t.Block] = append(texts[t.Block], t.Node.Data...)
	}
	joined := make([]string, len(texts))
	for i := range texts {
		joined[i] = string(texts[i])
	}
	return joined
}

var ownAddress = cascadia.MustCompile(`link[rel=canonical], meta[property="og:url"]`)

// siteOf returns the registered domain of a page's own address, or else the one that the page links
// to most. The data sets do not give the addresses.
func siteOf(doc *html.Node, fallback string) string {
	votes := map[string]int{}
	for n := range doc.Descendants() {
		if n.DataAtom != atom.A && n.DataAtom != atom.Link && n.DataAtom != atom.Meta {
			continue
		}
		vote, address := 1, outline.Attribute(n, "href")
		if n.DataAtom != atom.A && ownAddress.Match(n) {
			vote, address = 1<<20, address+outline.Attribute(n, "content")
		}
		if u, err := url.Parse(address); err == nil {
			if site, err := publicsuffix.EffectiveTLDPlusOne(u.Hostname()); err == nil {
				votes[site] += vote
			}
		}
	}
	best := fallback
	for _, site := range slices.Sorted(maps.Keys(votes)) {
		if votes[site] > votes[best] {
			best = site
		}
	}
	return best
}
