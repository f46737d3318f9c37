// Package wacz packs the WARC files of a crawl into one WACZ 1.1.1 file.
//
// The WARC files go in unchanged. The index is made anew from their records, so that it suits
// replay also for files that are open, or that an older release wrote. Start with [Write].
package wacz

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/version"
)

// Page is an entry in the list that a replay tool shows and searches.
type Page struct {
	URL   string    `json:"url"`
	Time  time.Time `json:"ts"`
	Title string    `json:"title,omitempty"`
	Text  string    `json:"text,omitempty"`
	Seed  bool      `json:"seed,omitempty"`
}

// Orphans are the revisits that were left out of the index, because no WARC file has their originals.
type Orphans struct {
	Count    int
	FirstURL string
}

// Write streams the WACZ file to w. checks are the places of the answers to links that were only checked,
// and eachPage yields the pages.
func Write(ctx context.Context, w io.Writer, listing *outputs.Listing, checks map[outputs.Place]bool, eachPage func(visit func(Page) error) error) (Orphans, error) {
	catalog, lengths, err := captures.Load(ctx, listing)
	if err != nil {
		return Orphans{}, err
	}
	defer catalog.Close()
	p := &packer{zip: zip.NewWriter(w), created: time.Now().UTC().Truncate(time.Second)}
	for _, name := range slices.Sorted(maps.Keys(lengths)) {
		if err := p.addWARC(ctx, listing.Named(name), lengths[name]); err != nil {
			return Orphans{}, err
		}
	}
	x := newIndex(catalog, newCopies(p, catalog, lengths))
	defer x.lines.Close()
	err = catalog.Each(ctx, func(history []captures.Capture) error {
		// The start of a checked link's body must not replay as the whole.
		return x.addHistory(slices.DeleteFunc(history, func(c captures.Capture) bool { return checks[c.Place] && c.Cut != "" && !c.IsRedirect() }))
	})
	if err != nil {
		return Orphans{}, err
	}
	if err := x.writeTo(p.begin("indexes/index.cdxj")); err != nil {
		return Orphans{}, err
	}
	var t title
	if err := writePages(p.begin("pages/pages.jsonl"), eachPage, &t); err != nil {
		return Orphans{}, err
	}
	return x.orphans, p.finish(t.String())
}

// packer writes the entries of the ZIP file, one after the other.
type packer struct {
	zip     *zip.Writer
	created time.Time
	entries []*entry
}

// entry is a file in the ZIP file. It takes writes until the next one begins.
type entry struct {
	path string
	out  io.Writer
	err  error // of beginning it
	sum  hash.Hash
	size int64
}

// begin starts an entry. It is stored, not deflated, because replay tools read parts of it by offset.
func (p *packer) begin(name string) *entry {
	e := &entry{path: name, sum: sha256.New()}
	header := &zip.FileHeader{Name: name, Method: zip.Store, Modified: p.created}
	header.SetMode(0o644)
	e.out, e.err = p.zip.CreateHeader(header)
	p.entries = append(p.entries, e)
	return e
}

func (e *entry) Write(b []byte) (int, error) {
	if e.err != nil {
		return 0, e.err
	}
	e.sum.Write(b)
	e.size += int64(len(b))
	return e.out.Write(b)
}

func (e *entry) digest() string { return fmt.Sprintf("sha256:%x", e.sum.Sum(nil)) }

// addWARC copies the first length bytes of a file, which leaves out an open file's torn tail.
func (p *packer) addWARC(ctx context.Context, f *outputs.File, length int64) error {
	if length == 0 {
		return nil
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	e := p.begin("archive/" + f.Name)
	for source := content.Reader(); e.size < length; {
		if _, err := io.CopyN(e, source, min(length-e.size, 16<<20)); cmp.Or(err, ctx.Err()) != nil {
			return fmt.Errorf("copying %s: %w", f.Path, cmp.Or(err, ctx.Err()))
		}
	}
	return f.CheckSHA256(e.sum)
}

func writePages(w io.Writer, eachPage func(visit func(Page) error) error, t *title) error {
	if _, err := io.WriteString(w, `{"format":"json-pages-1.0","id":"pages","title":"All Pages","hasText":true}`+"\n"); err != nil {
		return err
	}
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	return eachPage(func(page Page) error {
		t.add(page)
		page.Time = page.Time.UTC().Truncate(time.Millisecond) // as in the index
		id := sha256.Sum256(fmt.Append(nil, page.URL, page.Time))
		return lines.Encode(struct {
			ID string `json:"id"`
			Page
		}{fmt.Sprintf("%x", id[:12]), page})
	})
}

// finish writes datapackage.json, which lists the other entries, and that file's own digest.
func (p *packer) finish(title string) error {
	type resource struct {
		Name  string `json:"name"`
		Path  string `json:"path"`
		Hash  string `json:"hash"`
		Bytes int64  `json:"bytes"`
	}
	type metadata struct {
		Title string `json:"title,omitempty"`
	}
	description := struct {
		Profile   string     `json:"profile"`
		Version   string     `json:"wacz_version"`
		Title     string     `json:"title,omitempty"`
		Metadata  metadata   `json:"metadata,omitzero"` // ReplayWeb.page reads the title only here
		Created   time.Time  `json:"created"`
		Software  string     `json:"software"`
		Resources []resource `json:"resources"`
	}{Profile: "data-package", Version: "1.1.1", Title: title, Metadata: metadata{title}, Created: p.created, Software: "troupe/" + version.Number}
	for _, e := range p.entries {
		description.Resources = append(description.Resources, resource{strings.ToLower(path.Base(e.path)), e.path, e.digest(), e.size})
	}
	e := p.begin("datapackage.json")
	if err := json.NewEncoder(e).Encode(description); err != nil {
		return err
	}
	_, err := fmt.Fprintf(p.begin("datapackage-digest.json"), `{"path":%q,"hash":%q}`+"\n", e.path, e.digest())
	return cmp.Or(err, p.zip.Close())
}
