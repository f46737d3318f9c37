// Package redact takes a login's secret out of the text that a site sends back.
//
// Sites escape different characters, and each in several ways, so the package reads the escapes of the text
// instead of listing the secret's spellings. Start with [Everywhere] and [InPage].
package redact

import (
	"encoding/hex"
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Everywhere replaces the secret in text, however it is escaped for a URL, HTML, JSON or a script.
func Everywhere(text, secret string) string {
	return replace(text, secret, func(_, _ string) bool { return true })
}

// InPage is Everywhere, unless a page may well have the secret by chance, as it may a word or a short number.
// Replacing all of those would spoil the page's text and links, and so give the secret away.
// Such a secret is replaced only where it is the value of a password, or of the form's field with this name.
func InPage(text, field, secret string) string {
	hasOther := func(is func(rune) bool) bool {
		return strings.ContainsFunc(secret, func(r rune) bool { return !is(r) })
	}
	if len(secret) >= 12 || len(secret) >= 6 && hasOther(unicode.IsLetter) && hasOther(unicode.IsDigit) {
		return Everywhere(text, secret)
	}
	var labels *labels // compiled only for a page that has the secret
	return replace(text, secret, func(before, after string) bool {
		if labels == nil {
			labels = newLabels(field)
		}
		return labels.surround(before, after)
	})
}

// labels find the name that a value has in a sentence, a table, a query, a cookie, JSON or an input.
type labels struct {
	before               *regexp.Regexp
	valueKey, laterInTag *regexp.Regexp // for an input whose name comes after its value
	end                  *regexp.Regexp // of a value; a word, a path or a host name would go on
}

func newLabels(field string) *labels {
	label := `(?i:pass(?:word|wort|wd|code|phrase)|(?:\b|_)(?:pass|pwd?|pin|secret|` + regexp.QuoteMeta(field) + `))`
	return &labels{
		before:     regexp.MustCompile(label + `(?:\]|%5D)?(?:(?:[\s"':=\\]|&quot;|%3[AD]|%22|\bis\b|</?(?:t[dh]|d[dt]|b|i|em|strong|code|span|label|div|p)\b[^<>]*>)+|["'\s][^<>]*\bvalue=["']?)$`),
		valueKey:   regexp.MustCompile(`<input\b[^<>]*\bvalue=["']?$`),
		laterInTag: regexp.MustCompile(`^[^<>]*` + label + `["'\s>]`),
		end:        regexp.MustCompile(`^\.?(?:$|[^\pL\d/_.=-])`),
	}
}

func (l *labels) surround(before, after string) bool {
	const reach = 200
	before, after = before[max(0, len(before)-reach):], after[:min(len(after), reach)]
	return l.end.MatchString(after) && (l.before.MatchString(before) || l.valueKey.MatchString(before) && l.laterInTag.MatchString(after))
}

// replace replaces each spelling of the secret that isSecret accepts, given the text on either side of it.
func replace(text, secret string, isSecret func(before, after string) bool) string {
	if secret == "" {
		return text
	}
	var out strings.Builder
	copied := 0
	for at := 0; at < len(text); at++ {
		if b := text[at]; b != secret[0] && b != '%' && b != '&' && b != '\\' && b != '+' && b < utf8.RuneSelf {
			continue
		}
		if rest, ok := cutSpelling(text[at:], secret); ok && isSecret(text[:at], rest) {
			out.WriteString(text[copied:at] + "REDACTED")
			copied = len(text) - len(rest)
			at = copied - 1
		} else if strings.HasPrefix(text[at:], `\\`) {
			at++ // the second backslash starts no escape, and JSON would be invalid without it
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// cutSpelling returns the text after the secret, if the text starts with a spelling of it.
func cutSpelling(text, secret string) (rest string, ok bool) {
	if secret == "" || text == "" {
		return text, secret == ""
	}
	// The escape comes first, since "a&" is also the start of "a&amp;".
	for _, r := range [...]reading{unescape(text), {text[:1], 1}} {
		remaining, found := strings.CutPrefix(secret, r.meaning)
		if !found && len(r.meaning) == 1 { // the byte may be a letter in Latin-1
			remaining, found = strings.CutPrefix(secret, string(rune(r.meaning[0])))
		}
		if found && r.size > 0 {
			if rest, ok := cutSpelling(text[r.size:], remaining); ok {
				return rest, true
			}
		}
	}
	return "", false
}

// A reading is what the first bytes of a text stand for.
type reading struct {
	meaning string
	size    int
}

// unescape reads the escape at the start of text. It returns the zero reading if there is none.
func unescape(text string) reading {
	const longestEntity = 12
	switch {
	case text[0] == '+':
		return reading{" ", 1}
	case text[0] == '%':
		return hexByte(text, len("%"))
	case text[0] == '&':
		size := strings.IndexByte(text[:min(len(text), longestEntity)], ';') + 1
		if meaning := html.UnescapeString(text[:size]); meaning != text[:size] {
			return reading{meaning, size}
		}
	case strings.HasPrefix(text, `\x`):
		return hexByte(text, len(`\x`))
	case strings.HasPrefix(text, `\u`):
		for _, size := range [...]int{len(`\u00e9`), len(`\ud83d\ude00`)} {
			var meaning string
			if size <= len(text) && json.Unmarshal([]byte(`"`+text[:size]+`"`), &meaning) == nil && meaning != string(utf8.RuneError) {
				return reading{meaning, size}
			}
		}
	case text[0] == '\\' && len(text) > 1:
		if i := strings.IndexByte("tnr", text[1]); i >= 0 {
			return reading{"\t\n\r"[i : i+1], 2}
		}
		return reading{text[1:2], 2}
	}
	return reading{}
}

// hexByte reads the two hexadecimal digits after an escape's prefix.
func hexByte(text string, prefix int) reading {
	value, err := hex.DecodeString(text[prefix:min(len(text), prefix+2)])
	if err != nil || len(value) == 0 {
		return reading{}
	}
	return reading{string(value), prefix + 2}
}
