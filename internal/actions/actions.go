// Package actions recognises the links that do something instead of showing a page:
// those that log out, and those that add to a cart or a wish list.
//
// It judges by the URL alone, and only by whole path segments and whole parameters. So
// /blog/how-to-log-out and /search?q=logout are pages. Start with [NewFilter].
package actions

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// Action is what a link does.
type Action uint8

// The actions.
const (
	None Action = iota
	LogOut
	AddToCart // or to a wish list
)

// Explain says why a link with this action is not requested.
func (a Action) Explain() string {
	does := "add to a cart or a wish list"
	if a == LogOut {
		does = "log out"
	}
	return "it looks like a link that would " + does + "; crawl.follow_actions = true requests such links"
}

// Filter finds the actions that a crawl avoids. The zero value finds none.
type Filter struct{ logOut, addToCart bool }

// NewFilter returns the filter for a crawl. A crawl without credentials has no login to lose.
func NewFilter(cfg *settings.Config) Filter {
	if cfg.Crawl.FollowActions {
		return Filter{}
	}
	return Filter{logOut: settings.HasCredentials(cfg), addToCart: true}
}

// Labels returns a regular expression for the whole label of a button that acts, or "" if the crawl
// avoids none. A button may act through a URL that says nothing, or without any request.
func (f Filter) Labels() string {
	const adds = `add to (my |your )?(shopping )?(cart|basket|bag|wish ?list)`
	switch {
	case f.logOut:
		return `^\W*(` + adds + `|(log|sign)[ -]?(out|off))\W*$`
	case f.addToCart:
		return `^\W*` + adds + `\W*$`
	}
	return ""
}

// Of returns the action of a URL's path and query, if the crawl avoids it.
func (f Filter) Of(target string) Action {
	// Every way to add has the word "add" in it. Two vectorised searches so dismiss nearly all links.
	if f.addToCart && (strings.Contains(target, "dd") || strings.Contains(target, "DD")) && adds(target) {
		return AddToCart
	}
	if f.logOut && mayLogOut(target) && logsOut(target) {
		return LogOut
	}
	return None
}

func mayLogOut(target string) bool {
	lower := strings.ToLower(target)
	// Each of the words of isLogOut has one of these in it.
	for _, part := range [...]string{"out", "off", "meld", "logg", "connex", "ession", "sesion"} {
		if strings.Contains(lower, part) {
			return true
		}
	}
	return false
}

func logsOut(target string) bool {
	path, query, _ := strings.Cut(target, "?")
	return anyRoute(path, query, func(words []string) bool { return slices.ContainsFunc(words, isLogOut) }) || anyName(query, isLogOut)
}

func adds(target string) bool {
	path, query, _ := strings.Cut(target, "?")
	inRoute := func(words []string) bool {
		for i, word := range words {
			if isAddToCart(word) || i > 0 && isCart(words[i-1]) && isAdd(word) {
				return true
			}
		}
		// The cart is the page, and a parameter says what to do: /cart?add=1, /basket.php?action=add.
		return len(words) > 0 && isCart(words[len(words)-1]) && (anyName(query, isAdd) ||
			anyCommand(query, func(command []string) bool { return slices.ContainsFunc(command, isAdd) }))
	}
	// A script or a picture may be named after the button, but Shopify's carts do take /cart/add.js.
	return anyRoute(strings.Replace(path, "/cart/add.js", "/cart/add", 1), query, inRoute) || anyName(query, isAddToCart)
}

// anyRoute applies match to the words of the path, and to those of each parameter that names a command.
func anyRoute(path, query string, match func(words []string) bool) bool {
	return match(routeWords(path)) || anyCommand(query, match)
}

func anyCommand(query string, match func(words []string) bool) bool {
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		value = unescape(value)
		// MediaWiki names its commands as it does its articles, and Drupal names paths as others do searches.
		isCommand := namesCommand(fold(name)) || name == "title" && strings.Contains(value, ":") || name == "q" && strings.HasPrefix(value, "user/")
		if isCommand && match(routeWords(strings.NewReplacer("|", "/", ".", "/").Replace(value))) {
			return true
		}
	}
	return false
}

func anyName(query string, match func(word string) bool) bool {
	for parameter := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(parameter, "="); match(fold(name)) {
			return true
		}
	}
	return false
}

// routeWords returns each segment of a path as one folded word. It returns nil for the path of a file or an article.
func routeWords(path string) (words []string) {
	for segment := range strings.SplitSeq(path, "/") {
		segment, _, _ = strings.Cut(unescape(segment), ";")
		segment, extension, _ := strings.Cut(segment, ".")
		word := fold(segment)
		switch {
		case isFile(extension):
			return nil
		case word == "specialuserlogout": // it stands among a wiki's articles
			return []string{word}
		case word != "" && word != "index":
			words = append(words, word)
		}
	}
	for i := 1; i < len(words); i++ {
		if holdsArticles(words[i-1]) || isYear(words[i-1]) && len(words[i]) == 2 {
			return nil
		}
	}
	return words
}

// fold gives "Add-To-Cart" and "add_to_cart" the same form.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func isYear(word string) bool { return len(word) == 4 && word >= "1990" && word <= "2099" }
