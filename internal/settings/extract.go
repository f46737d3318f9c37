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
	Facts         []Fact            `toml:"facts" doc:"Any of description, language, canonical, robots, json_ld and links."`
	Follow        string            `toml:"follow" doc:"Follow only the links inside this CSS selector."`
	Timeout       time.Duration     `toml:"timeout" doc:"The longest that one call of a Go program's pipeline may take."`
	Fields        map[string]string `toml:"fields" doc:"name = \"CSS selector\" for text, or \"selector @attribute\"."`
	Items         Items             `toml:"items"`
	Rules         []Rule            `toml:"rule"`
}

// Items turns a repeated element into rows.
type Items struct {
	Selector string            `toml:"selector" doc:"Each element that matches becomes one item."`
	Fields   map[string]string `toml:"fields" doc:"An item's fields, matched inside its element."`
}

// Rule replaces the keys that it sets, for URLs that match. The first match wins.
type Rule struct {
	Match    string            `toml:"match" doc:"A regular expression for the URLs that this rule covers."`
	Text     *bool             `toml:"text" doc:"As in [extract]."`
	Markdown *bool             `toml:"markdown" doc:"As in [extract]."`
	Follow   string            `toml:"follow" doc:"As in [extract]."`
	Fields   map[string]string `toml:"fields" doc:"As in [extract]."`
	Items    Items             `toml:"items"`
}

// Fact is something that a page says of itself.
type Fact string

// The facts that can be extracted.
const (
	FactDescription Fact = "description"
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
