package facts

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// A longer text is a sentence about an author, and no name; a longer list is cut.
const (
	maxNameBytes = 100
	maxNameWords = 9
	maxAuthors   = 50
)

var (
	// byWords are the words that introduce an author.
	byWords = regexp.MustCompile(`(?i)^(?:(?:(?:written|posted|published|story|words|article|created|started|authored)\s+)?by\b|authors?\s*:|(?:von|par|por|door)\s)\s*:?\s*`)
	// afterName is what a byline goes on with.
	afterName = regexp.MustCompile(`(?i)\s*(?:[|•·»]|\s[-–—/]\s|\s(?:on|in|at)\s|\b(?:published|updated|posted|last updated|reviewed)\b)`)
)

// cleanName returns the name in an author's field, or "" if the field holds something else.
func cleanName(text string) string {
	if len(text) > 4*maxNameBytes {
		return ""
	}
	name := strings.Join(strings.Fields(html.UnescapeString(text)), " ")
	name = strings.Trim(byWords.ReplaceAllString(name, ""), " ,:;|-–—")
	if len(name) > maxNameBytes || strings.Count(name, " ") >= maxNameWords || !strings.ContainsFunc(name, unicode.IsLetter) ||
		strings.Contains(name, "://") || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "www.") {
		return ""
	}
	switch strings.ToLower(name) {
	case "author", "authors", "about the author", "null", "undefined", "unknown", "sign in", "log in", "learn more", "read more":
		return ""
	}
	return name
}

// nameInByline returns the name in a line such as "By Ann Lee | 3 May 2024".
func nameInByline(line string) string {
	line = byWords.ReplaceAllString(line, "")
	if at := afterName.FindStringIndex(line); at != nil {
		line = line[:at[0]]
	}
	if _, at := findDate(line); at >= 0 {
		line = line[:at]
	}
	return cleanName(line)
}

func startsWithCapital(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return unicode.IsUpper(first)
}

func joinNames(fields []string) string {
	var names []string
	for _, field := range fields[:min(len(fields), maxAuthors)] {
		if name := cleanName(field); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
