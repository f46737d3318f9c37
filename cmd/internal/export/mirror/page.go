package mirror

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// page rewrites one HTML document. Tags that it does not change keep their bytes.
type page struct {
	*links
	out          strings.Builder
	needsCharset bool // the copy's <meta charset> is still to be written
	foreignDepth int  // open <svg> and <math> elements
	frameDepth   int  // of <iframe srcdoc>
	// refusals say what the page has that a browser does not load from disk.
	refusals map[omission]bool
}

// maxFrameDepth bounds the work on documents within documents.
const maxFrameDepth = 4

// rewritePage returns a page's copy, in UTF-8.
func rewritePage(s *site, f *file, body []byte) string {
	text, legacy := decodeText(body, pageCharset(f, body))
	charset := nameOf(legacy)
	if f.isDOM {
		text, legacy = string(body), nil
	}
	p := &page{links: newLinks(s, f, legacy), needsCharset: true, refusals: map[omission]bool{}}
	p.legacyCharset = charset
	p.applyBase(text)
	p.rewrite(text)
	if f.refresh != "" { // a file on disk has no headers
		p.writeCharset()
		p.out.WriteString(`<meta http-equiv="refresh" content="` + html.EscapeString(newLinks(s, f, nil).refresh(f.refresh)) + `">`)
	}
	for kind := range p.refusals {
		s.leftOut.add(kind, f.url)
	}
	return p.out.String()
}

// applyBase finds the first <base href>, which also counts for the links before it.
func (p *page) applyBase(text string) {
	tokens := html.NewTokenizer(strings.NewReader(text))
	for tokens.Next() != html.ErrorToken {
		if name, _ := tokens.TagName(); string(name) != "base" {
			continue
		}
		for more := true; more; {
			var key, value []byte
			if key, value, more = tokens.TagAttr(); string(key) == "href" {
				p.base.Rebase(value)
				p.rebased = true
				return
			}
		}
	}
}

func (p *page) rewrite(text string) string {
	tokens := html.NewTokenizer(strings.NewReader(text))
	var inside string // the element whose start tag was the last token
	for {
		tokens.AllowCDATA(p.from.mediaType != htmlType)
		kind := tokens.Next()
		raw, parent := string(tokens.Raw()), inside
		inside = ""
		switch kind {
		case html.ErrorToken:
			return p.out.String()
		case html.StartTagToken, html.SelfClosingTagToken:
			inside = p.startTag(tokens, raw)
		case html.EndTagToken:
			name, _ := tokens.TagName()
			if isForeign(string(name)) {
				p.foreignDepth = max(0, p.foreignDepth-1)
			}
			if !p.from.isDOM || string(name) != "script" {
				p.out.WriteString(raw)
			}
		case html.TextToken:
			p.text(raw, parent)
		default:
			p.out.WriteString(raw)
		}
	}
}

// looksLikePage reports whether a body that is served as HTML has a page's markup.
func looksLikePage(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(body, spaces+"\uFEFF"), []byte("<")) || bytes.Contains(bytes.ToLower(body), []byte("<html"))
}

func isForeign(element string) bool { return element == "svg" || element == "math" }

func (p *page) text(raw, parent string) {
	if p.from.mediaType != htmlType && p.foreignDepth == 0 {
		raw = xmlTextAsHTML(raw, parent == "script" || parent == "style")
	}
	switch {
	case parent == "style":
		raw = p.css(raw)
	case parent == "script" && p.from.isDOM:
		return
	case parent == "script":
		p.noteScriptRefusals(raw)
	case strings.TrimSpace(raw) != "":
		p.writeCharset()
	}
	p.out.WriteString(raw)
}

func (p *page) writeCharset() {
	if p.needsCharset {
		p.out.WriteString(`<meta charset="utf-8">`)
	}
	p.needsCharset = false
}

// startTag writes the tag that tokens has just read, and returns the name of the element that it opens, if any.
func (p *page) startTag(tokens *html.Tokenizer, raw string) (opened string) {
	t := tokens.Token()
	isXML := p.foreignDepth > 0 || isForeign(t.Data) || p.from.mediaType != htmlType
	closed := t.Type == html.SelfClosingTagToken && isXML
	if closed || t.Data == "noscript" || t.Data == "noframes" {
		tokens.NextIsNotRawText()
	}
	if isForeign(t.Data) && !closed {
		p.foreignDepth++
	}
	if t.Data != "html" && t.Data != "head" {
		p.writeCharset()
	}
	if !p.isLeftOut(&t) {
		p.noteRefusal(&t)
		before := slices.Clone(t.Attr)
		p.rewriteAttributes(&t)
		if !slices.Equal(before, t.Attr) {
			raw = t.String()
		}
		p.out.WriteString(raw)
		// The copy of an XHTML page is read as HTML, in which such an element would swallow the rest.
		if closed && p.foreignDepth == 0 && !isForeign(t.Data) && !isVoid(t.Data) {
			p.out.WriteString("</" + t.Data + ">")
		}
	}
	if closed {
		return ""
	}
	return t.Data
}

// noteRefusal notes an element whose file must be of the page's own origin, which no file on disk is.
func (p *page) noteRefusal(t *html.Token) {
	switch t.Data {
	case "script":
		if strings.EqualFold(attribute(t, "type"), "module") && attribute(t, "src") != "" {
			p.refusals[hasModules] = true
		}
	case "use":
		if _, target := p.to(cmp.Or(attribute(t, "href"), attribute(t, "xlink:href"))); target != nil && target != p.from {
			p.refusals[hasSprites] = true
		}
	}
}

// The usual ways in which a script asks for a file.
var (
	dataRequest  = regexp.MustCompile(`\bfetch\(|\bnew XMLHttpRequest\b|(?:\$|\bjQuery)\.(?:ajax|get|getJSON)\(`)
	moduleImport = regexp.MustCompile(`(?m)(?:^|;)\s*import\b(?:[\w\s{},*$]*\bfrom)?\s*["']`)
)

// noteScriptRefusals reads a script in the page itself. Script files are not read, since every library has such
// calls, whether or not a page makes them.
func (p *page) noteScriptRefusals(script string) {
	if dataRequest.MatchString(script) {
		p.refusals[hasRequests] = true
	}
	if moduleImport.MatchString(script) {
		p.refusals[hasModules] = true
	}
}

// isLeftOut is true of a rendered page's scripts, and of what would mislead a browser that reads from disk.
func (p *page) isLeftOut(t *html.Token) bool {
	switch t.Data {
	case "meta":
		return charsetOfMeta(t) != "" || strings.EqualFold(attribute(t, "http-equiv"), "content-security-policy")
	case "script":
		return p.from.isDOM
	case "link":
		rel := strings.ToLower(attribute(t, "rel"))
		return p.from.isDOM && (rel == "modulepreload" || rel == "preload" && attribute(t, "as") == "script")
	}
	return false
}
