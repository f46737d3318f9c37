// Package parse builds the tree of an HTML page, within a budget.
//
// The tree is made of x/net/html's nodes, by the HTML standard's rules with scripting off.
// That library's own parser serves as the tests' oracle only: it cannot be told to stop or
// to count its nodes, and it takes several times as long (docs/performance.md). The tree
// differs from the library's in these ways:
//
//   - A template element is empty, unless it is a declarative shadow root.
//   - Elements nested deeper than 512 are empty, and their content follows them.
//   - Only the first 256 attributes of a tag are read.
//   - There is no doctype node, no NUL character, and SVG's names stay in lower case.
//   - Frames and framesets stay where they stand, even in a body.
//
// Start with [HTML].
package parse

import (
	"bytes"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// A Tree is a parsed page.
type Tree struct {
	Root    *html.Node
	builder *builder
}

// builders keeps the memory of released trees.
var builders = sync.Pool{New: func() any { return new(builder) }}

// ExpectedMemory estimates from a page's size what [HTML] will charge to its meter.
func ExpectedMemory(pageSize int) int { return 6*pageSize + 2*slabBytes }

// HTML parses a page of UTF-8, to which it keeps no reference. With isXML, "/>" closes any
// element and CDATA sections are text. It fails only if the meter does.
func HTML(page []byte, isXML bool, meter *budget.Meter) (Tree, error) {
	// One copy of the page, and at most one more in strings with character references.
	if err := meter.Use(2 * len(page)); err != nil {
		return Tree{}, err
	}
	b := builders.Get().(*builder)
	tree := Tree{Root: b.build(normalize(page), isXML, meter), builder: b}
	if err := meter.Err(); err != nil {
		tree.Release()
		return Tree{}, err
	}
	return tree, nil
}

// Release lets a later page use the tree's nodes. Strings taken from them stay valid.
func (t Tree) Release() {
	t.builder.reset()
	builders.Put(t.builder)
}

// normalize returns the page as valid UTF-8, with "\n" for each line break and no NULs.
func normalize(page []byte) []byte {
	if !utf8.Valid(page) {
		page = bytes.ToValidUTF8(page, []byte("\uFFFD"))
	}
	for _, change := range [...][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\x00", ""}} {
		if bytes.IndexByte(page, change[0][0]) >= 0 {
			page = bytes.ReplaceAll(page, []byte(change[0]), []byte(change[1]))
		}
	}
	return page
}
