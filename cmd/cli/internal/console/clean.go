package console

import (
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// isTerminalControl reports whether a terminal would act on r, or reorder text for it.
func isTerminalControl(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// CleanLines removes control characters except line feeds and tabs.
func CleanLines(text string) string {
	return strings.Map(func(r rune) rune {
		if isTerminalControl(r) {
			return -1
		}
		return r
	}, text)
}

// Clean makes text one line without control characters.
func Clean(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(CleanLines(text), "\n", " "), "\t", " ")
}

// Cleaning returns a writer that does what [CleanLines] does. Closing it leaves w open.
func Cleaning(w io.Writer) io.WriteCloser {
	return transform.NewWriter(w, runes.Remove(runes.Predicate(isTerminalControl)))
}
