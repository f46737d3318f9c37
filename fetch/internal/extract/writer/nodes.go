package writer

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func attribute(n *html.Node, key string) string {
	for i := range n.Attr {
		if n.Attr[i].Key == key {
			return n.Attr[i].Val
		}
	}
	return ""
}

// hasClass reports whether n has one of the classes.
func hasClass(n *html.Node, classes ...string) bool {
	for class := range strings.FieldsSeq(attribute(n, "class")) {
		for _, wanted := range classes {
			if class == wanted {
				return true
			}
		}
	}
	return false
}

// next returns the node after n in document order, or nil at the end of root. It enters
// n's children only if descend is set.
func next(n, root *html.Node, descend bool) *html.Node {
	if descend && n.FirstChild != nil {
		return n.FirstChild
	}
	for ; n != root; n = n.Parent {
		if n.NextSibling != nil {
			return n.NextSibling
		}
	}
	return nil
}

// maxLookAhead bounds the nodes that are searched to learn what an element is. Elements
// nest, so searching each one whole would be quadratic.
const maxLookAhead = 400

// find returns the first element that matches among the first nodes below root, or nil.
func find(root *html.Node, match func(*html.Node) bool) *html.Node {
	for n, seen := root.FirstChild, 0; n != nil && seen < maxLookAhead; n, seen = next(n, root, true), seen+1 {
		if n.Type == html.ElementNode && match(n) {
			return n
		}
	}
	return nil
}

func findTag(root *html.Node, tag atom.Atom) *html.Node {
	return find(root, func(n *html.Node) bool { return n.DataAtom == tag })
}

// leadingText returns at least the first limit bytes of an element's text, on one line,
// and whether that is all of it.
func leadingText(root *html.Node, limit int) (text string, whole bool) {
	var line []byte
	spaced := false
	n := root.FirstChild
	for seen := 0; n != nil && seen < maxLookAhead && len(line) <= limit; seen++ {
		if n.Type == html.TextNode {
			words, before, after := trim(n.Data)
			if words != "" && len(line) > 0 && (spaced || before) {
				line = append(line, ' ')
			}
			line = appendWords(line, words[:min(len(words), 4*limit)])
			spaced = after || spaced && words == ""
		}
		n = next(n, root, !isNeverShown(n))
	}
	return string(line), n == nil && len(line) <= limit
}

// wholeText returns all the text below root as it stands.
func wholeText(root *html.Node) string {
	var text strings.Builder
	for n := range root.Descendants() {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}

func elementAfter(n *html.Node) *html.Node {
	for n = n.NextSibling; n != nil && n.Type != html.ElementNode; n = n.NextSibling {
	}
	return n
}

func childElements(parent *html.Node) (children []*html.Node) {
	for n := range parent.ChildNodes() {
		if n.Type == html.ElementNode {
			children = append(children, n)
		}
	}
	return children
}

// isSpace counts control characters and the no-break space as white space, so that
// words can be searched for with an ordinary one.
func isSpace(c rune) bool { return c <= ' ' || c == '\u00a0' }

// isInvisible reports the characters that only say where a line may break.
func isInvisible(c rune) bool { return c == '\u00ad' || c == '\u200b' || c == '\ufeff' }

// trim returns a text without the white space at its ends, and whether each end had some.
func trim(text string) (words string, before, after bool) {
	words = strings.TrimLeftFunc(text, func(c rune) bool {
		before = before || isSpace(c)
		return isSpace(c) || isInvisible(c)
	})
	words = strings.TrimRightFunc(words, func(c rune) bool {
		after = after || isSpace(c)
		return isSpace(c) || isInvisible(c)
	})
	return words, before, after || before && words == ""
}

// appendWords appends a trimmed text with one space for each run of white space.
func appendWords(line []byte, words string) []byte {
	start, spaced := 0, false
	for i := 0; i < len(words); {
		c, size := rune(words[i]), 1
		if c >= utf8.RuneSelf {
			c, size = utf8.DecodeRuneInString(words[i:])
		}
		switch {
		case c == ' ' && !spaced:
			spaced = true
		case isSpace(c) || isInvisible(c):
			line, start = append(line, words[start:i]...), i+size
			if isSpace(c) && !spaced {
				line, spaced = append(line, ' '), true
			}
		default:
			spaced = false
		}
		i += size
	}
	return append(line, words[start:]...)
}

func oneLine(text string) string {
	words, _, _ := trim(text)
	return string(appendWords(nil, words))
}
