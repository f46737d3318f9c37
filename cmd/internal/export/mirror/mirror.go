// Package mirror writes a copy of an archived site that a browser opens from disk.
//
// It first chooses a capture and a file name for each URL, and then writes the files, with the
// links in pages and style sheets pointed at them. Start with [Write].
package mirror

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxRewritten is the size of the largest page or style sheet that is held in memory to change its links.
const maxRewritten = 128 << 20

// Options say what [Write] writes.
type Options struct {
	Crawl      *outputs.Crawl
	Parser     *outputs.Parser
	Out        string   // a folder
	DropParams []string // crawl.drop_params, which the links in pages still have
	Warn       func(string)
	// Checks are the places of the answers to links that were only checked. Those links stay on the live site.
	Checks map[outputs.Place]bool
}

// Write writes the mirror.
func Write(ctx context.Context, o Options) (err error) {
	catalog, _, err := captures.Load(ctx, o.Crawl.Listing())
	if err != nil {
		return err
	}
	defer catalog.Close()
	s := &site{catalog: catalog, files: map[string]*file{}, redirects: map[string]redirect{}, filter: urls.NewParamFilter(o.DropParams)}
	if err := s.choose(ctx, o); err != nil {
		return err
	}
	files := s.giveNames()
	if len(files) == 0 {
		s.leftOut.report(o.Warn)
		return errors.New("the WARC files hold no page or file that was fetched whole; `troupe report` says what failed")
	}
	if err := os.MkdirAll(o.Out, 0o777); err != nil {
		return err
	}
	// Through an os.Root, not even a link in the folder leads out of it.
	root, err := os.OpenRoot(o.Out)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, root.Close()) }()
	w := &writer{site: s, root: root}
	for s.unwritten = slices.Clone(files); len(s.unwritten) > 0; s.unwritten = s.unwritten[1:] {
		if err := cmp.Or(ctx.Err(), w.write(s.unwritten[0])); err != nil {
			return err
		}
	}
	s.leftOut.report(o.Warn)
	return w.writeStartPage(files, o.Warn)
}

// writer writes the files of a site.
type writer struct {
	site *site
	root *os.Root
	body bytes.Buffer
}

func (w *writer) write(f *file) error {
	f.written = true
	var bodyErr error
	err := w.create(f.name, func(out io.Writer) (err error) {
		if !captures.IsHTML(f.mediaType) && f.mediaType != cssType && f.mediaType != svgType {
			bodyErr, err = w.site.catalog.CopyBody(out, f.place, f.codings)
			return err
		}
		w.body.Reset()
		bodyErr, err = w.site.catalog.CopyBody(boundedWriter{&w.body}, f.place, f.codings)
		switch {
		case errors.Is(err, errTooLarge):
			w.site.leftOut.add(tooLarge, f.url)
			bodyErr, err = w.site.catalog.CopyBody(out, f.place, f.codings)
		case err != nil:
		case f.mediaType == cssType:
			_, err = io.WriteString(out, rewriteStyleSheet(w.site, f, w.body.Bytes()))
		case f.mediaType == svgType:
			_, err = io.WriteString(out, rewriteSVG(w.site, f, w.body.Bytes()))
		case f.isScript && !looksLikePage(w.body.Bytes()): // a missing script may redirect to a real page
			_, err = w.body.WriteTo(out)
		default:
			_, err = io.WriteString(out, rewritePage(w.site, f, w.body.Bytes()))
		}
		return err
	})
	if bodyErr != nil {
		w.site.leftOut.add(undecodable, f.url)
	}
	return err
}

// create replaces a file. It removes the earlier one first, since that may be a link to another file.
func (w *writer) create(name string, write func(io.Writer) error) error {
	fail := func(err error) error { return fmt.Errorf("writing under %s: %w", w.root.Name(), err) }
	if err := w.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return fail(err)
	}
	if err := w.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fail(err)
	}
	f, err := w.root.Create(name)
	if err != nil {
		return fail(err)
	}
	out := bufio.NewWriter(f)
	if err := cmp.Or(write(out), out.Flush(), f.Close()); err != nil {
		_ = w.root.Remove(name) // half a file would pass for a whole one
		return err
	}
	return nil
}

var errTooLarge = errors.New("the body is too large to rewrite")

type boundedWriter struct{ buffer *bytes.Buffer }

func (w boundedWriter) Write(p []byte) (int, error) {
	if w.buffer.Len()+len(p) > maxRewritten {
		return 0, errTooLarge
	}
	return w.buffer.Write(p)
}
