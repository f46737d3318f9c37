package extract

import (
	"cmp"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/facts"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

var (
	description    = cascadia.MustCompile(`meta[name="description" i][content]`)
	ogDescription  = cascadia.MustCompile(`meta[property="og:description" i][content]`)
	languagePragma = cascadia.MustCompile(`meta[http-equiv="content-language" i]`)
	htmlElement    = cascadia.MustCompile("html")
	canonical      = cascadia.MustCompile(`link[rel~="canonical" i][href]`)
	anchors        = cascadia.MustCompile("a[href], area[href]")
	labelledImage  = cascadia.MustCompile("img[alt]")
)

// first returns an attribute of the first match below root, on one line.
func first(root *html.Node, selector cascadia.Selector, key string) string {
	if n := cascadia.Query(root, selector); n != nil {
		return oneLine(attributeOf(n, key))
	}
	return ""
}

func declaredLanguage(root *html.Node) string {
	return cmp.Or(first(root, htmlElement, "lang"), first(root, htmlElement, "xml:lang"), first(root, languagePragma, "content"))
}

func (d *document) fact(fact settings.Fact, c *model.Content) {
	switch fact {
	case settings.FactDescription:
		c.Description = cmp.Or(first(d.root, description, "content"), first(d.root, ogDescription, "content"))
	case settings.FactLanguage:
		c.Language = declaredLanguage(d.root)
	case settings.FactCanonical:
		if n := cascadia.Query(d.root, canonical); n != nil {
			c.Canonical, _ = d.resolve(attributeOf(n, "href"))
		}
	case settings.FactRobots:
		c.Robots = d.Robots
	case settings.FactJSONLD:
		for value := range facts.JSONLD(d.root) {
			if !d.keep(len(value)) {
				break
			}
			c.JSONLD = append(c.JSONLD, model.Data(value))
		}
	case settings.FactAuthor:
		c.Author = d.credits().Author
	case settings.FactPublished:
		c.Published = d.credits().Published
	case settings.FactLinks:
		c.Links = d.anchors()
	}
}

// credits reads the author and the date once for both facts.
func (d *document) credits() facts.Credit {
	if d.credit == nil {
		credit, _ := facts.Credits(d.root, d.meter.Use) // the meter keeps the error
		d.credit = &credit
	}
	return *d.credit
}

// anchors returns each pair of URL and text once, but for links to the page itself.
func (d *document) anchors() (list []model.Anchor) {
	seen := map[model.Anchor]bool{}
	for n := range d.matches(d.root, anchors) {
		url, ok := d.resolve(attributeOf(n, "href"))
		if !ok || url == d.URL {
			continue
		}
		a := model.Anchor{URL: url, Text: textOf(n)}
		if a.Text == "" {
			a.Text = cmp.Or(first(n, labelledImage, "alt"), oneLine(attributeOf(n, "alt")), oneLine(attributeOf(n, "aria-label")))
		}
		if !seen[a] && d.keep(len(a.URL)+len(a.Text)) {
			seen[a], list = true, append(list, a)
		}
	}
	return list
}
