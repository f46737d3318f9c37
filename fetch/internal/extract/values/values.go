// Package values reads numbers, dates and truth values as the sites of any country write them.
//
// It never guesses: a text that can be read in two ways gives [ErrAmbiguous], unless the page's
// language settles it. Start with [Number], [Date] and [Bool].
package values

import (
	"errors"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/width"
)

// The reasons why a text gives no value.
var (
	ErrAmbiguous  = errors.New("it can be read in two ways")
	ErrUnreadable = errors.New("it is not of the type")
)

// parseLanguage reads a lang attribute or a Content-Language. It reports false if that names no one language.
func parseLanguage(name string) (language.Tag, bool) {
	tag, err := language.Parse(strings.TrimSpace(name))
	base, _, _ := tag.Raw()
	return tag, err == nil && len(base.String()) == 2 || base.String() == "fil" // other long codes include "und", "mul" and "zxx"
}

// DecimalMark returns "." or "," for a language such as "de-CH", or "" if the language is not known.
func DecimalMark(name string) string {
	tag, isKnown := parseLanguage(name)
	switch base, _, region := tag.Raw(); {
	case !isKnown, base.String() == "en" && region.String() == "ZA": // South Africa's standard has the comma, and its shops the point
		return ""
	case base.String() == "no": // Unicode's data knows Norwegian only as nb and nn
		return ","
	case strings.Contains(message.NewPrinter(tag).Sprintf("%.1f", 1.5), ","):
		return ","
	}
	return "."
}

// plain returns text with ASCII digits, and with one form each of the space, the apostrophe and the minus sign.
func plain(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r < unicode.MaxASCII:
			return r
		case unicode.IsDigit(r):
			return asciiDigit(r)
		case unicode.Is(unicode.Cf, r): // marks of direction, and joiners
			return -1
		case strings.ContainsRune("’‘ʼ´٬", r):
			return '\''
		case strings.ContainsRune("−–—‐‑", r):
			return '-'
		}
		return r
	}, width.Fold.String(text))), " ")
}

// asciiDigit relies on Unicode keeping each script's digits together, from zero to nine.
func asciiDigit(r rune) rune {
	first := r
	for unicode.IsDigit(first - 1) {
		first--
	}
	return '0' + (r-first)%10
}

// Bool reads a word for yes or no, or one for a product's availability.
func Bool(text string) (bool, error) {
	word := strings.ToLower(strings.TrimRight(plain(text), ".!"))
	if _, term, isSchema := strings.Cut(word, "schema.org/"); isSchema {
		word = term
	}
	switch word {
	case "true", "1", "yes", "y", "on", "ja", "oui", "sí", "si", "sì", "sim", "tak", "да", "evet", "はい", "是", "✓", "✔",
		"instock", "in stock", "available", "limitedavailability", "instoreonly", "onlineonly":
		return true, nil
	case "false", "0", "no", "n", "off", "nein", "non", "não", "nee", "nej", "nei", "nie", "нет", "hayır", "いいえ", "否", "✗", "✘",
		"outofstock", "out of stock", "soldout", "sold out", "unavailable", "discontinued":
		return false, nil
	}
	return false, ErrUnreadable
}
