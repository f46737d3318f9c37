package extract

import (
	"bytes"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/values"
)

// digitBreak stands between the digits of two elements, so that they are not read as one number.
const digitBreak = " | "

// numberTextOf is textOf for a number. It keeps apart the digits of different elements, so that
// $12<sup>99</sup> is 12.99, and <b>12</b><b>99</b> is at least not 1299.
func numberTextOf(element *html.Node) string {
	var text []byte
	for n := range element.Descendants() {
		if n.Type != html.TextNode || n.Data == "" || n.Parent.DataAtom == atom.Script || n.Parent.DataAtom == atom.Style {
			continue
		}
		trimmed, words := bytes.TrimRightFunc(text, unicode.IsSpace), strings.TrimSpace(n.Data)
		endsInDigit := len(trimmed) > 0 && isDigit(trimmed[len(trimmed)-1])
		isRaised := n.Parent.DataAtom == atom.Sup || n.Parent != element && n.Parent.Parent.DataAtom == atom.Sup
		switch {
		case words == "":
			text = append(trimmed, ' ')
		case endsInDigit && isRaised && len(words) == 2 && isDigit(words[0]) && isDigit(words[1]):
			text = append(append(trimmed, values.DecimalOnly...), words...)
		case endsInDigit && isDigit(n.Data[0]):
			text = append(append(text, digitBreak...), n.Data...)
		case endsInDigit && strings.ContainsAny(words[:1], ".,"), endsInMark(trimmed) && isDigit(words[0]):
			text = append(trimmed, words...) // a template's line breaks, around the mark of <b>12</b> <b>,</b> <b>99</b>
		default:
			text = append(text, n.Data...)
		}
	}
	return string(text)
}

// keepDigitsApart takes the part of an element's text that a regex has picked. In that text the digits of
// $12<sup>99</sup> have run together, so it returns the part as [numberTextOf] spells it.
func keepDigitsApart(part string, element *html.Node) string {
	const longestPrice = 64
	whole := numberTextOf(element)
	if len(part) > longestPrice || strings.Contains(whole, part) {
		return part
	}
	for i := 1; i < len(part); i++ {
		if !isDigit(part[i-1]) || !isDigit(part[i]) {
			continue
		}
		for _, mark := range []string{values.DecimalOnly, digitBreak} {
			if apart := part[:i] + mark + part[i:]; strings.Contains(whole, apart) {
				return apart
			}
		}
	}
	return part
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// endsInMark reports whether text ends in a digit and then a point or a comma.
func endsInMark(text []byte) bool {
	n := len(text)
	return n >= 2 && isDigit(text[n-2]) && (text[n-1] == '.' || text[n-1] == ',')
}
