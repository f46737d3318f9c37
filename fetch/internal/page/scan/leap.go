package scan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Most tags hold no link and change nothing. The scanner leaps over them to the next
// "<" that may matter, and reads them one by one only if it cannot be sure that this
// "<" opens a tag.

// pairs has, for the byte after a "<", a bit for each second byte (modulo 32) with
// which the tag may matter.
type pairs [256]uint32

// linkPairs covers comments and the elements that count when requisites are not wanted.
var linkPairs = func() (t pairs) {
	t['!'], t['a'], t['A'] = 1<<32-1, 1<<32-1, 1<<32-1
	for _, el := range []element{
		elBase, elFrame, elIframe, elMeta, elNoembed, elNoframes, elPlaintext,
		elScript, elStyle, elSVG, elTemplate, elTextarea, elTitle, elXmp,
	} {
		name := elementNames[el]
		t[name[0]] |= 1 << (name[1] % 32)
		t[name[0]-'a'+'A'] = t[name[0]]
	}
	return t
}()

// next returns the index of the first "<" from i on that one of t's pairs follows, or len(b).
func (t *pairs) next(b []byte, i int) int {
	for i += skipBlocks(b[i:], t); i+2 < len(b); i++ {
		if b[i] != '<' {
			n := bytes.IndexByte(b[i:len(b)-2], '<')
			if n < 0 {
				break
			}
			i += n
		}
		if t[b[i+1]]>>(b[i+2]%32)&1 != 0 {
			return i
		}
	}
	return len(b)
}

// endsInText reports that markup surely ends outside any tag, given that it starts so
// and holds no comment or raw text. That is so if no "<" follows its last ">", and
// that ">" is not in a quoted value. If it were, the last such quote before it would
// be the one that opens the value, and would follow an "=" or white space.
func endsInText(markup []byte) bool {
	last := findLast(markup, '>')
	if last+1 < len(markup) && bytes.IndexByte(markup[last+1:], '<') >= 0 {
		return false
	}
	markup = markup[:last+1]
	return !mayOpen(markup, '"') && (bytes.IndexByte(markup, '\'') < 0 || !mayOpen(markup, '\''))
}

func mayOpen(markup []byte, quote byte) bool {
	i := findLast(markup, quote)
	return i > 0 && (markup[i-1] == '=' || class[markup[i-1]]&space != 0)
}

// findLast is bytes.LastIndexByte, a word at a time.
func findLast(b []byte, c byte) int {
	for ; len(b) >= 8; b = b[:len(b)-8] {
		if found := matches(binary.BigEndian.Uint64(b[len(b)-8:]), c); found != 0 {
			return len(b) - 1 - bits.TrailingZeros64(found)/8
		}
	}
	return bytes.LastIndexByte(b, c)
}

// matches returns a word whose lowest set bit is in the lowest byte of word that is c.
func matches(word uint64, c byte) uint64 {
	const ones = 0x0101010101010101
	word ^= ones * uint64(c)
	return (word - ones) &^ word & (ones << 7)
}
