package export

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// pageID names a page: two tasks may have one URL.
type pageID struct{ url, task string }

func idOf(v *outputs.Visit) pageID { return pageID{v.URL, v.Task} }

// pageKey stands for a pageID in large sets. The hash is cryptographic, so that no site
// can choose a URL that is taken for another.
type pageKey [12]byte

func (id pageID) key() pageKey {
	sum := sha256.Sum256([]byte(id.url + "\x00" + id.task))
	return pageKey(sum[:])
}

// candidate is one of the pages that have the same text.
type candidate struct {
	URL, Task, Canonical string
	Response             outputs.Place
}

// duplicateFinder chooses one page for each distinct text.
type duplicateFinder struct {
	crawl *outputs.Crawl
	// parser reads from the WARC files what the visits lack: text, and canonical URLs.
	parser *outputs.Parser
	// duplicates has each page that is left out, with the URL of the page that is kept for it.
	duplicates map[pageKey]string
}

// findDuplicates fills e.duplicates.
func (e *exporter) findDuplicates() error {
	hasText := e.reparses && extractsText(e.settings.Extract) || !e.reparses && (e.crawl.Has.Text || e.crawl.Has.Markdown)
	if !hasText && !e.crawl.HasWARC() {
		return errors.New(`--unique compares the pages' text, but the crawl kept none, and no WARC file; crawl with extract.text = true, or "warc" in output.formats`)
	}
	cfg := e.settings
	cfg.Extract = settings.Default().Extract
	cfg.Extract.Text, cfg.Extract.Facts = !hasText, []settings.Fact{settings.FactCanonical}
	parser, err := outputs.NewParser(cfg)
	if err != nil {
		return err
	}
	defer parser.Close()
	finder := duplicateFinder{e.crawl, parser, map[pageKey]string{}}
	byText := disksort.New("", outputs.SortMemory)
	defer byText.Close()
	err = e.each(e.selection(), nil, func(v *outputs.Visit) error {
		if !v.Answered() {
			return nil
		}
		if !hasText && isPage(v) {
			if err := finder.parse(v); err != nil {
				return err
			}
		}
		words := wordsOf(v)
		if words == "" {
			return nil
		}
		sum := sha256.Sum256([]byte(words))
		record, _ := json.Marshal(candidate{v.URL, v.Task, v.Canonical, v.Response}) // strings and numbers cannot fail
		return byText.Add(append(sum[:], record...))
	})
	if err == nil {
		err = finder.chooseAll(byText, e.ctx.Err)
	}
	e.duplicates = finder.duplicates
	return err
}

func extractsText(e settings.Extract) bool {
	return e.Text || e.Markdown || slices.ContainsFunc(e.Rules, func(r settings.Rule) bool {
		return r.Text != nil && *r.Text || r.Markdown != nil && *r.Markdown
	})
}

// wordsOf returns what two pages must share to be duplicates. The addresses in Markdown
// are left out, since relative ones differ between copies of a page.
func wordsOf(v *outputs.Visit) string {
	text := v.Text
	if text == "" {
		text = replaceDestinations(v.Markdown, func(string) (string, bool) { return "", true })
	}
	return strings.Join(strings.Fields(text), " ")
}

// parse gives v the content that f.parser finds, if its response is archived.
func (f *duplicateFinder) parse(v *outputs.Visit) error {
	if !f.crawl.Archived(v) {
		return nil
	}
	result, err := f.crawl.Parse(f.parser, v)
	if errors.Is(err, outputs.ErrTorn) {
		return nil
	} else if err != nil {
		return err
	}
	return v.SetParsed(result)
}

func (f *duplicateFinder) chooseAll(byText *disksort.Sorter, interrupted func() error) error {
	var sum []byte
	var group []candidate
	err := byText.Each(func(record []byte) error {
		if !bytes.Equal(record[:sha256.Size], sum) {
			if err := cmp.Or(interrupted(), f.choose(group)); err != nil {
				return err
			}
			sum, group = append(sum[:0], record[:sha256.Size]...), nil
		}
		group = append(group, candidate{})
		return json.Unmarshal(record[sha256.Size:], &group[len(group)-1])
	})
	if err != nil {
		return err
	}
	return f.choose(group)
}

// choose keeps the page that most of the group call canonical, and else the one with the shortest URL.
func (f *duplicateFinder) choose(group []candidate) error {
	if len(group) < 2 {
		return nil
	}
	votes := map[string]int{}
	for _, c := range group {
		v := outputs.Visit{Outcome: model.Outcome{URL: c.URL}, Response: c.Response}
		v.Canonical = c.Canonical
		if v.Canonical == "" {
			if err := f.parse(&v); err != nil {
				return err
			}
		}
		canonical, _, _ := strings.Cut(v.Canonical, "#")
		votes[canonical]++
	}
	best := slices.MinFunc(group, func(a, b candidate) int {
		return cmp.Or(votes[b.URL]-votes[a.URL], len(a.URL)-len(b.URL), cmp.Compare(a.URL, b.URL), cmp.Compare(a.Task, b.Task))
	})
	for _, c := range group {
		if c != best {
			f.duplicates[pageID{c.URL, c.Task}.key()] = best.URL
		}
	}
	return nil
}
