package scan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Most tags hold no link and change nothing. The scanner skips them, up to the next "<"
// that may matter. It reads the skipped tags one by one only if it cannot be sure that
// this "<" opens a tag.

// tagPrefixes is a set of the first two bytes of tag names. The first byte is the index,
// and the second, modulo 32, is the bit.
type tagPrefixes [256]uint32

// linkTags covers comments and the elements that count when requisites are not wanted.
var linkTags = func() (t tagPrefixes) {
	t['!'], t['a'], t['A'] = 1<<32-1, 1<<32-1, 1<<32-1
	for _, el := range []element{
		elBase, elFrame, elIframe, elLink, elMeta, elNoembed, elNoframes, elPlaintext,
		elScript, elStyle, elSVG, elTemplate, elTextarea, elTitle, elXmp,
	} {
		name := elementNames[el]
		t[name[0]] |= 1 << (name[1] % 32)
		t[name[0]-'a'+'A'] = t[name[0]]
	}
	return t
}()

// next returns the index of the first "<" from i on that one of t's prefixes follows, or len(b).
// It skips "<li" unless that starts "<lin", since list items are far more common than link elements.
func (t *tagPrefixes) next(b []byte, i int) int {
	for i += skipBlocks(b[i:], t); i+2 < len(b); i++ {
		if b[i] != '<' {
			n := bytes.IndexByte(b[i:len(b)-2], '<')
			if n < 0 {
				break
			}
			i += n
		}
		if t[b[i+1]]>>(b[i+2]%32)&1 != 0 && (b[i+1]|0x20 != 'l' || i+3 < len(b) && b[i+3]|0x20 == 'n') {
			return i
		}
	}
	return len(b)
}

// endsInText reports whether markup is certain to end outside any tag. The markup must
// start outside any tag, and have no comment or raw text. It ends outside a tag if no
// "<" follows its last ">", and that ">" is not in a quoted value. A ">" in a quoted
// value is recognised by the last quote before it, which follows an "=" or white space.
func endsInText(markup []byte) bool {
	last := findLast(markup, '>')
	if last+1 < len(markup) && bytes.IndexByte(markup[last+1:], '<') >= 0 {
		return false
	}
	markup = markup[:last+1]
	return !mayOpenValue(markup, '"') && (bytes.IndexByte(markup, '\'') < 0 || !mayOpenValue(markup, '\''))
}

func mayOpenValue(markup []byte, quote byte) bool {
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
