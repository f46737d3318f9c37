// Package page turns a fetched body into its title, its links and what the settings
// extract from it.
//
// It decides which bodies are read, in which charset, and which addresses count as
// links. It does no I/O, and leaves scope and URL limits to the frontier. Start with
// [Parser.Parse].
package page

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"

	"github.com/troupe-crawler/troupe/fetch/internal/extract"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/page/pdf"
	"github.com/troupe-crawler/troupe/fetch/internal/page/scan"
	"github.com/troupe-crawler/troupe/fetch/internal/page/sitemap"
	"github.com/troupe-crawler/troupe/internal/contenttype"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Input is one answer.
type Input struct {
	URL            string
	Kind           model.Kind
	Seed           bool
	ContentType    string   // the header's value, or sniffed
	Charset        string   // forced for the host
	Language       string   // the value of Content-Language; needed only for tables
	Refresh        string   // the header's value
	Related        []string // the canonical and hreflang targets of the Link headers, if they count as links
	ImportFolders  string   // for a module: [Output.ImportFolders] of the page that led to it
	RobotsTags     []string // the values of X-Robots-Tag
	IgnoreNofollow bool
	Body           []byte // with content codings undone; never modified or kept
	WantText       bool
	DOM            bool     // Body is a rendered page: UTF-8 whatever it declares, and its #/route links are pages
	Document       Document // from [Parser.DocumentOf]; not MaybePDF
}

// Output is what was found in it.
type Output struct {
	Title     string
	Links     model.Links
	Sitemap   bool           // the body was read as a sitemap or feed
	Forward   string         // where a refresh with a short delay leads; it is in Links too
	Nofollow  bool           // the page has links and forbids following them; they are not in Links
	Truncated bool           // there were too many links or entries
	Problem   error          // extraction failed or a sitemap is damaged; Links stand
	Content   *model.Content // nil when extraction is off
	NoText    bool           // the settings ask for text or Markdown, and Content has neither
	Text      []byte         // an HTML Body as UTF-8, if WantText; may alias Body

	ImportFolders string // the folder mappings of the page's import maps, which its modules need

	// These three are as in [extract.Result].
	Next        []extract.Next
	HasJSONRows bool
	Selectors   []status.SelectorCounts
}

// A Parser is safe for concurrent use.
type Parser struct {
	requisites bool
	related    bool // canonical and hreflang targets count as links
	maxLinks   int
	token      string
	filter     *urls.ParamFilter
	extractor  *extract.Extractor // nil when extraction is off
	budget     *budget.Budget
	pdfs       *pdf.Reader
	partitions partitions
	scratches  sync.Pool
}

// scratch is the working memory of one call of Parse.
type scratch struct {
	scanner   scan.Scanner
	charsets  charsets
	links     links
	collector collector
}

// maxPooled is the largest body whose scratch is used again, so that one huge page
// does not leave huge buffers behind.
const maxPooled = 1 << 20

// New fails on a bad selector or pattern in the extraction settings.
func New(cfg settings.Config) (*Parser, error) {
	shared := budget.New(int64(cfg.Limits.ExtractMemory), cfg.Limits.ExtractTime)
	extractor, err := extract.New(cfg.Extract, shared)
	if err != nil {
		return nil, err
	}
	p := &Parser{
		requisites: cfg.Crawl.Requisites,
		related:    cfg.Crawl.Alternates,
		maxLinks:   cfg.Limits.LinksPerPage,
		token:      robots.Token(cfg.Fetch.UserAgent),
		filter:     urls.NewParamFilter(cfg.Crawl.DropParams),
		extractor:  extractor,
		budget:     shared,
		pdfs:       pdf.NewReader(shared),
	}
	if p.maxLinks <= 0 {
		p.maxLinks = math.MaxInt
	}
	p.partitions.init()
	p.scratches.New = func() any { return &scratch{links: links{filter: p.filter, partitions: &p.partitions}} }
	return p, nil
}

// Close frees what reading PDF files has taken.
func (p *Parser) Close() { p.pdfs.Close() }

