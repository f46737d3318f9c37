package extract

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// A plan is the compiled settings for some URLs.
type plan struct {
	text, markdown     bool
	follow, items      cascadia.Matcher
	fields, itemFields []field
}

type rule struct {
	match *regexp.Regexp
	plan  plan
}

type field struct {
	name      string
	selector  cascadia.Matcher // nil for an item's own element
	attribute string           // "" for the text
}

func (e *Extractor) planFor(url string) *plan {
	for i := range e.rules {
		if e.rules[i].match.MatchString(url) {
			return &e.rules[i].plan
		}
	}
	return &e.plan
}

func (p plan) hasContent() bool { return p.text || p.markdown || len(p.fields) > 0 || p.items != nil }

// with returns p with the keys that r sets replaced. Errors name them under table.
func (p plan) with(table string, r settings.Rule) (_ plan, err error) {
	if r.Text != nil {
		p.text = *r.Text
	}
	if r.Markdown != nil {
		p.markdown = *r.Markdown
	}
	if r.Follow != "" {
		if p.follow, err = compile(table+".follow", r.Follow); err != nil {
			return p, err
		}
	}
	if r.Fields != nil {
		if p.fields, err = compileFields(table+".fields", r.Fields, false); err != nil {
			return p, err
		}
	}
	if r.Items.Selector != "" {
		if p.items, err = compile(table+".items.selector", r.Items.Selector); err != nil {
			return p, err
		}
	}
	if r.Items.Fields != nil {
		p.itemFields, err = compileFields(table+".items.fields", r.Items.Fields, true)
	}
	return p, err
}

func compileFields(table string, fields map[string]string, inItem bool) ([]field, error) {
	var compiled []field
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		selector, attribute := settings.SplitField(strings.TrimSpace(fields[name]))
		f := field{name: name, attribute: attribute}
		if selector != "" || !inItem {
			var err error
			if f.selector, err = compile(table+"."+name, selector); err != nil {
				return nil, err
			}
		}
		compiled = append(compiled, f)
	}
	return compiled, nil
}

func compile(key, selector string) (cascadia.Matcher, error) {
	group, err := cascadia.ParseGroup(selector)
	if err != nil {
		return nil, fmt.Errorf("%s: %q is not a CSS selector: %w", key, selector, err)
	}
	return group, nil
}
