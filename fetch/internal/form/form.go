// Package form finds a login form in a page's tree, and submits it by the HTML standard's rules,
// as a browser without scripts would. Start with [Find] and [Encode].
package form

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Page is a parsed page.
type Page struct {
	Root    *html.Node
	URL     string
	Charset string // the name of its encoding
}

// form is a form element, and its controls in the order of the page.
type form struct {
	node     *html.Node
	controls []*html.Node
}

// Find returns the entries of the form that selector matches, with values filled in. If selector is
// nil, it takes the form that has a control for each of values. The error continues a sentence.
func Find(page Page, selector cascadia.Matcher, values map[string]string) (*wire.LoginForm, error) {
	all, names := formsOf(page.Root), slices.Sorted(maps.Keys(values))
	fitting := slices.DeleteFunc(slices.Clone(all), func(f *form) bool {
		if selector != nil {
			return !selector.Match(f.node)
		}
		return slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(f.names(true), name) })
	})
	switch {
	case len(all) == 0:
		return nil, errors.New("it has no form; if a script makes the form, save a browser's cookies in fetch.cookies_file")
	case len(fitting) == 0 && selector != nil:
		return nil, errors.New("none of its forms matches the selector; correct form in the [[login]] table")
	case len(fitting) == 0:
		var found [][]string
		for _, f := range all[:min(len(all), 5)] {
			names := f.names(false)
			found = append(found, names[:min(len(names), 10)])
		}
		return nil, fmt.Errorf("none of its forms has the inputs %q; they have %.40q; use those names in the [[login]] table", names, found)
	}
	// A form for signing up often has the same inputs, and more.
	chosen := slices.MinFunc(fitting, func(a, b *form) int { return len(a.names(false)) - len(b.names(false)) })
	return chosen.submission(page, values)
}

// formsOf returns the page's forms, each with the controls that it owns.
func formsOf(root *html.Node) (all []*form) {
	byNode, byID := map[*html.Node]*form{}, map[string]*form{}
	for _, n := range cascadia.QueryAll(root, cascadia.MustCompile("form")) {
		f := &form{node: n}
		all, byNode[n] = append(all, f), f
		if id := attribute(n, "id"); id != "" && byID[id] == nil {
			byID[id] = f
		}
	}
	// A form that opens between the rows of a table is left empty by the parser, and owns the controls that follow.
	var inTable *form
	for _, n := range cascadia.QueryAll(root, cascadia.MustCompile("form, input, select, textarea, button")) {
		if n.Data == "form" {
			inTable = nil
			if n.FirstChild == nil && slices.Contains([]string{"table", "tbody", "thead", "tfoot", "tr"}, n.Parent.Data) {
				inTable = byNode[n]
			}
			continue
		}
		owner := inTable
		for parent := range n.Ancestors() {
			if byNode[parent] != nil {
				owner = byNode[parent]
				break
			}
		}
		if has(n, "form") {
			owner = byID[attribute(n, "form")]
		}
		if owner != nil {
			owner.controls = append(owner.controls, n)
		}
	}
	return all
}

// names lists the names of the controls that a person fills in, or of all.
func (f *form) names(all bool) (names []string) {
	for _, n := range f.controls {
		if name := attribute(n, "name"); name != "" && (all || typeOf(n) != "hidden" && !isButton(n)) {
			names = append(names, name)
		}
	}
	return names
}

func (f *form) submission(page Page, values map[string]string) (*wire.LoginForm, error) {
	submitter := f.submitter(values)
	setting := func(name string) string { // the button may overrule the form
		if submitter != nil && has(submitter, "form"+name) {
			return attribute(submitter, "form"+name)
		}
		return attribute(f.node, name)
	}
	action, ok := Resolve(page, setting("action"))
	if !ok {
		return nil, errors.New("only a script can send its form; save a browser's cookies in fetch.cookies_file")
	}
	out := &wire.LoginForm{
		Action: action, Post: strings.EqualFold(setting("method"), "post"), Enctype: strings.ToLower(setting("enctype")),
		Charset: charsetOf(attribute(f.node, "accept-charset"), page.Charset),
	}
	out.Fields = fillIn(f.entries(submitter, out.Charset), values)
	return out, nil
}

// submitter returns the button that values names, or else the one that the Enter key presses. There may be none.
func (f *form) submitter(values map[string]string) (first *html.Node) {
	for _, n := range f.controls {
		if kind := typeOf(n); kind != "submit" && kind != "image" {
			continue
		}
		if value, named := values[attribute(n, "name")]; named && value == attribute(n, "value") {
			return n
		}
		first = cmp.Or(first, n)
	}
	return first
}

// Resolve returns the URL that a reference in the page leads to, if that is an http(s) URL.
func Resolve(page Page, reference string) (url string, ok bool) {
	var base urls.Base
	base.Reset(urls.WithoutRoute(page.URL), nil)
	if n := cascadia.Query(page.Root, cascadia.MustCompile("base[href]")); n != nil && reference != "" {
		base.Rebase([]byte(attribute(n, "href")))
	}
	resolved, ok := base.Resolve(nil, []byte(reference))
	return string(resolved), ok
}

// Says returns what a person would read on a page that refuses a login: its
// error message, or else all of a short page, or else its title.
func Says(root *html.Node) string {
	const shortPage = 200
	alerts := cascadia.MustCompile(`[role=alert], [class*=error], [id*=error], [class*=danger], [class*=invalid], .alert, .flash`)
	for _, n := range cascadia.QueryAll(root, alerts) {
		if text := textOf(n); text != "" && len(text) <= shortPage && !has(n, "hidden") {
			return text
		}
	}
	body := textOf(cascadia.Query(root, cascadia.MustCompile("body")))
	if body != "" && len(body) <= shortPage {
		return body
	}
	return cmp.Or(textOf(cascadia.Query(root, cascadia.MustCompile("title"))), body)
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func has(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

// textOf returns an element's text on one line. n may be nil.
func textOf(n *html.Node) string {
	if n == nil {
		return ""
	}
	var words []string
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode && inner.Parent.Data != "script" && inner.Parent.Data != "style" {
			words = append(words, strings.Fields(inner.Data)...)
		}
	}
	return strings.Join(words, " ")
}