// Wants reports whether such a body is searched for links.
func (p *Parser) Wants(kind model.Kind, seed bool, contentType string) bool {
	switch kind {
	case model.KindSitemap:
		return true
	case model.KindCheck, model.KindRobots:
		return false
	}
	switch mediaOf(contentType) {
	case mediaHTML, mediaXHTML, mediaSVG:
		// A requisite may lie outside the scope, and following its requisites could lead from site to site.
		return kind != model.KindRequisite
	case mediaCSS:
		return p.requisites
	case mediaList, mediaText, mediaDownload:
		return seed && kind == model.KindPage
	}
	return false
}

// Parse reads a body. The output is empty for a body that Wants rejects and that is no document.
// If ctx ends during extraction, the Problem is that of ctx.
func (p *Parser) Parse(ctx context.Context, in Input) (out Output) {
	wanted := p.Wants(in.Kind, in.Seed, in.ContentType)
	if !wanted && in.Document == NoDocument {
		return out
	}
	s := p.scratches.Get().(*scratch)
	media := mediaOf(in.ContentType)
	isJSON := p.extractor != nil && p.json(ctx, s, &in, &out)
	if in.Document == MaybeJSON {
		in.Document = NoDocument
		if media == mediaText {
			in.Document = p.textDocumentOf(in.URL, in.ContentType)
		}
	}
	switch {
	case isJSON:
	case !wanted && in.Document == NoDocument: // it was read only to see whether it is JSON
		s.links.reset(in.URL, nil, 0)
	case wanted && in.Document != PDF && s.sitemap(&in, media, &out):
	case in.Document != NoDocument:
		s.links.reset(in.URL, nil, 0)
		p.document(ctx, s, &in, &out)
		out.NoText = p.lacksText(in.URL, out.Content)
	case media == mediaCSS:
		p.styleSheet(s, &in)
	case media.mayBeSitemap():
		s.links.reset(in.URL, nil, 0)
	default:
		p.markup(ctx, s, &in, media, &out)
	}
	out.Links, out.Forward = s.links.take(), s.links.forward
	out.Truncated = out.Truncated || s.links.truncated
	if len(in.Body) <= maxPooled && len(out.Links) <= maxPooled {
		p.scratches.Put(s)
	}
	return out
}

// Text returns any body as UTF-8, without parsing it. The result may alias in.Body.
func (p *Parser) Text(in Input) []byte {
	s := p.scratches.Get().(*scratch)
	defer p.scratches.Put(s)
	return s.charsets.of(&in, mediaOf(in.ContentType)).text(in.Body)
}

// Charset returns the name of the charset in which Text reads a body.
func (p *Parser) Charset(in Input) string {
	s := p.scratches.Get().(*scratch)
	defer p.scratches.Put(s)
	return s.charsets.of(&in, mediaOf(in.ContentType)).name()
}

// sitemap reads a sitemap, or a seed that turns out to be one, and reports whether
// it was. Robots directives do not apply: a sitemap is there to be followed.
func (s *scratch) sitemap(in *Input, media media, out *Output) bool {
	named := in.Kind == model.KindSitemap
	if !named && (!in.Seed || in.Kind != model.KindPage || !media.mayBeSitemap() && !opensAsXML(in.Body)) {
		return false
	}
	s.links.reset(in.URL, nil, sitemap.MaxEntries)
	err := sitemap.Read(sitemap.Source{URL: in.URL, Body: in.Body, Charset: cmp.Or(in.Charset, contenttype.Charset(in.ContentType))}, s.links.add)
	switch {
	case errors.Is(err, sitemap.ErrOther) && !named:
		return false
	case err == nil && len(s.links.packed) == 0 && in.Document != NoDocument: // its lines all look like comments
		return false
	case errors.Is(err, sitemap.ErrLimit):
		out.Truncated = true
	default:
		out.Problem = err
	}
	out.Sitemap = true
	return true
}

func (p *Parser) styleSheet(s *scratch, in *Input) {
	s.links.reset(in.URL, nil, p.maxLinks)
	s.collector = collector{links: &s.links}
	s.scanner.CSS(s.charsets.of(in, mediaCSS).text(in.Body), &s.collector)
}
