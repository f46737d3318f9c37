package page

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/troupe-crawler/troupe/fetch/internal/page/scan"
	"github.com/troupe-crawler/troupe/internal/contenttype"
)

const bom = "\uFEFF"

// prescanSize is how far into a document browsers look for a declaration of its
// charset, wherever its head ends.
const prescanSize = 1024

// A codec is a document's charset. The zero value is UTF-8.
type codec struct {
	encoding encoding.Encoding
	query    encoding.Encoding // for the queries of its links
	bytewise bool              // one byte a character, so markup can be scanned undecoded
	utf16    bool
}

// codecNamed reports false for a label that the Encoding Standard does not know.
func codecNamed(label string) (_ codec, known bool) {
	e, err := htmlindex.Get(label)
	if err != nil {
		return codec{}, false
	}
	name, _ := htmlindex.Name(e) // it has a name, since Get gave it
	if name == "utf-8" {
		return codec{}, true
	}
	c := codec{encoding: e, query: e, utf16: strings.HasPrefix(name, "utf-16")}
	if c.utf16 || name == "replacement" { // their URLs are in UTF-8
		c.query = nil
	}
	_, c.bytewise = e.(*charmap.Charmap)
	return c, true
}

func (c codec) name() string {
	if c.encoding == nil {
		return "utf-8"
	}
	name, _ := htmlindex.Name(c.encoding) // it has a name, since codecNamed gave it
	return name
}

// text returns body as UTF-8, and copies it only if it is not.
func (c codec) text(body []byte) []byte {
	if c.encoding != nil {
		// A decoder replaces what it cannot read, so it has no error to give.
		body, _ = c.encoding.NewDecoder().Bytes(body)
	}
	return bytes.TrimPrefix(body, []byte(bom))
}

// charsets finds the charsets of documents, as the HTML, XML, CSS and Fetch standards
// have them. charset.DetermineEncoding of x/net does not serve: it reads only the first
// kilobyte, knows no XML declaration, and rejects an untidy Content-Type.
type charsets struct {
	scanner scan.Scanner

	// The last label that was looked up, and its result. The pages of a site repeat
	// it, and a look-up may allocate.
	label string
	codec codec
	known bool
}

// of returns the charset of a document. The first of these that names a known charset
// decides: a byte order mark, the host's setting, the Content-Type, the document itself.
func (c *charsets) of(in *Input, media media) codec {
	if in.DOM {
		return codec{}
	}
	for _, label := range [...]string{markedCharset(in.Body), in.Charset, contenttype.Charset(in.ContentType)} {
		if label != "" && c.lookUp([]byte(label)) {
			return c.codec
		}
	}
	declared, fallsBack := false, false
	switch media {
	case mediaHTML:
		declared, fallsBack = c.inHead(in.Body) || c.inXMLDeclaration(in.Body), true
	case mediaXHTML:
		declared = c.inXMLDeclaration(in.Body) || !isUTF8(in.Body) && c.inHead(in.Body)
	case mediaCSS:
		declared = c.inCharsetRule(in.Body)
	case mediaText, mediaMarkdown:
		fallsBack = true
	default:
		declared = c.inXMLDeclaration(in.Body)
	}
	if !declared && fallsBack && !isUTF8(in.Body) {
		// A meta element after the head counts too, but is too rare to search every page for.
		declared = media == mediaHTML && c.inMeta(in.Body, len(in.Body)) || c.lookUp([]byte("windows-1252"))
	}
	if !declared || c.codec.utf16 { // a declaration that could be read as ASCII is not in UTF-16
		return codec{}
	}
	return c.codec
}

// lookUp reports whether label is known, and leaves its codec in c.codec.
func (c *charsets) lookUp(label []byte) bool {
	if string(label) != c.label {
		c.label = string(label)
		c.codec, c.known = codecNamed(c.label)
	}
	return c.known
}

// markedCharset returns the charset that a byte order mark, or "<?" in UTF-16, shows.
func markedCharset(body []byte) string {
	switch start := string(body[:min(len(body), 4)]); {
	case strings.HasPrefix(start, bom):
		return "utf-8"
	case strings.HasPrefix(start, "\xff\xfe"), start == "<\x00?\x00":
		return "utf-16le"
	case strings.HasPrefix(start, "\xfe\xff"), start == "\x00<\x00?":
		return "utf-16be"
	}
	return ""
}

func (c *charsets) inHead(body []byte) bool { return c.inMeta(body, prescanSize) }

// inMeta looks for a meta element with a known charset, in the head and in at least
// the first atLeast bytes.
func (c *charsets) inMeta(body []byte, atLeast int) bool {
	return c.scanner.Charset(body, atLeast, c)
}

// Found implements scan.Sink for the labels of meta elements. It ends the scan at a known one.
func (c *charsets) Found(_ scan.Role, label []byte) bool {
	if bytes.EqualFold(label, []byte("x-user-defined")) { // HTML's rule
		label = []byte("windows-1252")
	}
	return !c.lookUp(label)
}

var xmlEncoding = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]*)["']`)

func (c *charsets) inXMLDeclaration(body []byte) bool {
	start := body[:min(len(body), prescanSize)]
	if !bytes.HasPrefix(bytes.TrimSpace(start), []byte("<?xml")) {
		return false
	}
	match := xmlEncoding.FindSubmatch(start)
	return match != nil && c.lookUp(match[1])
}

func (c *charsets) inCharsetRule(body []byte) bool {
	rest, isRule := bytes.CutPrefix(body[:min(len(body), prescanSize)], []byte(`@charset "`))
	label, _, closed := bytes.Cut(rest, []byte(`";`))
	return isRule && closed && c.lookUp(label)
}

// isUTF8 reports whether body is valid UTF-8. In a body that may have been cut at a
// limit, the last character may be incomplete.
func isUTF8(body []byte) bool {
	for i := len(body) - 1; i >= max(len(body)-utf8.UTFMax+1, 0); i-- {
		if utf8.RuneStart(body[i]) && !utf8.FullRune(body[i:]) {
			// With no other sign of UTF-8, that byte is more likely a letter of windows-1252.
			return utf8.Valid(body[:i]) && utf8.RuneCount(body[:i]) < i
		}
	}
	return utf8.Valid(body)
}
