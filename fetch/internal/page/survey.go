package page

import (
	"bytes"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/page/scan"
	"github.com/troupe-crawler/troupe/fetch/internal/page/shell"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/survey"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	// maxLinkText is the most bytes that a link's text keeps.
	maxLinkText = 200
	// maxReferences bounds the memory of one survey. Unlike limits.links_per_page, it counts repeats.
	maxReferences = 500_000
	// maxMisses bounds the searches for a value that fail, since each may read the rest of the document.
	maxMisses = 100
)

// Survey fills in what a successful response's body holds. Robots directives do not apply to it.
func (p *Parser) Survey(in Input, into *survey.Page) {
	s := p.scratches.Get().(*scratch)
	defer p.scratches.Put(s)
	media := mediaOf(in.ContentType)
	codec := s.charsets.of(&in, media)
	r := &surveyor{page: into, url: in.URL, body: codec.text(in.Body), openLink: -1, line: 1}
	r.end = len(r.body)
	var listing Output
	if s.sitemap(&in, media, &listing) {
		for link := range s.links.packed.All() {
			use := survey.Listed
			if link.Kind == model.KindSitemap {
				use = survey.Link
			}
			r.add(use, link.URL)
			into.References[len(into.References)-1].URL = string(link.URL)
		}
		return
	}
	switch media {
	case mediaCSS:
		s.scanner.CSS(r.body, r)
	case mediaHTML, mediaXHTML, mediaSVG:
		if target, role, ok := scan.RefreshTarget([]byte(in.Refresh)); ok {
			r.Found(role, target)
		}
		for _, target := range in.Related {
			into.References = append(into.References, survey.Reference{Use: survey.Related, Href: target, Text: "Link header"})
		}
		s.scanner.Survey(r.body, scan.Options{Related: true, XML: media != mediaHTML}, r)
		r.CloseLink()
		into.HTML = media != mediaSVG
		into.Shell = into.HTML && into.Scripts && !in.DOM && shell.Is(r.body) && !shell.HasOwnAnchors(r.body)
	}
	s.links.base.Reset(in.URL, codec.query)
	r.resolve(&s.links.base)
}

// surveyor receives what the scanner finds in one document. It resolves the references at
// the end, since a base element also applies to those before it.
type surveyor struct {
	page *survey.Page
	url  string
	body []byte

	tag       *scan.Tag // nil in a style sheet and a sitemap
	at, end   int       // the part of body in which the next value is written
	line      int       // of at
	misses    int
	base      []byte
	hasBase   bool
	canonical []byte
	forward   []byte

	openLink int    // the index of the reference whose text is being read, or -1
	text     []byte // of that link
	label    string // what stands for its text if it has none
}

func (r *surveyor) moveTo(offset int) {
	if offset > r.at {
		r.line += bytes.Count(r.body[r.at:offset], []byte("\n"))
		r.at = offset
	}
}

// Open implements scan.Surveyor.
func (r *surveyor) Open(tag *scan.Tag) {
	r.moveTo(tag.Start)
	r.tag, r.end = tag, tag.End
	r.addName(tag.Value("id"))
	switch page := r.page; {
	case tag.Is("a"):
		r.CloseLink()
		r.addName(tag.Value("name"))
	case tag.Is("img") && r.openLink >= 0 && r.label == "":
		r.label = linkText(tag.Value("alt"))
	case tag.Is("br") && r.openLink >= 0:
		r.text = append(r.text, ' ')
	case tag.Is("script"):
		page.Scripts = true
	case tag.Is("input") && tag.HasWord("type", "password"):
		page.Password = true
	case tag.Is("title") && page.TitleLine == 0:
		page.TitleLine = r.line
	case tag.Is("link") && r.canonical == nil && tag.HasWord("rel", "canonical"):
		r.canonical = bytes.Clone(tag.Value("href"))
	case tag.Is("meta") && tag.HasWord("http-equiv", "content-security-policy"):
		page.Upgrades = page.Upgrades || UpgradesRequests(string(tag.Value("content")))
	}
}

// UpgradesRequests reports whether a Content-Security-Policy makes browsers use https in place of http.
func UpgradesRequests(policy string) bool {
	return strings.Contains(strings.ToLower(policy), "upgrade-insecure-requests")
}

func (r *surveyor) addName(name []byte) {
	if len(name) > 0 {
		r.page.Names = append(r.page.Names, string(name))
	}
}

