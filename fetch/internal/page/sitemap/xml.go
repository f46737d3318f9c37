package sitemap

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/troupe-crawler/troupe/internal/model"
)

// A format names the element that repeats, and its child that holds the address.
// Namespaces are often wrong, so only prefixes are compared: a child counts if it has
// its entry's prefix, which keeps image:loc and atom:link out.
type format struct {
	entry, address string
	kind           model.Kind
}

func formatOf(root string) (format, bool) {
	switch strings.ToLower(root) {
	case "urlset":
		return format{"url", "loc", model.KindPage}, true
	case "sitemapindex":
		return format{"sitemap", "loc", model.KindSitemap}, true
	case "rss", "rdf":
		return format{"item", "link", model.KindPage}, true
	case "feed":
		return format{"entry", "link", model.KindPage}, true
	}
	return format{}, false
}

func (r *reader) xml() error {
	d := xml.NewDecoder(r.in)
	d.Strict = false // a bare "&" in an address is common
	d.Entity = xml.HTMLEntity
	d.CharsetReader = func(label string, in io.Reader) (io.Reader, error) {
		// A declaration of UTF-16 that could be read has been turned into UTF-8.
		if r.decoded || strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return in, nil
		}
		return charset.NewReaderLabel(label, in)
	}
	for {
		token, err := r.token(d)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrOther, err)
		}
		if root, ok := token.(xml.StartElement); ok {
			f, ok := formatOf(root.Name.Local)
			if !ok {
				return ErrOther
			}
			return r.root(d, root, f)
		}
	}
}

// token uses RawToken, which keeps no stack that nesting could grow.
func (r *reader) token(d *xml.Decoder) (xml.Token, error) {
	r.limiter.token = 0
	token, err := d.RawToken()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return token, err
}

func (r *reader) root(d *xml.Decoder, root xml.StartElement, f format) error {
	b := bases{root: baseOf(root)}
	for {
		token, err := r.token(d)
		if err != nil {
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			if t.Name.Local == "channel" {
				b.channel = baseOf(t)
			}
			if strings.EqualFold(t.Name.Local, f.entry) {
				b.entry = baseOf(t)
				if err := r.entry(d, t.Name, f, b); err != nil {
					return err
				}
			}
		case xml.EndElement:
			if t.Name.Local == "channel" { // in RSS 1.0, the items follow it
				b.channel = ""
			}
			if t.Name == root.Name {
				return nil
			}
		}
	}
}

// entry reports one entry's address as soon as it is whole. An entry that has none
// may have a URL as its guid or as its own text.
func (r *reader) entry(d *xml.Decoder, name xml.Name, f format, b bases) error {
	var (
		depth             int
		address, fallback []byte
		into              = &fallback // takes the text that is being read, if not nil
		done              bool
	)
	for {
		token, err := r.token(d)
		if err != nil {
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			depth++
			into = nil
			switch {
			case t.Name == name: // the last entry was never closed
				depth, address, fallback, done = 0, nil, nil, false
				b.entry, b.link = baseOf(t), ""
			case depth > 1 || done || t.Name.Space != name.Space:
			case strings.EqualFold(t.Name.Local, f.address):
				if rel := attribute(t, "rel"); rel == "" || rel == "alternate" {
					address, into = []byte(attribute(t, "href")), &address
					b.link = baseOf(t)
				}
			case t.Name.Local == "guid":
				fallback, into = nil, &fallback
			}
		case xml.CharData:
			if into != nil && len(*into) < maxToken {
				*into = append(*into, t...)
			}
		case xml.EndElement:
			depth--
			into = nil
			if fallback = bytes.TrimSpace(fallback); t.Name == name && isURL(fallback) {
				address = fallback
			}
			if address = bytes.TrimSpace(address); len(address) > 0 && !done {
				done = true
				err = r.addUnder(b, address, f.kind)
			}
			if err != nil || t.Name == name {
				return err
			}
		}
	}
}

// bases are the xml:base attributes around an address, from the outside in. Each is
// relative to the one before it.
type bases struct{ root, channel, entry, link string }

func baseOf(e xml.StartElement) string {
	for _, a := range e.Attr {
		if a.Name == (xml.Name{Space: "xml", Local: "base"}) {
			return a.Value
		}
	}
	return ""
}

// addUnder reports an address, resolved against its bases if it has any.
func (r *reader) addUnder(b bases, address []byte, kind model.Kind) error {
	if b == (bases{}) {
		return r.add(address, kind)
	}
	r.base.Reset(r.url, nil)
	for _, base := range [...]string{b.root, b.channel, b.entry, b.link} {
		if len(base) > maxBase {
			return errBase
		}
		if base != "" {
			r.base.Rebase([]byte(base))
		}
	}
	if url, ok := r.base.Resolve(nil, address); ok {
		return r.add(url, kind)
	}
	return nil
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
