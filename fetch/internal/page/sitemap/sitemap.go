// Package sitemap reads the addresses in a sitemap: an XML urlset or index, an RSS
// or Atom feed, a text list, or the gzip of one.
//
// It tells the form from the bytes alone, and streams them. It resolves an address only
// where an xml:base applies to it.
package sitemap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// The limits of the sitemaps.org protocol.
const (
	MaxSize    = 52_428_800
	MaxEntries = 50_000
)

// maxToken bounds one line, tag or text, which is buffered whole: a few kilobytes of gzip
// could otherwise take gigabytes.
const maxToken = 2 << 20

// maxBase bounds an xml:base, which is copied for every entry under it.
const maxBase = 8 << 10

var (
	// ErrOther means that the document is no sitemap. Nothing was reported.
	ErrOther = errors.New("not a sitemap, a feed or a list of URLs")
	// ErrLimit means that the sitemap goes on past MaxSize or MaxEntries.
	ErrLimit = errors.New("sitemap is over the protocol's limits")

	errToken = errors.New("a line, tag or text is over 2 MB")
	errBase  = errors.New("an xml:base is over 8 KB")
)

// A Source is a fetched document.
type Source struct {
	URL  string
	Body []byte
	// Charset is the label from the Content-Type. It overrules an XML declaration, but
	// not a byte order mark, and says nothing of what a gzip file contains.
	Charset string
}

// Read calls found with each address, as a page or as a further sitemap. The
// address is valid only during the call. The addresses before an error are valid.
func Read(source Source, found func(address []byte, kind model.Kind)) error {
	var in io.Reader = bytes.NewReader(source.Body)
	if bytes.HasPrefix(source.Body, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrOther, err)
		}
		in, source.Charset = unzipped, ""
	}
	r := reader{url: source.URL, found: found, limiter: limiter{in: in}}
	var decoder transform.Transformer = transform.Nop
	r.decoded = bytes.HasPrefix(source.Body, []byte("\uFEFF"))
	if e, err := htmlindex.Get(source.Charset); err == nil {
		decoder, r.decoded = e.NewDecoder(), true
	}
	r.in = bufio.NewReader(transform.NewReader(&r.limiter, unicode.BOMOverride(decoder)))
	err := r.read()
	if err == nil || errors.Is(err, ErrOther) || errors.Is(err, ErrLimit) {
		return err
	}
	return fmt.Errorf("sitemap is damaged after %d entries: %w", r.entries, err)
}

type reader struct {
	limiter limiter
	in      *bufio.Reader
	found   func([]byte, model.Kind)
	entries int
	url     string
	decoded bool      // in is UTF-8, whatever an XML declaration says
	base    urls.Base // reused for each address under an xml:base
}

func (r *reader) read() error {
	for {
		next, err := r.in.Peek(1)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case next[0] == '<':
			return r.xml()
		case next[0] > ' ':
			return r.lines()
		}
		_, _ = r.in.Discard(1) // it was just peeked
	}
}

func (r *reader) add(address []byte, kind model.Kind) error {
	if r.entries == MaxEntries {
		return ErrLimit
	}
	r.entries++
	r.found(address, kind)
	return nil
}

// lines reads a text sitemap: one whose first line, comments aside, is a URL.
func (r *reader) lines() error {
	for {
		r.limiter.token = 0
		line, err := r.in.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			if r.entries == 0 {
				return fmt.Errorf("%w: %w", ErrOther, err)
			}
			return err
		}
		for part := range bytes.SplitSeq(line, []byte("\r")) {
			switch part = bytes.TrimSpace(part); {
			case isURL(part):
				if err := r.add(part, model.KindPage); err != nil {
					return err
				}
			case r.entries == 0 && len(part) > 0 && part[0] != '#':
				return ErrOther
			}
		}
		if err != nil {
			return nil
		}
	}
}

func isURL(b []byte) bool {
	scheme, _, ok := bytes.Cut(b, []byte("://"))
	return ok && (bytes.EqualFold(scheme, []byte("http")) || bytes.EqualFold(scheme, []byte("https")))
}

// A limiter enforces MaxSize and maxToken on the unzipped bytes.
type limiter struct {
	in           io.Reader
	total, token int
}

func (m *limiter) Read(p []byte) (int, error) {
	if m.token > maxToken {
		return 0, errToken
	}
	n, err := m.in.Read(p)
	if n > MaxSize-m.total {
		n, err = MaxSize-m.total, ErrLimit
	}
	m.total += n
	m.token += n
	if errors.Is(err, gzip.ErrHeader) { // stray bytes after a whole stream
		err = io.EOF
	}
	return n, err
}
