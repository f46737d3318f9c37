package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/internal/textfile"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxBaseline is the size in bytes of the largest baseline file.
const maxBaseline = 1 << 30

// findingID is what two reports must agree on for a finding to be the same.
type findingID struct {
	Kind string `json:"finding"`
	URL  string `json:"url"`
}

// Baseline is the findings of an earlier report. It serves one report. A nil Baseline has none.
type Baseline struct {
	site    string
	entries map[findingID]*baselineEntry
	// unsettled has the URL of each entry, without its fragment. The value says that a page
	// still links to that URL, and that this crawl cannot tell whether the link works.
	unsettled map[string]bool
}

type baselineEntry struct {
	wasFault bool
	remains  bool     // this report has it too
	pages    []string // the URLs of the pages that linked to it
}

// ReadBaseline reads a report in JSON.
func ReadBaseline(path string) (*Baseline, error) {
	text, err := textfile.Read(path, maxBaseline)
	if err != nil {
		return nil, err
	}
	var file struct {
		Site     string `json:"site"`
		Findings *[]struct {
			findingID
			Fault *bool `json:"fault"`
			Pages []struct {
				URL string `json:"url"`
			} `json:"pages"`
		} `json:"findings"`
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, fmt.Errorf("%s is no report in JSON (%w)", path, err)
	}
	if file.Findings == nil {
		return nil, fmt.Errorf(`%s has no list "findings"`, path)
	}
	b := &Baseline{site: file.Site, entries: map[findingID]*baselineEntry{}, unsettled: map[string]bool{}}
	for i, f := range *file.Findings {
		if f.Kind == "" || f.URL == "" {
			return nil, fmt.Errorf(`entry %d of %s lacks "finding" or "url"`, i+1, path)
		}
		entry := &baselineEntry{wasFault: f.Fault == nil || *f.Fault} // a list that was written by hand has only faults
		for _, page := range f.Pages {
			entry.pages = append(entry.pages, page.URL)
		}
		b.entries[f.findingID] = entry
		b.unsettled[urls.WithoutRoute(f.URL)] = false
	}
	return b, nil
}

func (b *Baseline) has(k Kind, url string) bool {
	return b != nil && b.entries[findingID{k.String(), url}] != nil
}

// keep notes a finding of this report.
func (b *Baseline) keep(k Kind, url string) {
	if b.has(k, url) {
		b.entries[findingID{k.String(), url}].remains = true
	}
	if k == notChecked {
		b.doubt(url)
	}
}

// doubt notes a linked URL that was not checked, so that its earlier faults do not seem mended.
func (b *Baseline) doubt(url string) {
	if b == nil {
		return
	}
	url = urls.WithoutRoute(url)
	if _, listed := b.unsettled[url]; listed {
		b.unsettled[url] = true
	}
}

// wasLookedFor reports whether a crawl has been where it would find the fault again.
func (e *baselineEntry) wasLookedFor(id findingID, visited func(url string) bool) bool {
	if (id.Kind == broken.String() || id.Kind == redirectLoop.String()) && visited(id.URL) {
		return true
	}
	return len(e.pages) > 0 && !slices.ContainsFunc(e.pages, func(page string) bool { return !visited(page) })
}

// mended returns the earlier faults that this report has looked for and not found. visited is
// nil after a crawl of the whole site, for which a page that was not visited is gone.
func (b *Baseline) mended(ignores, visited func(url string) bool) (ids []findingID) {
	for id, entry := range b.entries {
		inDoubt := b.unsettled[urls.WithoutRoute(id.URL)] && id.Kind != mixedContent.String() // that kind needs no request
		if entry.wasFault && !entry.remains && !inDoubt && !ignores(id.URL) && (visited == nil || entry.wasLookedFor(id, visited)) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(x, y findingID) int { return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.URL, y.URL)) })
	return ids
}
