package mirror

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/troupe-crawler/troupe/internal/contenttype"
)

// decodeText returns a body in UTF-8, and its encoding if that is a legacy one. A file on
// disk has no Content-Type header, so the copy cannot stay in an encoding that only the header named.
func decodeText(body []byte, label string) (string, encoding.Encoding) {
	source, err := htmlindex.Get(label)
	switch {
	case err == nil:
	case utf8.Valid(body):
		source = unicode.UTF8
	default:
		source = charmap.Windows1252
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(source.NewDecoder()), body) // decoders replace what they cannot read
	if name, _ := htmlindex.Name(source); strings.HasPrefix(name, "utf-") || bytes.HasPrefix(body, []byte("\uFEFF")) {
		source = nil
	}
	return string(text), source
}

// nameOf returns the label of an encoding, or "" for nil.
func nameOf(e encoding.Encoding) string {
	name, _ := htmlindex.Name(e)
	return name
}

// pageCharset returns the label that a page's header or markup gives, or "".
func pageCharset(f *file, body []byte) string {
	if _, err := htmlindex.Get(f.charset); err == nil {
		return f.charset
	}
	if f.mediaType != htmlType {
		return cmp.Or(xmlCharset(body), metaCharset(body))
	}
	return cmp.Or(metaCharset(body), xmlCharset(body))
}

var xmlDeclaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]*)`)

// xmlCharset returns the label in a page's XML declaration, or "".
func xmlCharset(body []byte) string {
	match := xmlDeclaration.FindSubmatch(body)
	if match == nil {
		return ""
	}
	return readableAsASCII(string(match[1]))
}

// readableAsASCII corrects a label that was just read as ASCII, so its page cannot be in UTF-16.
func readableAsASCII(label string) string {
	if strings.HasPrefix(strings.ToLower(label), "utf-16") {
		return "utf-8"
	}
	return label
}

// metaCharset returns the label that a page's first <meta> with one gives, or "".
func metaCharset(body []byte) string {
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for tokens.Next() != html.ErrorToken {
		switch t := tokens.Token(); {
		case t.Type != html.StartTagToken && t.Type != html.SelfClosingTagToken:
		case t.Data == "body":
			return ""
		case t.Data == "meta" && charsetOfMeta(&t) != "":
			return readableAsASCII(charsetOfMeta(&t))
		}
	}
	return ""
}

func charsetOfMeta(t *html.Token) string {
	if strings.EqualFold(attribute(t, "http-equiv"), "content-type") {
		return contenttype.Charset(attribute(t, "content"))
	}
	return attribute(t, "charset")
}
