package mirror

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// isVoid reports whether an element of HTML has no end tag.
func isVoid(element string) bool {
	return slices.Contains([]string{
		"area", "base", "basefont", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr",
	}, element)
}

// xmlTextAsHTML turns text of an XHTML page into the same text in HTML, which has no CDATA sections,
// and no character references in raw text: that of a script or a style sheet.
func xmlTextAsHTML(text string, isRaw bool) string {
	var out strings.Builder
	for text != "" {
		escaped, rest, _ := strings.Cut(text, "<![CDATA[")
		literal, rest, _ := strings.Cut(rest, "]]>")
		if isRaw {
			out.WriteString(html.UnescapeString(escaped) + literal)
		} else {
			out.WriteString(escaped + html.EscapeString(literal))
		}
		text = rest
	}
	return out.String()
}

// xmlAttribute matches any attribute, so that nothing inside a value does.
var xmlAttribute = regexp.MustCompile(`([^\s=]+)\s*=\s*("[^"]*"|'[^']*')`)

// rewriteSVG returns the copy of an SVG file. It stays XML, in which case matters, so only the addresses change.
func rewriteSVG(s *site, f *file, body []byte) string {
	l, tokens := newLinks(s, f, nil), html.NewTokenizer(bytes.NewReader(body))
	tokens.AllowCDATA(true)
	var out strings.Builder
	for inStyle := false; ; {
		kind := tokens.Next()
		raw := string(tokens.Raw())
		switch {
		case kind == html.ErrorToken:
			return out.String() + raw
		case kind == html.TextToken && inStyle:
			raw = l.css(raw)
		case kind == html.StartTagToken, kind == html.SelfClosingTagToken, strings.HasPrefix(raw, "<?xml-stylesheet"):
			raw = xmlAttribute.ReplaceAllStringFunc(raw, l.svgAttribute)
		}
		if kind == html.SelfClosingTagToken {
			tokens.NextIsNotRawText()
		}
		inStyle = kind == html.StartTagToken && strings.HasPrefix(raw, "<style")
		out.WriteString(raw)
	}
}

// svgAttribute rewrites a match of xmlAttribute.
func (l *links) svgAttribute(written string) string {
	name, quoted, _ := strings.Cut(written, "=")
	quoted = strings.TrimSpace(quoted)
	value := html.UnescapeString(quoted[1 : len(quoted)-1])
	rewritten := value
	switch strings.TrimSpace(name) {
	case "href", "xlink:href":
		rewritten, _ = l.to(value)
	case "style":
		rewritten = l.css(value)
	}
	if rewritten == value {
		return written
	}
	return name + `="` + html.EscapeString(rewritten) + `"`
}
