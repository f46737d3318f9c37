package shell

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// HasOwnAnchors reports whether a page's headings got their anchors when the page was built,
// and no element waits for a script to fill it. Such a page may be short, but it has all its ids.
func HasOwnAnchors(body []byte) bool {
	var inHeading, hasAnchor, inEmptyContainer bool
	for z := html.NewTokenizer(bytes.NewReader(body)); ; {
		switch z.Next() {
		case html.ErrorToken:
			return hasAnchor
		case html.StartTagToken:
			tag := z.Token()
			id := valueOf(tag, "id")
			if isAppID(id) || tag.Data == "app-root" {
				return false
			}
			if isHeading(tag.DataAtom) {
				inHeading, hasAnchor = true, hasAnchor || id != ""
			} else if href := valueOf(tag, "href"); inHeading && len(href) > 1 && href[0] == '#' {
				hasAnchor = true
			}
			inEmptyContainer = tag.DataAtom == atom.Main || tag.DataAtom == atom.Div && id != "" || isCustom(tag.Data)
		case html.EndTagToken:
			if inEmptyContainer {
				return false
			}
			inHeading = inHeading && !isHeading(z.Token().DataAtom)
		case html.TextToken:
			inEmptyContainer = inEmptyContainer && len(bytes.TrimSpace(z.Raw())) == 0
		}
	}
}

func isHeading(tag atom.Atom) bool {
	return slices.Contains([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, tag)
}

// isCustom reports whether only a script defines an element. Redoc's lacks the hyphen that the standard asks for.
func isCustom(name string) bool { return strings.Contains(name, "-") || name == "redoc" }

func valueOf(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
