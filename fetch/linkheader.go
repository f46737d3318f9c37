package fetch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/http1"
)

var (
	// headerLink is one link of a Link header (RFC 8288): its target and its parameters.
	headerLink = regexp.MustCompile(`<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^,"])*)`)
	// linkParameter is a parameter's name, and its value with or without quotes.
	linkParameter = regexp.MustCompile(`;\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))`)
)

// headerLinks returns the targets of the Link headers that are wanted for one of their relations.
func headerLinks(head *http1.Head, wanted func(relation string, hasLanguage bool) bool) (targets []string) {
	for name, value := range head.Fields() {
		if !strings.EqualFold(string(name), "Link") {
			continue
		}
		for _, link := range headerLink.FindAllStringSubmatch(string(value), -1) {
			var relations []string
			hasLanguage := false
			for _, p := range linkParameter.FindAllStringSubmatch(strings.ToLower(link[2]), -1) {
				if p[1] == "rel" {
					relations = append(relations, strings.Fields(strings.Trim(p[2]+p[3], "'"))...)
				}
				hasLanguage = hasLanguage || p[1] == "hreflang"
			}
			if slices.ContainsFunc(relations, func(relation string) bool { return wanted(relation, hasLanguage) }) {
				targets = append(targets, link[1])
			}
		}
	}
	return targets
}

// nextLinks returns the first target of a Link header with the relation "next", or nothing.
func nextLinks(head *http1.Head) []string {
	targets := headerLinks(head, func(relation string, _ bool) bool { return relation == "next" })
	return targets[:min(len(targets), 1)]
}

// relatedLinks returns the canonical and hreflang targets of the Link headers.
func relatedLinks(head *http1.Head) []string {
	return headerLinks(head, func(relation string, hasLanguage bool) bool {
		return relation == "canonical" || relation == "alternate" && hasLanguage
	})
}

// canonicalLinks returns the canonical targets of the Link headers.
func canonicalLinks(head *http1.Head) []string {
	return headerLinks(head, func(relation string, _ bool) bool { return relation == "canonical" })
}
