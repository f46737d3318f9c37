package writer

import (
	"bytes"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// listing returns the code in an element as a reader would copy it: every character as
// it stands, without line numbers and buttons.
func (s *source) listing(root *html.Node) []byte {
	code := bytes.TrimRight(s.appendCode(nil, root), " \t\n")
	indented := len(code) - len(bytes.TrimLeft(code, " \t\n"))
	return code[bytes.LastIndexByte(code[:indented], '\n')+1:]
}

func (s *source) appendCode(code []byte, parent *html.Node) []byte {
	for n := parent.FirstChild; n != nil && s.meter.Err() == nil; n = n.NextSibling {
		switch {
		case s.omit[n] || n.Type == html.CommentNode:
		case n.Type == html.TextNode:
			if !isLayoutSpace(n) {
				code = append(code, strings.ReplaceAll(n.Data, "\r", "")...)
			}
		case n.DataAtom == atom.Br:
			code = append(code, '\n')
		case isNeverShown(n) || n.DataAtom == atom.Button || isCopyButton(n) || isGutter(n):
		case n.DataAtom == atom.Sup || n.DataAtom == atom.Sub:
			marks := enclosureOf(n)
			if marks.instead == "" {
				code = s.appendCode(append(code, marks.before...), n)
			}
			code = append(code, marks.instead+marks.after...)
		case isCodeLine(n):
			code = s.appendCodeLine(code, n)
		default:
			code = s.appendCode(code, n)
		}
	}
	return code
}

// appendCodeLine appends an element that a highlighter has made of one line, and which
// need not hold a line break.
func (s *source) appendCodeLine(code []byte, line *html.Node) []byte {
	code = endLine(code)
	start := len(code)
	code = s.appendCode(code, line)
	following := line.NextSibling
	switch {
	case hasClass(line, gatsbyLine):
		code = append(code, '\n')
	case following == nil || following.DataAtom == atom.Br:
	case following.Type == html.TextNode && strings.HasPrefix(following.Data, "\n") && !isLayoutSpace(following):
	case len(code) == start && (line.DataAtom == atom.Tr || strings.Contains(attribute(line, "class"), "line")):
		code = append(code, '\n') // an empty line
	default:
		code = endLine(code)
	}
	return code
}

func endLine(code []byte) []byte {
	if len(code) > 0 && code[len(code)-1] != '\n' {
		return append(code, '\n')
	}
	return code
}

func isCodeLine(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Div, atom.P, atom.Li, atom.Tr:
		return true
	}
	return hasClass(n, "line", "code-line", "token-line", gatsbyLine)
}

// gatsbyLine is the class of a marked line in Gatsby's listings, which takes the place of that line's break.
const gatsbyLine = "gatsby-highlight-code-line"

// isLayoutSpace reports whether a text is only the indentation of a table's or a list's markup.
func isLayoutSpace(text *html.Node) bool {
	switch text.Parent.DataAtom {
	case atom.Table, atom.Tbody, atom.Tr, atom.Ol, atom.Ul:
		return strings.TrimSpace(text.Data) == ""
	}
	return false
}

// isCodeBlock reports whether a code element is a listing, though it lies in no pre element
// that is being written.
func isCodeBlock(code *html.Node) bool {
	if code.DataAtom != atom.Code {
		return false
	}
	style := attribute(code, "style")
	return code.Parent.DataAtom == atom.Pre || find(code, func(n *html.Node) bool {
		return n.DataAtom == atom.Br || n.DataAtom == atom.Pre || isCodeLine(n)
	}) != nil || strings.Contains(style, "white-space") && strings.Contains(style, "pre") && strings.Contains(wholeText(code), "\n")
}

func isGutterClass(class string) bool {
	switch class {
	case "ln", "lnt", "lnr", "gutter", "rouge-gutter", "blob-num", "hljs-ln-numbers", "crayon-nums", "linenos", "lineno", "linenodiv":
		return true
	}
	return strings.Contains(class, "ine-num") || strings.Contains(class, "inenum") || strings.Contains(class, "ineNum") ||
		strings.Contains(class, "ine_num")
}

// isGutter reports whether an element of a listing holds its line numbers.
func isGutter(n *html.Node) bool {
	for class := range strings.FieldsSeq(attribute(n, "class")) {
		if isGutterClass(class) {
			// With such a class, a pre or code element asks a script to number its lines.
			return n.DataAtom != atom.Code && holdsOnlyNumbers(n)
		}
	}
	// A highlighter that uses no classes keeps its numbers from being selected.
	_, selectable, _ := strings.Cut(attribute(n, "style"), "user-select:")
	return strings.HasPrefix(strings.TrimSpace(selectable), "none") && holdsOnlyNumbers(n)
}

