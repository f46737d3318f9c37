package writer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// An enclosure says how an element is written whose meaning a browser shows by its
// position or by added marks. It is the same in text and in Markdown.
type enclosure struct {
	before, after string
	instead       string // replaces the content, if it is not empty
}

func enclosureOf(n *html.Node) enclosure {
	text, whole := leadingText(n, 40)
	switch {
	case text == "":
		return enclosure{}
	case n.DataAtom == atom.Q && !strings.ContainsRune(`"'“‘„«`, firstRune(text)):
		return enclosure{before: "“", after: "”"}
	case n.DataAtom == atom.Rt:
		return enclosure{before: "(", after: ")"}
	case n.DataAtom == atom.Q || !whole || !followsText(n) && strings.Contains(text, " "): // small print
		return enclosure{}
	case n.DataAtom == atom.Sub && strings.Trim(text, "0123456789") == "":
		return enclosure{instead: strings.Map(func(digit rune) rune { return '₀' + digit - '0' }, text)}
	case n.DataAtom == atom.Sub:
		return script("_", n, text)
	case text[0] == '[' || strings.Trim(text, "®™©℠*†‡°$€£,. ") == "" || isOrdinalSuffix(n, text) || isCents(n, text):
		return enclosure{} // these stand apart, or belong to their word, as they are
	case findTag(n, atom.A) != nil || n.Parent.DataAtom == atom.A && n.PrevSibling == nil: // the mark of a footnote
		return enclosure{before: "[", after: "]"}
	}
	return script("^", n, text)
}

// script writes 2^31, but 2^(n+1) and x^(2)y, whose ends would be unclear.
func script(sign string, n *html.Node, text string) enclosure {
	isOneWord := strings.TrimFunc(strings.TrimLeft(text, "-−+"), isAlphanumeric) == ""
	isJoined := n.NextSibling != nil && n.NextSibling.Type == html.TextNode && isAlphanumeric(firstRune(n.NextSibling.Data))
	if isOneWord && !isJoined || text[0] == '(' && strings.IndexByte(text, ')') == len(text)-1 {
		return enclosure{before: sign}
	}
	return enclosure{before: sign + "(", after: ")"}
}

func followsText(n *html.Node) bool {
	before := n.PrevSibling
	return before != nil && before.DataAtom != atom.Br && (before.Type != html.TextNode || !isSpace(lastRune(before.Data)))
}

// isOrdinalSuffix knows 1st and its like. It leaves out suffixes of one letter, which
// may be exponents.
func isOrdinalSuffix(n *html.Node, text string) bool {
	switch strings.ToLower(text) {
	case "st", "nd", "rd", "th", "er", "re", "ère", "ème":
		return followsText(n)
	}
	return false
}

// isCents reports whether a superscript is the end of a price, as in 169<sup>.99</sup>.
func isCents(n *html.Node, text string) bool {
	if len(text) != len(".99") || text[0] != '.' && text[0] != ',' || strings.Trim(text[1:], "0123456789") != "" || n.PrevSibling == nil {
		return false
	}
	before, _ := edgeOf(n.PrevSibling, func(n *html.Node) *html.Node { return n.LastChild })
	around, _ := leadingText(n.Parent, 40)
	return before.Type == html.TextNode && unicode.IsDigit(lastRune(before.Data)) &&
		strings.ContainsFunc(around, func(c rune) bool { return unicode.Is(unicode.Sc, c) })
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func firstRune(text string) rune {
	c, _ := utf8.DecodeRuneInString(text)
	return c
}

func lastRune(text string) rune {
	c, _ := utf8.DecodeLastRuneInString(text)
	return c
}

// writeEnclosed writes an element of roleEnclosed through a writer's two methods.
func writeEnclosed(n *html.Node, text func(string), children func(*html.Node)) {
	marks := enclosureOf(n)
	if marks.instead != "" {
		text(marks.instead)
		return
	}
	text(marks.before)
	children(n)
	text(marks.after)
}
