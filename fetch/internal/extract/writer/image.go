package writer

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// emojiOf returns the characters that an image stands in for, or "".
func emojiOf(img *html.Node) string {
	if hasClass(img, "emoji", "wp-smiley", "twemoji") {
		return attribute(img, "alt")
	}
	return ""
}

// isSpacer reports whether an image is too small to be seen, as a tracking pixel is too.
func isSpacer(img *html.Node) bool {
	isTiny := func(key string) bool { size := attribute(img, key); return size == "0" || size == "1" }
	return isTiny("width") || isTiny("height")
}

// ImageSource returns the address of the picture that a reader sees, or "". A page that
// loads images late keeps it in another attribute, and puts a placeholder in src.
func ImageSource(img *html.Node) string {
	for _, key := range [...]string{"data-src", "data-lazy-src", "data-original", "data-lazy", "data-srcset", "data-lazy-srcset", "src", "srcset"} {
		if address := addressIn(img, key); address != "" {
			return address
		}
	}
	if img.Parent.DataAtom == atom.Picture {
		for _, source := range outermost(img.Parent, func(n *html.Node) bool { return n.DataAtom == atom.Source }) {
			for _, key := range [...]string{"data-srcset", "srcset"} {
				if address := addressIn(source, key); address != "" {
					return address
				}
			}
		}
	}
	if fallback := elementAfter(img); fallback != nil && fallback.DataAtom == atom.Noscript {
		if twin := findTag(fallback, atom.Img); twin != nil {
			return addressIn(twin, "src")
		}
	}
	return ""
}

// addressIn returns the address in an attribute, or the last one of a srcset. It returns "" for a data URL.
func addressIn(n *html.Node, key string) string {
	value := strings.TrimSpace(attribute(n, key))
	if strings.HasPrefix(value, "data:") || value == "true" {
		return ""
	}
	if !strings.HasSuffix(key, "srcset") {
		return value
	}
	return LastInSrcset(value)
}

// LastInSrcset returns the last address in the value of a srcset, which is usually the largest picture.
func LastInSrcset(value string) (address string) {
	isAddress := true
	for word := range strings.FieldsSeq(value) {
		if isAddress {
			address = strings.TrimSuffix(word, ",")
		} else if _, joined, _ := strings.Cut(word, ","); joined != "" { // "2x,next.jpg"
			address = joined
		}
		isAddress = strings.HasSuffix(word, ",")
	}
	return address
}

// isForDarkTheme reports whether an image is the second copy of a picture, which only a dark theme shows.
func isForDarkTheme(img *html.Node) bool {
	_, fragment, _ := strings.Cut(attribute(img, "src"), "#")
	return fragment == "only-dark" || fragment == "gh-dark-mode-only" || hasClass(img, "only-dark", "dark-image") || hasClass(img.Parent, "dark-image")
}
