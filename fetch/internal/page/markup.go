package page

import (
	"context"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/troupe-crawler/troupe/fetch/internal/extract"
	"github.com/troupe-crawler/troupe/fetch/internal/page/scan"
	"github.com/troupe-crawler/troupe/internal/model"
)

// maxTitle is the most bytes that a title keeps.
const maxTitle = 1024

// markup reads HTML or SVG.
func (p *Parser) markup(ctx context.Context, s *scratch, in *Input, media media, out *Output) {
	codec := s.charsets.of(in, media)
	extracting := p.extractor != nil && media != mediaSVG
	wantText := in.WantText && media != mediaSVG
	options := scan.Options{Requisites: p.requisites, Related: p.related, XML: media != mediaHTML, Token: p.token}
	body := in.Body
	if codec.bytewise && !extracting && !wantText {
		options.Decoder = codec.encoding.NewDecoder()
	} else {
		body = codec.text(body)
	}

	r := &s.collector
	*r = collector{links: &s.links, obey: !in.IgnoreNofollow, base: r.base[:0], title: r.title[:0]}
	for _, tag := range in.RobotsTags {
		r.directives = appendDirectives(r.directives, tag, p.token)
	}
	r.nofollow = r.obey && forbidsFollowing(r.directives)
	read := func() {
		p.scanMarkup(s, in, body, codec.query, options)
		if p.requisites && !r.hasIcon && media != mediaSVG {
			s.links.addRequisite([]byte(s.links.origin+"/favicon.ico"), model.GuessedFavicon)
		}
	}
	read()
	out.Title, out.Nofollow = string(r.title), r.withheld
	out.ImportFolders = r.importMap.encodeFolders(&s.links.base)
	if wantText {
		out.Text = body
	}
	if !extracting {
		return
	}

	result, err := p.extractor.Extract(ctx, extract.Page{
		URL: in.URL, HTML: body, XML: options.XML, Base: &s.links.base, Robots: r.directives, Language: in.Language,
	})
	out.take(result, err)
	if r.nofollow {
		out.Next = nil
	}
	out.NoText = s.links.forward == "" && p.lacksText(in.URL, out.Content) // a page that forwards is a redirect
	if result.Narrowed && !r.nofollow {
		r.narrowed = true
		read()
		for _, href := range result.Follow {
			s.links.add([]byte(href), model.KindPage)
		}
	}
}

// scanMarkup scans body into s.collector, as often as that asks for.
func (p *Parser) scanMarkup(s *scratch, in *Input, body []byte, query encoding.Encoding, options scan.Options) {
	r := &s.collector
	for r.rescan = true; r.rescan; {
		r.rescan, r.importMap = false, nil
		s.links.reset(in.URL, query, p.maxLinks)
		s.links.routes = in.DOM
		if target, role, ok := scan.RefreshTarget([]byte(in.Refresh)); ok {
			r.Found(role, target)
		}
		for _, target := range in.Related {
			r.Found(scan.Related, []byte(target))
		}
		if r.hasBase {
			s.links.rebase(r.base)
		}
		s.scanner.HTML(body, options, r)
	}
}

// collector receives what the scanner finds in one document. A base or a nofollow also
// applies to the links before it, so the collector then asks for the scan to start again.
// That happens at most twice, and usually within the head.
type collector struct {
	links      *links
	obey       bool // nofollow counts
	narrowed   bool // extraction chooses the links
	rescan     bool // the scan must start again
	nofollow   bool // the page forbids following its links, and obey is set
	withheld   bool // a link was left out for nofollow
	directives []string
	hasBase    bool
	base       []byte
	hasTitle   bool
	title      []byte

	requisitesOnly bool // the document is a frame from outside the scope, whose links are not followed
	hasIcon        bool
	importMap      importMap
}

// Found implements scan.Sink.
func (r *collector) Found(role scan.Role, value []byte) bool {
	switch role {
	case scan.Link, scan.Related:
		if r.nofollow {
			r.withheld = true
		} else if !r.narrowed && !r.requisitesOnly {
			r.links.add(value, model.KindPage)
		}
	case scan.Refresh: // a redirect, which nofollow does not stop
		if !r.requisitesOnly {
			r.links.add(value, model.KindPage)
		}
	case scan.Forward:
		if r.requisitesOnly {
			r.links.addRequisite(value, model.Frame)
		} else {
			r.links.addForward(value)
		}
	case scan.Base:
		if !r.hasBase {
			r.hasBase, r.base, r.rescan = true, append(r.base, value...), true
		}
	case scan.Title:
		if !r.hasTitle {
			r.hasTitle, r.title = true, appendTitle(r.title, value)
		}
	case scan.Robots:
		r.directives = appendDirectives(r.directives, string(value), "")
		if r.obey && !r.nofollow && forbidsFollowing(r.directives) {
			r.nofollow, r.rescan = true, true
		}
	default:
		r.foundRequisite(role, value)
	}
	return !r.rescan
}

func forbidsFollowing(directives []string) bool {
	return slices.Contains(directives, "nofollow") || slices.Contains(directives, "none")
}

// appendTitle appends text as one line of valid UTF-8, without control characters.
func appendTitle(title, text []byte) []byte {
	gap := false
	for len(text) > 0 {
		c, n := utf8.DecodeRune(text)
		text = text[n:]
		if c == ' ' || unicode.IsControl(c) {
			gap = len(title) > 0
			continue
		}
		before := len(title)
		if gap {
			title, gap = append(title, ' '), false
		}
		if title = utf8.AppendRune(title, c); len(title) > maxTitle {
			return title[:before]
		}
	}
	return title
}
