package config

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/BurntSushi/toml"
	"github.com/andybalholm/cascadia"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func (k *checker) extract(e settings.Extract) {
	for i, fact := range e.Facts {
		oneOf(k, indexed("extract.facts", i), fact, FactDescription, FactAuthor, FactPublished, FactLanguage, FactCanonical, FactRobots, FactJSONLD, FactLinks)
	}
	k.positive("extract.timeout", e.Timeout)
	k.selectors("extract", Rule{Content: e.Content, Remove: e.Remove, Follow: e.Follow, Fields: e.Fields, Items: e.Items})
	for i, rule := range e.Rules {
		key := indexed("extract.rule", i)
		k.pattern(key+".match", rule.Match)
		k.selectors(key, rule)
	}
	k.tables(e.Tables)
}

func (k *checker) selectors(table string, rule Rule) {
	optional := map[string]string{"content": rule.Content, "remove": rule.Remove, "follow": rule.Follow}
	for key, name := range entries(table, optional) {
		if optional[name] != "" {
			k.selector(key, optional[name])
		}
	}
	fields, items := rule.Fields, rule.Items
	for key, name := range entries(table+".fields", fields) {
		selector, _ := settings.SplitField(fields[name])
		k.selector(key, selector)
	}
	switch {
	case items.Selector == "" && len(items.Fields) > 0:
		k.fail(table+".items.selector", "is missing", `name the repeated element, such as ".product"`)
	case items.Selector != "" && len(items.Fields) == 0:
		k.fail(table+".items.fields", "is missing", `say what to take from each item, as in fields = { name = "h2" }`)
	case items.Selector != "":
		k.selector(table+".items.selector", items.Selector)
	}
	for key, name := range entries(table+".items.fields", items.Fields) {
		if selector, _ := settings.SplitField(items.Fields[name]); selector != "" {
			k.selector(key, selector)
		}
	}
}

func (k *checker) selector(key, selector string) {
	if _, err := cascadia.Compile(selector); err != nil {
		k.fail(key, fmt.Sprintf("has the selector %q (%v)", selector, err), `use CSS such as "h1"; in a field, "a.next @href" gives an attribute`)
	}
}

// entries yields the full key and the name of each entry of a table, in a fixed order.
func entries[V any](table string, m map[string]V) iter.Seq2[string, string] {
	return func(yield func(key, name string) bool) {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			if !yield(settings.JoinKey(table, toml.Key{name}.String()), name) {
				return
			}
		}
	}
}
