package robots

import (
	"slices"
	"strings"
)

// Token returns the crawler's name in a User-Agent, in lower case and without a
// version. That is the first word, unless the first word is Mozilla and the crawler is
// named later, as in "Mozilla/5.0 (compatible; OwlBot/2.1)".
func Token(userAgent string) string {
	userAgent = strings.ToLower(strings.TrimSpace(userAgent))
	token := userAgent
	if i := strings.IndexAny(token, "/ \t(;,"); i >= 0 {
		token = token[:i]
	}
	if token != "mozilla" {
		return token
	}
	best, previous, depth := noEvidence, "", 0
	for word := range strings.FieldsFuncSeq(spaceParentheses.Replace(userAgent), isSeparator) {
		switch word {
		case "(":
			depth++
		case ")":
			depth--
		default:
			name, _, _ := strings.Cut(word, "/")
			if e := evidenceFor(word, previous, depth > 0); e > best {
				token, best = name, e
			}
		}
		previous = word
	}
	return token
}

var spaceParentheses = strings.NewReplacer("(", " ( ", ")", " ) ")

func isSeparator(c rune) bool { return c == ' ' || c == '\t' || c == ';' || c == ',' }

// evidence is how strongly a word of a browser-style User-Agent seems to name the crawler.
type evidence uint8

const (
	noEvidence      evidence = iota
	isProduct                // it has a version, or stands outside parentheses
	namedLikeABot            // it has "bot", "crawl" or "spider" in it
	afterCompatible          // the place that RFC 9309 shows
)

func evidenceFor(word, previous string, inParentheses bool) evidence {
	name, _, versioned := strings.Cut(word, "/")
	isAddress := strings.ContainsAny(name, ":@+") || strings.HasPrefix(name, "www.")
	switch {
	case name == "" || name[0] < 'a' && !versioned || isAddress || slices.Contains(browserWords, name):
		return noEvidence
	case previous == "compatible":
		return afterCompatible
	case strings.Contains(name, "bot") || strings.Contains(name, "crawl") || strings.Contains(name, "spider"):
		return namedLikeABot
	case versioned || !inParentheses:
		return isProduct
	}
	return noEvidence
}

// browserWords are the products that browsers name, and the words between them.
var browserWords = strings.Fields(`mozilla compatible like gecko khtml applewebkit safari version mobile build
	chrome chromium headlesschrome crios firefox fxios edg edge opr msie trident windows linux x11 macintosh ubuntu`)
