// Package robots reads robots.txt by RFC 9309 and says what it allows.
//
// It sees only a file's bytes. Fetching the file, its redirects, what an error
// status means and when it expires are left to the caller. Start with [Parse].
package robots

import (
	"strings"
	"time"
)

// Rules is what one robots.txt asks of one crawler. The zero value and nil allow
// everything. It is safe for concurrent use.
type Rules struct {
	// CrawlDelay is the longest that the crawler's groups ask for, up to a year.
	CrawlDelay time.Duration
	// Sitemaps are as written, so they may be relative or no URLs at all.
	Sitemaps []string

	// Invariant: the longest patterns come first, and Allow before Disallow of the same
	// length, so the first rule that matches decides.
	rules []rule
}

type rule struct {
	pattern string // in the form of canonical
	text    string // the line as written, without its comment
	line    int32
	literal int32 // the length of the pattern before its first "*" or "$"
	allow   bool
}

// Allows reports whether the crawler may request target, a URL's path and query.
func (r *Rules) Allows(target string) bool {
	decider := r.decide(target)
	return decider == nil || decider.allow
}

// Explain returns the number and text of the line that decides about target, or
// 0 and "" if it is allowed because no rule applies.
func (r *Rules) Explain(target string) (line int, text string) {
	if decider := r.decide(target); decider != nil {
		return int(decider.line), decider.text
	}
	return 0, ""
}

// Size estimates the bytes of memory that r holds.
func (r *Rules) Size() int {
	if r == nil {
		return 0
	}
	const rulesSize, ruleSize, stringSize = 64, 48, 16
	size := rulesSize + ruleSize*cap(r.rules) + stringSize*cap(r.Sitemaps)
	for _, rule := range r.rules {
		size += len(rule.text)
		if !strings.HasSuffix(rule.text, rule.pattern) {
			size += len(rule.pattern)
		}
	}
	for _, sitemap := range r.Sitemaps {
		size += len(sitemap)
	}
	return size
}

func (r *Rules) decide(target string) *rule {
	if r == nil || len(r.rules) == 0 {
		return nil
	}
	text := canonical(target, false)
	if text == "/robots.txt" {
		return nil
	}
	_, query, _ := strings.Cut(text, "?")
	for i := range r.rules {
		rule := &r.rules[i]
		if n := int(rule.literal); n <= len(text) && text[:n] == rule.pattern[:n] && matchesRest(rule.pattern[n:], text[n:], len(query)) {
			return rule
		}
	}
	return nil
}
