package outputs

import (
	"strings"
	"unicode"
)

// Text replaces what a terminal would obey rather than show, and keeps line ends and tabs.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// Line is Text on one line, without the marks that reorder what follows them.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, Text(strings.Join(strings.Fields(s), " ")))
}

// Cell is Text that a spreadsheet shows rather than computes. Negative numbers stay numbers.
func Cell(s string) string {
	s = Text(s)
	digits, negative := strings.CutPrefix(s, "-")
	if negative && digits != "" && strings.Trim(strings.Replace(digits, ".", "", 1), "0123456789") == "" {
		return s
	}
	if strings.IndexAny(strings.TrimSpace(s), "=+-@＝＋－＠") == 0 || strings.IndexAny(s, "\t\n") == 0 {
		return "'" + s
	}
	return s
}
