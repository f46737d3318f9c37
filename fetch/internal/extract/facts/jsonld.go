// Package facts reads what a page says about itself: its JSON-LD, its author and its date.
//
// It changes nothing in the tree. Start with [JSONLD] and [Credits].
package facts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// JSONLD yields the page's JSON-LD values, each as valid JSON on one line. It mends the slips that
// sites commonly make, and leaves out a value that is broken in any other way.
func JSONLD(doc *html.Node) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		for n := range doc.Descendants() {
			if n.DataAtom != atom.Script || n.FirstChild == nil {
				continue
			}
			mediaType, _, _ := strings.Cut(outline.Attribute(n, "type"), ";")
			if strings.EqualFold(strings.TrimSpace(mediaType), "application/ld+json") && !yieldValues(n.FirstChild.Data, yield) {
				return
			}
		}
	}
}

// yieldValues yields the values in a script, and reports whether yield wants more.
func yieldValues(script string, yield func(json.RawMessage) bool) bool {
	var line bytes.Buffer
	if json.Compact(&line, []byte(script)) == nil {
		return yield(line.Bytes())
	}
	if !strings.Contains(script, `"`) { // a template escaped the script as if it were text
		script = html.UnescapeString(script)
	}
	decoder := json.NewDecoder(bytes.NewReader(mended(script)))
	for {
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return true
		}
		if !yield(value) {
			return false
		}
	}
}

// mended returns a script without white space, comments, the marks of HTML comments and CDATA
// sections, and commas that no value follows. Its strings are mended too.
func mended(script string) (out []byte) {
	depth := 0
	for script != "" {
		c := script[0]
		switch {
		case depth > 0 && c == '"':
			out, script = appendString(out, script)
			continue
		case strings.HasPrefix(script, "/*"):
			_, script, _ = strings.Cut(script[2:], "*/")
			continue
		case strings.HasPrefix(script, "//") && !strings.HasPrefix(strings.TrimLeft(script, "/ "), "<![CDATA["):
			_, script, _ = strings.Cut(script, "\n")
			continue
		case strings.HasPrefix(script, "<![CDATA["):
			script = script[len("<![CDATA["):]
			continue
		case c == '{' || c == '[':
			depth++
			out = append(out, c)
		case depth == 0 || c <= ' ': // whatever stands between values, such as "<!--", "]]>" or ";"
		case c == '}' || c == ']':
			depth--
			out = append(bytes.TrimRight(out, ","), c)
		case c == ',' && strings.IndexByte(",[{", out[len(out)-1]) >= 0:
		default:
			out = append(out, c)
		}
		script = script[1:]
	}
	return out
}

// appendString appends the JSON string that script begins with, and returns the rest of script.
// It escapes control characters, and backslashes that begin no escape.
func appendString(out []byte, script string) (_ []byte, rest string) {
	out = append(out, '"')
	for i := 1; i < len(script); i++ {
		switch c := script[i]; {
		case c == '"':
			return append(out, c), script[i+1:]
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		case c != '\\' || i+1 == len(script):
			out = append(out, c)
		case strings.IndexByte(`"\/bfnrtu`, script[i+1]) >= 0:
			out = append(out, c, script[i+1])
			i++
		case script[i+1] != '\'': // \' is JavaScript's way to write '
			out = append(out, c, c)
		}
	}
	return out, ""
}
