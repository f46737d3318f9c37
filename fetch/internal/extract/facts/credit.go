package facts

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// A Credit says who wrote a page, and when. Either field is empty if the page does not say.
type Credit struct {
	Author    string // several are joined with commas
	Published string // as 2006-01-02, in the page's own time zone
}

// fill sets the fields that are still empty.
func (c *Credit) fill(from Credit) {
	c.Author, c.Published = cmp.Or(c.Author, from.Author), cmp.Or(c.Published, from.Published)
}

// Credits reads a page's author and date from the first source that has them: the JSON-LD of an
// article or a post, meta elements, the markup near the headline, and the JSON-LD of the page as such.
// It reports the memory that it needs to spend, and stops at spend's first error.
func Credits(doc *html.Node, spend func(bytes int) error) (Credit, error) {
	things, err := thingsIn(JSONLD(doc), spend)
	if err != nil {
		return Credit{}, err
	}
	c := creditOf(things, (*thing).isWork)
	meta := metaElements(doc)
	c.fill(meta.ofWork())
	if body := outline.Body(doc); body != nil && (c.Author == "" || c.Published == "") {
		var o outline.Outline
		if err := o.Read(body, outline.Options{}, spend); err != nil {
			return Credit{}, err
		}
		c.fill(creditInMarkup(&o))
	}
	c.fill(creditOf(things, (*thing).isPage))
	c.fill(meta.ofSite())
	return c, nil
}

// metas holds the contents of meta elements, by their name in lower case.
type metas map[string][]string

func metaElements(doc *html.Node) metas {
	m := metas{}
	for n := range doc.Descendants() {
		if n.DataAtom == atom.Meta {
			name := cmp.Or(outline.Attribute(n, "property"), outline.Attribute(n, "name"), outline.Attribute(n, "itemprop"))
			name = strings.ToLower(name)
			m[name] = append(m[name], outline.Attribute(n, "content"))
		}
	}
	return m
}

func (m metas) first(name string) string {
	if len(m[name]) == 0 {
		return ""
	}
	return m[name][0]
}

// namesSite reports whether an author is only the site's own name, which many sites put on every page.
func (m metas) namesSite(author string) bool {
	return strings.EqualFold(author, strings.TrimSpace(m.first("og:site_name")))
}

func (m metas) ofWork() (c Credit) {
	for _, name := range []string{"citation_author", "author", "article:author", "parsely-author", "sailthru.author", "dc.creator", "dcterms.creator", "byl"} {
		if author := joinNames(m[name]); !m.namesSite(author) {
			c.fill(Credit{Author: author})
		}
	}
	if strings.EqualFold(m.first("twitter:label1"), "Written by") {
		c.fill(Credit{Author: cleanName(m.first("twitter:data1"))})
	}
	for _, name := range []string{
		"article:published_time", "og:article:published_time", "og:published_time", "datepublished", "citation_publication_date",
		"citation_date", "parsely-pub-date", "sailthru.date", "dc.date.issued", "dcterms.issued", "dcterms.created", "dc.date",
		"pubdate", "publishdate", "publish-date", "publish_date", "published_time", "date",
	} {
		c.fill(Credit{Published: dateIn(m.first(name))})
	}
	return c
}

// ofSite credits an article to its site, if the page does so.
func (m metas) ofSite() Credit {
	if m.first("og:type") != "article" {
		return Credit{}
	}
	return Credit{Author: joinNames(m["author"])}
}
