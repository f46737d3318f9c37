package page

import (
	"bytes"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
)

const bom = "\uFEFF"

// A codec is a document's charset. The zero value is UTF-8.
type codec struct {
	encoding encoding.Encoding
	query    encoding.Encoding // for the queries of its links
	bytewise bool              // one byte a character, so markup can be scanned undecoded
}

func codecNamed(name string) codec {
	e, err := htmlindex.Get(name)
	if err != nil || name == "utf-8" {
		return codec{}
	}
	c := codec{encoding: e, query: e}
	if strings.HasPrefix(name, "utf-16") || name == "replacement" { // their URLs are in UTF-8
		c.query = nil
	}
	_, c.bytewise = e.(*charmap.Charmap)
	return c
}

// text returns body as UTF-8, and copies it only if it is not.
func (c codec) text(body []byte) []byte {
	if c.encoding != nil {
		// A decoder replaces what it cannot read, so it has no error to give.
		body, _ = c.encoding.NewDecoder().Bytes(body)
	}
	return bytes.TrimPrefix(body, []byte(bom))
}

// charsets remembers the answers of charset.DetermineEncoding, which allocates on every
// call. It never overrules one: it only finds the part of the input that settled the
// answer, which the pages of a site repeat.
type charsets struct {
	answers map[string]answer // by Content-Type and the opening of the body
	key     []byte
}

type answer struct {
	codec
	certain bool // from the header or a byte order mark
}

const (
	prescanned = 1024 // the bytes that DetermineEncoding reads
	maxAnswers = 256
)

func (c *charsets) of(in *Input, media media) codec {
	contentType, head := in.ContentType, in.Body[:min(len(in.Body), prescanned)]
	if in.Charset != "" {
		contentType = "text/html; charset=" + in.Charset
	}
	if a := c.ask(contentType, head[:min(len(head), len(bom))]); a.certain {
		return a.codec
	}
	if media != mediaHTML && media != mediaXHTML { // the library's other steps are HTML's alone
		return codec{}
	}
	// An ASCII opening that gives UTF-8 has declared it, so what follows cannot matter.
	if at := bytes.Index(head, []byte("charset")); at >= 0 {
		opening := head[:at+bytes.IndexByte(head[at:], '>')+1]
		if isASCII(opening) && c.ask(contentType, opening).encoding == nil {
			return codec{}
		}
	}
	_, name, _ := charset.DetermineEncoding(head, contentType)
	return codecNamed(name)
}

func (c *charsets) ask(contentType string, opening []byte) answer {
	c.key = append(append(append(c.key[:0], contentType...), '\n'), opening...)
	a, ok := c.answers[string(c.key)]
	if ok {
		return a
	}
	_, name, certain := charset.DetermineEncoding(opening, contentType)
	a = answer{codecNamed(name), certain}
	if c.answers == nil || len(c.answers) == maxAnswers {
		c.answers = map[string]answer{}
	}
	if len(c.key) <= 2*prescanned {
		c.answers[string(c.key)] = a
	}
	return a
}

func isASCII(b []byte) bool {
	var all byte
	for _, c := range b {
		all |= c
	}
	return all < 0x80
}
