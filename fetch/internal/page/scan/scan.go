// Package scan finds the addresses in HTML and CSS, and a page's title and robots
// directives, without building a tree.
//
// It splits markup as the HTML standard's tokenizer does, with scripting off. The
// tokenizer of x/net/html allocates for every attribute, so it serves only as the
// tests' oracle. The package resolves nothing and never writes to its input. Start
// with [Scanner.HTML].
package scan

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"golang.org/x/text/encoding"
)

// Role says what a value is to its page.
type Role uint8

// The roles of values.
const (
	Link      Role = iota // where an anchor, a frame or a link element with rel=next leads
	Refresh               // where a meta refresh with a long delay leads
	Requisite             // something that the page needs to be shown
	Base                  // the href of a base element
	Title                 // the text of a title element, outside SVG
	Robots                // the content of a robots meta element
	Forward               // where a meta refresh with a short delay leads
	Charset               // the charset label of a meta element; only from [Scanner.Charset]

	// Related is the target of a canonical or hreflang link.
	Related

	// The rest are requisites of particular types.
	Icon
	Manifest
	LazyImage
	Frame // reported as a Link too, unless it is loaded lazily
	PreviewImage
	Feed
	Import    // the specifier of a static import
	ImportMap // the text of an import map
	Module    // the address of a module that a script or link element loads
	Srcdoc    // the markup in an iframe's srcdoc
)

// A Sink takes values in document order, as UTF-8 with entities decoded. A value
// is valid only during the call. Returning false ends the scan.
type Sink interface {
	Found(role Role, value []byte) bool
}

// Options describe a document and what is wanted from it.
type Options struct {
	Requisites bool
	Related    bool              // report the role Related
	XML        bool              // "/>" closes any element, and CDATA sections count
	Token      string            // the crawler's name in lower case; a meta element of this name has robots directives
	Decoder    *encoding.Decoder // for a single-byte charset; nil for UTF-8
}

// A Scanner holds buffers that are reused between documents. It is not safe for
// concurrent use.
type Scanner struct {
	document
	recoded, unescaped, address []byte
}

// document is the state of one scan.
type document struct {
	Options
	sink    Sink
	stopped bool
	svg     int // open svg elements
	inert   int // open template elements, whose content a browser does not show

	charsetsOnly bool // the scan is that of [Scanner.Charset]
	atLeast      int  // how far that scan goes even if the head has ended

	// The last tag.
	values     [attrCount][]byte
	present    uint32
	selfClosed bool
}

// Classes of bytes inside a tag.
const (
	space = 1 << iota
	endsName
	endsKey
	endsValue
	letter
)

var class = func() (t [256]uint8) {
	for _, c := range " \t\n\f\r" {
		t[c] = space | endsName | endsKey | endsValue
	}
	t['>'] = endsName | endsKey | endsValue
	t['/'] = endsName | endsKey
	t['='] = endsKey
	for c := 'a'; c <= 'z'; c++ {
		t[c], t[c-'a'+'A'] = letter, letter
	}
	return t
}()

// HTML scans a page. The scanner keeps no reference to b or sink afterwards.
func (s *Scanner) HTML(b []byte, o Options, sink Sink) {
	s.document = document{Options: o, sink: sink}
	s.tags(b)
	s.document = document{}
}

