package settings

import (
	"strings"
	"time"
)

// Extract says what is taken from each page.
type Extract struct {
	Text          bool              `toml:"text" doc:"Add the page's text."`
	Markdown      bool              `toml:"markdown" doc:"Add the page as Markdown."`
	MarkdownLinks bool              `toml:"markdown_links" doc:"Keep the addresses of links and images in Markdown; false keeps only their text."`
	WholePage     bool              `toml:"whole_page" doc:"Take text and Markdown from the whole page, not only its main content."`
	Content       string            `toml:"content" doc:"A CSS selector. Take text and Markdown from the elements that match, instead of finding the main content."`
	Remove        string            `toml:"remove" doc:"A CSS selector. Leave the elements that match out of text and Markdown."`
	Facts         []Fact            `toml:"facts" doc:"The facts to add: any of description, author, published, language, canonical, robots, json_ld and links."`
	Follow        string            `toml:"follow" doc:"Follow only the links that match this CSS selector, or are inside an element that matches."`
	Timeout       time.Duration     `toml:"timeout" doc:"The time limit for one call of a Go program's pipeline."`
	Fields        map[string]string `toml:"fields" doc:"name = \"CSS selector\" for text, or \"selector @attribute\"."`
	Items         Items             `toml:"items"`
	Rules         []Rule            `toml:"rule"`
	Tables        []Table           `toml:"table"`
}

// Items turns a repeated element into rows.
type Items struct {
	Selector string            `toml:"selector" doc:"A CSS selector. Each element that matches becomes one item."`
	Fields   map[string]string `toml:"fields" doc:"An item's fields, matched inside its element."`
}

// Rule replaces the keys that it sets, for URLs that match. The first match wins.
type Rule struct {
	Match    string            `toml:"match" doc:"A regular expression for the URLs that this rule applies to."`
	Text     *bool             `toml:"text" doc:"Overrides the same key of [extract]."`
	Markdown *bool             `toml:"markdown" doc:"Overrides the same key of [extract]."`
	Content  string            `toml:"content" doc:"Overrides the same key of [extract]."`
	Remove   string            `toml:"remove" doc:"Overrides the same key of [extract]."`
	Follow   string            `toml:"follow" doc:"Overrides the same key of [extract]."`
	Fields   map[string]string `toml:"fields" doc:"Overrides the same key of [extract]."`
	Items    Items             `toml:"items"`
}

// Fact is a piece of metadata that a page declares.
type Fact string

// The facts that can be extracted.
const (
	FactDescription Fact = "description"
	FactAuthor      Fact = "author"
	FactPublished   Fact = "published"
	FactLanguage    Fact = "language"
	FactCanonical   Fact = "canonical"
	FactRobots      Fact = "robots"
	FactJSONLD      Fact = "json_ld"
	FactLinks       Fact = "links"
)

// SplitField splits "selector @attribute". Without an attribute the field is the
// element's text; without a selector it is taken from the item's own element.
func SplitField(field string) (selector, attribute string) {
	at := strings.LastIndexByte(field, '@')
	if at < 0 || strings.ContainsAny(field[at:], `]"') `) {
		return strings.TrimSpace(field), ""
	}
	return strings.TrimSpace(field[:at]), field[at+1:]
}