func holdsOnlyNumbers(n *html.Node) bool {
	text, _ := leadingText(n, 100)
	return strings.Trim(text, "0123456789 .:|") == ""
}

// isBesideCode reports whether the element after n is, or holds, a listing.
func isBesideCode(n *html.Node) bool {
	for _, sibling := range [...]*html.Node{elementAfter(n), n.PrevSibling} {
		if sibling != nil && (sibling.DataAtom == atom.Pre || findTag(sibling, atom.Pre) != nil) {
			return true
		}
	}
	return false
}

// codeOfTable returns the element that holds the listing, if a table only sets line
// numbers beside code. Otherwise it returns nil.
func codeOfTable(table *html.Node) *html.Node {
	numbers := findTag(table, atom.Td)
	if numbers == nil {
		return nil
	}
	code := elementAfter(numbers)
	if code == nil || elementAfter(code) != nil {
		return nil
	}
	pre := findTag(code, atom.Pre)
	isOneRow := elementAfter(numbers.Parent) == nil
	switch {
	case pre != nil && isOneRow && (isGutter(numbers) || countsUp(findTag(numbers, atom.Pre))):
		return pre
	case isGutter(numbers) && findTag(table, atom.Th) == nil:
		return numbers.Parent.Parent
	}
	return nil
}

// countsUp reports whether a pre element holds nothing but consecutive numbers.
func countsUp(pre *html.Node) bool {
	if pre == nil {
		return false
	}
	last := -1
	for n := range pre.Descendants() {
		if n.Type != html.TextNode {
			continue
		}
		for word := range strings.FieldsSeq(n.Data) {
			number, err := strconv.Atoi(word)
			if err != nil || last >= 0 && number != last+1 {
				return false
			}
			last = number
		}
	}
	return last > 0
}

// isCopyButton reports whether n is the control that copies a listing.
func isCopyButton(n *html.Node) bool {
	isButton := n.DataAtom == atom.Button || n.Data == "clipboard-copy"
	class := attribute(n, "class")
	isNamed := strings.Contains(class, "copy") || strings.Contains(class, "Copy") || strings.Contains(class, "clipboard")
	if !isButton && !isNamed {
		return false
	}
	text, whole := leadingText(n, 20)
	switch strings.ToLower(strings.TrimSuffix(text, "!")) {
	case "copy", "copied", "copy code", "copy to clipboard":
		// A highlighter may give such a class to the word itself, and a wrapper holds the listing.
		return n.DataAtom != atom.Code && n.DataAtom != atom.Pre && findTag(n, atom.Code) == nil
	}
	isNamed = isNamed || strings.HasPrefix(text, "Copy ")
	return isButton && isNamed && whole && findTag(n, atom.Code) == nil
}

// languageOf returns the language that a highlighter names on a listing, on the code
// element in it, or on a wrapper around it.
func languageOf(listing *html.Node) string {
	if code := findTag(listing, atom.Code); code != nil {
		if name, ok := namedLanguage(code); ok {
			return name
		}
	}
	for n, up := listing, 0; n != nil && up < 8; n, up = n.Parent, up+1 {
		if name, ok := namedLanguage(n); ok {
			return name
		}
		if n != listing && !isTablePart(n) && !strings.Contains(attribute(n, "class"), "highlight") && up >= 2 {
			break
		}
	}
	return ""
}

func isTablePart(n *html.Node) bool {
	return n.DataAtom == atom.Td || n.DataAtom == atom.Tr || n.DataAtom == atom.Tbody || n.DataAtom == atom.Table
}

func namedLanguage(n *html.Node) (name string, ok bool) {
	name = attribute(n, "data-lang") + attribute(n, "data-language")
	classes := strings.Fields(attribute(n, "class"))
	for i, class := range classes {
		for _, prefix := range [...]string{"language-", "lang-", "highlight-source-", "highlight-"} {
			if rest, found := strings.CutPrefix(class, prefix); found && name == "" {
				name = rest
			}
		}
		if (class == "brush:" || class == "sourceCode") && i+1 < len(classes) && name == "" {
			name = strings.TrimSuffix(classes[i+1], ";")
		}
	}
	switch {
	case name == "" || len(name) > 30 || strings.ContainsFunc(name, func(c rune) bool { return !isAlphanumeric(c) && !strings.ContainsRune("+#-._", c) }):
		return "", false
	case name == "default" || name == "none" || name == "undefined" || name == "auto":
		return "", true
	}
	return name, true
}