// tags is the hot loop. Invariant: each iteration starts outside any tag.
func (s *Scanner) tags(b []byte) {
	for i, ahead := 0, -1; i < len(b); {
		if i > ahead && !s.Requisites && s.svg|s.inert == 0 {
			if ahead = linkTags.next(b, i); ahead == len(b) {
				return
			}
			if endsInText(b[i:ahead]) {
				i = ahead
			}
		}
		if b[i] != '<' {
			n := bytes.IndexByte(b[i:], '<')
			if n < 0 {
				return
			}
			i += n
		}
		if i++; i+1 >= len(b) {
			return
		}
		closing := b[i] == '/'
		if closing {
			i++
		}
		start := i
		if class[b[i]]&letter == 0 {
			i = s.declaration(b, i, closing)
			continue
		}
		if i = until(b, i+1, endsName); i == len(b) {
			return
		}
		el := elOther
		if !closing && i == start+1 && b[start] == 'a' {
			el = elA
		} else if (!closing || s.svg|s.inert != 0) && elementIndex.mayHave(b[start], i-start) {
			el = elementNamed(b[start:i])
		}
		if closing || el == elOther && !s.Requisites {
			if b[i] == '>' {
				i++
			} else {
				i = skipTag(b, i)
			}
			if el != elOther {
				s.close(el)
			}
			continue
		}
		end, whole := s.readTag(b, i)
		if !whole {
			return
		}
		if s.Requisites {
			s.requisites(el)
			s.optionalRequisites(el, b[i:end])
		}
		if i = s.open(el, b, end); s.stopped {
			return
		}
	}
}

// until returns the index of the first byte from i on that is in the class, or len(b).
func until(b []byte, i int, in uint8) int {
	for uint(i) < uint(len(b)) && class[b[i]]&in == 0 {
		i++
	}
	return i
}

func skipSpace(b []byte, i int) int {
	for uint(i) < uint(len(b)) && class[b[i]]&space != 0 {
		i++
	}
	return i
}

// find returns the index of the first c from i on, or len(b). It reads a word at a
// time, since most values end before a call to IndexByte would pay.
func find(b []byte, i int, c byte) int {
	for range 4 {
		if i+8 > len(b) {
			break
		}
		if found := matches(binary.LittleEndian.Uint64(b[i:]), c); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
		i += 8
	}
	if n := bytes.IndexByte(b[i:], c); n >= 0 {
		return i + n
	}
	return len(b)
}

// skipTag returns the index after the tag whose name ends at i.
func skipTag(b []byte, i int) int {
	for i < len(b) {
		switch c := b[i]; {
		case c == '>':
			return i + 1
		case class[c]&endsName != 0:
			i++
		default:
			_, _, i = attributeValue(b, until(b, i+1, endsKey))
		}
	}
	return len(b)
}

// readTag is skipTag that keeps the attributes of interest; of two with one name,
// the first counts. A tag that the input cuts short is not whole, and is no tag.
func (s *Scanner) readTag(b []byte, i int) (next int, whole bool) {
	s.present = 0
	for slash := -1; i < len(b); {
		switch c := b[i]; {
		case c == '>':
			s.selfClosed = slash == i-1
			return i + 1, true
		case c == '/':
			slash = i
			i++
		case class[c]&space != 0:
			i++
		// These two attributes are the most common, so they are spared the search for their name.
		case c == 'h' && startsWith(b[i:], `href="`):
			from := i + len(`href="`)
			to := find(b, from, '"')
			s.keep(attrHref, b[from:to])
			i = to + 1
		case c == 'c' && startsWith(b[i:], `class="`):
			i = find(b, i+len(`class="`), '"') + 1
		default:
			key := b[i:until(b, i+1, endsKey)]
			var from, to int
			from, to, i = attributeValue(b, i+len(key))
			if attrIndex.mayHave(c, len(key)) {
				s.keep(attrNamed(key), b[from:to])
			}
		}
	}
	return len(b), false
}

func startsWith(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// keep notes an attribute of the tag that is being read, unless the tag has had it already.
func (s *Scanner) keep(a attr, value []byte) {
	if !s.has(a) {
		s.values[a] = value
		s.present |= 1 << a
	}
}

// attributeValue finds the value of the attribute whose name ends at i.
func attributeValue(b []byte, i int) (from, to, next int) {
	if i+1 >= len(b) || b[i] != '=' || b[i+1] != '"' {
		if i = skipSpace(b, i); i == len(b) || b[i] != '=' {
			return i, i, i
		}
		if i = skipSpace(b, i+1); i == len(b) || b[i] != '"' && b[i] != '\'' {
			to = until(b, i, endsValue)
			return i, to, to
		}
	} else {
		i++
	}
	to = find(b, i+1, b[i])
	return i + 1, to, min(to+1, len(b))
}