// WantsText implements scan.Surveyor.
func (r *surveyor) WantsText() bool { return r.openLink >= 0 && len(r.text) < 8*maxLinkText }

// Text implements scan.Surveyor.
func (r *surveyor) Text(text []byte) { r.text = append(r.text, text...) }

// CloseLink implements scan.Surveyor.
func (r *surveyor) CloseLink() {
	if r.openLink >= 0 {
		text := linkText(r.text)
		if text == "" {
			text = r.label
		}
		r.page.References[r.openLink].Text = text
	}
	r.openLink, r.text, r.label = -1, r.text[:0], ""
}

func linkText(raw []byte) string {
	var buffer [maxLinkText]byte
	text := appendTitle(buffer[:0], raw)
	if len(text) > maxLinkText {
		return strings.ToValidUTF8(string(text[:maxLinkText]), "") + "…"
	}
	return string(text)
}

// Found implements scan.Sink.
func (r *surveyor) Found(role scan.Role, value []byte) bool {
	switch role {
	case scan.Link:
		if r.tag.Is("iframe") || r.tag.Is("frame") {
			r.add(survey.Frame, value)
		} else {
			r.add(survey.Link, value)
		}
	case scan.Forward:
		r.forward = bytes.Clone(value)
		r.add(survey.Link, value)
	case scan.Refresh:
		r.add(survey.Link, value)
	case scan.Related:
		r.add(survey.Related, value)
	case scan.Requisite, scan.Icon, scan.Manifest, scan.Module:
		r.add(survey.Requisite, value)
	case scan.LazyImage:
		r.add(survey.Lazy, value)
	case scan.Frame:
		if !bytes.Equal(value, r.tag.Value("src")) { // src comes as a Link too
			r.add(survey.Lazy, value)
		}
	case scan.PreviewImage, scan.Feed:
		r.add(survey.Metadata, value)
	case scan.Base:
		if !r.hasBase {
			r.hasBase, r.base = true, bytes.Clone(value)
		}
	}
	if len(r.page.References) >= maxReferences {
		r.page.Whole = false
		return false
	}
	return true
}

func (r *surveyor) add(use survey.Use, href []byte) {
	if bytes.HasPrefix(href, []byte("data:")) { // it may be most of the document
		return
	}
	// A tag may span lines, and a style sheet does. A value with escapes is not found, and gets the line before it.
	if r.at < r.end && r.misses < maxMisses {
		if n := bytes.Index(r.body[r.at:r.end], href); n >= 0 {
			r.moveTo(r.at + n)
		} else if r.tag == nil || r.tag.Is("style") {
			r.misses++
		}
	}
	reference := survey.Reference{Use: use, Href: string(href), Line: r.line}
	switch {
	case r.tag == nil:
	case r.tag.Is("a") && use == survey.Link:
		r.openLink, r.label = len(r.page.References), linkText(r.tag.Value("aria-label"))
	case r.tag.Is("img"), r.tag.Is("area"):
		reference.Text = linkText(r.tag.Value("alt"))
	case r.tag.Is("link"):
		reference.Text = "rel=" + linkText(r.tag.Value("rel"))
	}
	r.page.References = append(r.page.References, reference)
}

// resolve gives each reference its URL, and drops the requisites that lie in the document itself.
func (r *surveyor) resolve(base *urls.Base) {
	if r.hasBase {
		base.Rebase(r.base)
	}
	var buffer []byte
	var last string
	urlOf := func(href []byte) string {
		url, ok := base.Resolve(buffer[:0], href)
		if !ok {
			return ""
		}
		buffer = url
		if string(url) != last { // neighbours often differ only in their fragments
			last = string(url)
		}
		return last
	}
	kept := r.page.References[:0]
	for _, reference := range r.page.References {
		if reference.Use == survey.Link || reference.Href != "" && reference.Href[0] != '#' {
			reference.URL = urlOf([]byte(reference.Href))
			kept = append(kept, reference)
		}
	}
	r.page.References = kept
	if len(r.canonical) > 0 {
		r.page.Canonical = urlOf(r.canonical)
	}
	r.page.Forwards = r.forward != nil && urlOf(r.forward) != urls.WithoutRoute(r.url)
	if r.page.Forwards {
		r.page.ForwardsTo = urlOf(r.forward)
	}
}
