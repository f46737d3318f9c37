package mirror

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// cssString matches a string in either kind of quotes.
const cssString = `"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\(?s:.))*'`

var (
	// cssToken matches what bears on finding addresses. Comments and strings match so that nothing inside them does.
	cssToken = regexp.MustCompile(`(?i)/\*(?s:.*?)(?:\*/|$)|\\(?s:.)|` + cssString +
		`|\burl\(\s*(?:` + cssString + `|(?:[^"'()\\]|\\(?s:.))*)\s*\)|@import\b|@namespace\b|image-set\(|[(){};]`)
	cssEscape  = regexp.MustCompile(`\\(?:[[:xdigit:]]{1,6}\s?|(?s:.))`)
	cssCharset = regexp.MustCompile(`^@charset "([^"]*)";`)
)

// rewriteStyleSheet returns a style sheet's copy, in UTF-8.
func rewriteStyleSheet(s *site, f *file, body []byte) string {
	var declared string
	if match := cssCharset.FindSubmatch(body); match != nil {
		declared = string(match[1])
	}
	label := cmp.Or(f.charset, declared)
	if label == "" && !utf8.Valid(body) {
		label = f.inheritedCharset
	}
	text, legacy := decodeText(body, label)
	l := newLinks(s, f, nil)
	l.legacyCharset = f.inheritedCharset
	if label != "" { // a guess is not passed on
		l.legacyCharset = nameOf(legacy)
	}
	return l.css(cssCharset.ReplaceAllLiteralString(text, `@charset "utf-8";`))
}

// css rewrites url(), @import and the strings of image-set().
func (l *links) css(text string) string {
	var (
		importing bool // the next string is an address
		namespace bool // the next url() is only a name
		imageSet  int  // parentheses open since image-set, its own included
	)
	return cssToken.ReplaceAllStringFunc(text, func(token string) string {
		switch first := token[0]; {
		case first == '/' || first == '\\':
		case first == '@':
			importing, namespace = strings.EqualFold(token, "@import"), strings.EqualFold(token, "@namespace")
		case first == '"' || first == '\'':
			if importing || imageSet == 1 {
				token = l.cssAddress(token)
			}
			importing = false
		case first == 'u' || first == 'U':
			if !namespace {
				token = token[:len("url(")] + l.cssAddress(strings.TrimSpace(token[len("url("):len(token)-1])) + ")"
			}
			importing = false
		case len(token) > 1:
			imageSet = 1
		case first == '(' && imageSet > 0:
			imageSet++
		case first == ')' && imageSet > 0:
			imageSet--
		case first != '(' && first != ')':
			importing, namespace, imageSet = false, false, 0
		}
		return token
	})
}

// cssAddress rewrites an address as it is written, with or without quotes.
func (l *links) cssAddress(written string) string {
	quote, reference := "", written
	if strings.HasPrefix(written, `"`) || strings.HasPrefix(written, "'") {
		quote, reference = written[:1], written[1:len(written)-1]
	}
	reference = cssEscape.ReplaceAllStringFunc(reference, func(escape string) string {
		if code, err := strconv.ParseUint(strings.TrimSpace(escape[1:]), 16, 32); err == nil {
			return string(rune(code))
		}
		return strings.TrimPrefix(escape[1:], "\n")
	})
	if strings.HasPrefix(reference, "#") { // an element of the page, whatever the base
		return written
	}
	rewritten, target := l.to(reference)
	l.site.inherit(target, l.legacyCharset)
	if rewritten == reference {
		return written
	}
	var out strings.Builder
	for _, r := range rewritten {
		if r <= ' ' || strings.ContainsRune(`"'()\<`, r) { // "<" could end a <style> element
			out.WriteString(`\` + strconv.FormatInt(int64(r), 16) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return quote + out.String() + quote
}
