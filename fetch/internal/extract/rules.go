package extract

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// A rule is the compiled settings for some URLs.
type rule struct {
	match              *regexp.Regexp // nil for the settings of [extract] itself
	text, markdown     bool
	mainContent        maincontent.Options
	follow, items      cascadia.Matcher
	fields, itemFields []field

	// These name selectors in the summary. matchKey is empty unless the rule has selectors of its own.
	matchKey, followKey, itemsKey string
}

// rules says what is extracted from each URL.
type rules struct {
	listed    []rule // the first that matches applies
	otherwise rule
}

type field struct {
	name, key string // key is the full one, in the settings
	source    source
}

func compileRules(cfg settings.Extract) (all rules, err error) {
	base := rule{mainContent: maincontent.Options{WholePage: cfg.WholePage}}
	all.otherwise, err = base.with("extract", settings.Rule{
		Text: &cfg.Text, Markdown: &cfg.Markdown, Follow: cfg.Follow, Fields: cfg.Fields, Items: cfg.Items,
		Content: cfg.Content, Remove: cfg.Remove,
	})
	if err != nil {
		return all, err
	}
	for i, keys := range cfg.Rules {
		table := fmt.Sprintf("extract.rule[%d]", i+1)
		r, err := all.otherwise.with(table, keys)
		if err != nil {
			return all, err
		}
		r.match, err = regexp.Compile(keys.Match)
		if err != nil {
			return all, fmt.Errorf("%s.match: %w", table, err)
		}
		if keys.Follow != "" || len(keys.Fields) > 0 || keys.Items.Selector != "" {
			r.matchKey = table + ".match"
		}
		all.listed = append(all.listed, r)
	}
	return all, nil
}

func (all *rules) forURL(url string) *rule {
	for i := range all.listed {
		if all.listed[i].match.MatchString(url) {
			return &all.listed[i]
		}
	}
	return &all.otherwise
}

// countMatch counts a page for the match of each rule that has selectors, since those are never tried if it never matches.
func (all *rules) countMatch(applied *rule) (counts []status.SelectorCounts) {
	for i := range all.listed {
		if r := &all.listed[i]; r.matchKey != "" {
			counts = append(counts, keyCounts(r.matchKey, r == applied))
		}
	}
	return counts
}

func (r rule) hasContent() bool { return r.text || r.markdown || len(r.fields) > 0 || r.items != nil }

// with returns r with the keys that are set in keys replaced. Errors name them under table.
func (r rule) with(table string, keys settings.Rule) (_ rule, err error) {
	if keys.Text != nil {
		r.text = *keys.Text
	}
	if keys.Markdown != nil {
		r.markdown = *keys.Markdown
	}
	if keys.Content != "" {
		r.mainContent.Content, err = compile(table+".content", keys.Content)
		if err != nil {
			return r, err
		}
	}
	if keys.Remove != "" {
		r.mainContent.Remove, err = compile(table+".remove", keys.Remove)
		if err != nil {
			return r, err
		}
	}
	if keys.Follow != "" {
		r.followKey = table + ".follow"
		r.follow, err = compile(r.followKey, keys.Follow)
		if err != nil {
			return r, err
		}
	}
	if keys.Fields != nil {
		r.fields, err = compileFields(table+".fields", keys.Fields, false)
		if err != nil {
			return r, err
		}
	}
	if keys.Items.Selector != "" {
		r.itemsKey = table + ".items.selector"
		r.items, err = compile(r.itemsKey, keys.Items.Selector)
		if err != nil {
			return r, err
		}
	}
	if keys.Items.Fields != nil {
		r.itemFields, err = compileFields(table+".items.fields", keys.Items.Fields, true)
	}
	return r, err
}

func compileFields(table string, fields map[string]string, inItem bool) ([]field, error) {
	var compiled []field
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		selector, attribute := settings.SplitField(strings.TrimSpace(fields[name]))
		f := field{name: name, key: table + "." + name, source: source{attribute: attribute}}
		if selector != "" || !inItem {
			var err error
			f.source.css, err = compile(f.key, selector)
			if err != nil {
				return nil, err
			}
		}
		compiled = append(compiled, f)
	}
	return compiled, nil
}

func compile(key, selector string) (cascadia.Matcher, error) {
	group, err := parseSelectors(selector)
	if err != nil {
		return nil, fmt.Errorf("%s: %q is not a CSS selector: %w", key, selector, err)
	}
	return group, nil
}
