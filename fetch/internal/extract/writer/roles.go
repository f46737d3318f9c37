package writer

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// role is what a node means to a reader.
type role uint8

const (
	roleInline role = iota // nothing but its content
	roleSkipped
	roleText
	roleBreak
	roleSpaced // stands apart from the words beside it, as a button does
	roleEmphasis
	roleStrong
	roleStruck
	roleCode
	roleLink
	roleImage
	roleEnclosed // its content is written between two marks; see enclosure
	roleFormula

	// The roles from here on start a new line.
	roleBlock
	roleSkippedBlock
	roleParagraph
	roleHeading
	roleTitle // of a note, a tab or a details element
	roleCaption
	roleRule
	roleListing
	roleSignature
	roleQuote
	roleNote
	roleTabPanel
	roleList
	roleItem
	roleDefinitions
	roleTerm
	roleDefinition
	roleTable
)

func (r role) isBlock() bool { return r >= roleBlock }

func isNeverShown(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Svg, atom.Head, atom.Title, atom.Iframe, atom.Noembed, atom.Noframes, atom.Rp:
		return true
	}
	return false
}

func roleOfTag(tag atom.Atom) role {
	switch tag {
	case atom.A:
		return roleLink
	case atom.P:
		return roleParagraph
	case atom.Div, atom.Section, atom.Article, atom.Main, atom.Header, atom.Footer, atom.Nav, atom.Aside, atom.Address,
		atom.Center, atom.Form, atom.Fieldset, atom.Hgroup, atom.Dialog, atom.Search, atom.Body, atom.Option,
		atom.Textarea, atom.Tr, atom.Td, atom.Th, atom.Thead, atom.Tbody, atom.Tfoot, atom.Figure, atom.Details:
		return roleBlock
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return roleHeading
	case atom.Br:
		return roleBreak
	case atom.Button, atom.Label, atom.Input, atom.Select:
		return roleSpaced
	case atom.Em, atom.I, atom.Cite, atom.Dfn, atom.Var:
		return roleEmphasis
	case atom.Strong, atom.B:
		return roleStrong
	case atom.Del, atom.S, atom.Strike:
		return roleStruck
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		return roleCode
	case atom.Img:
		return roleImage
	case atom.Sup, atom.Sub, atom.Q, atom.Rt:
		return roleEnclosed
	case atom.Math:
		return roleFormula
	case atom.Summary, atom.Legend:
		return roleTitle
	case atom.Figcaption, atom.Caption:
		return roleCaption
	case atom.Hr:
		return roleRule
	case atom.Pre, atom.Listing, atom.Xmp, atom.Plaintext:
		return roleListing
	case atom.Blockquote:
		return roleQuote
	case atom.Ul, atom.Ol, atom.Menu, atom.Dir:
		return roleList
	case atom.Li:
		return roleItem
	case atom.Dl:
		return roleDefinitions
	case atom.Dt:
		return roleTerm
	case atom.Dd:
		return roleDefinition
	case atom.Table:
		return roleTable
	}
	return roleInline
}

// roleOf decides by the tag, and then by the classes that common generators of pages give.
func (s *source) roleOf(n *html.Node) role {
	switch n.Type {
	case html.TextNode:
		if s.omit[n] {
			return roleSkipped
		}
		return roleText
	case html.CommentNode:
		return roleSkipped
	}
	if isTeXScript(n) { // content, though the caller takes every script for hidden
		return roleFormula
	}
	byTag := roleOfTag(n.DataAtom)
	switch {
	case s.omit[n] || isNeverShown(n) || isPermalink(n) || isCopyButton(n):
		return skipped(byTag)
	case byTag == roleCode && isCodeBlock(n):
		return roleListing
	case byTag == roleTerm && find(n, isSignatureName) != nil:
		return roleSignature
	case n.Data == "mjx-container" && holdsFormula(n):
		return roleFormula
	case len(n.Attr) == 0:
		return byTag
	case isTabList(n) && s.labelPanels(n):
		return roleSkippedBlock
	case isTabPanel(n):
		return roleTabPanel
	}
	for class := range strings.FieldsSeq(attribute(n, "class")) {
		if byClass := roleOfClass(n, class, byTag); byClass != byTag {
			return byClass
		}
	}
	if byTag == roleBlock && attribute(n, "role") == "note" {
		return roleNote
	}
	return byTag
}

func skipped(r role) role {
	if r.isBlock() {
		return roleSkippedBlock
	}
	return roleSkipped
}

// roleOfClass returns byTag if the class says nothing more.
func roleOfClass(n *html.Node, class string, byTag role) role {
	isPlainBlock := byTag == roleBlock || byTag == roleParagraph
	switch class {
	case "katex", "katex-display", "mwe-math-element", "math", "arithmatex", "math-container", "latex", "tex":
		if holdsFormula(n) {
			return roleFormula
		}
	case "MathJax", "MathJax_Preview", "MathJax_Display", "MathJax_SVG", "MathJax_SVG_Display", "MathJax_CHTML", "MJXc-display":
		if precedesTeXScript(n) {
			return roleSkipped
		}
	case "sig", "sig-object", "member-signature", "methodsynopsis", "code-header":
		// A forum's signature under a post has such a class too, but no such tag.
		if byTag == roleTerm || byTag == roleHeading || byTag == roleBlock && class != "sig" {
			return roleSignature
		}
	case "fragment": // Doxygen's listing, which has no pre element
		if byTag == roleBlock && n.FirstChild != nil && hasClass(n.FirstChild, "line") {
			return roleListing
		}
	case "viewcode-link", "mw-editsection", "mw-jump-link", "skip-link":
		return roleSkipped
	case "admonition-title", "markdown-alert-title", "callout-title", "custom-block-title", "sd-tab-label", "tab-label", "rubric":
		if byTag != roleHeading {
			return roleTitle
		}
	case "wp-caption-text", "caption", "code-block-caption":
		if isPlainBlock {
			return roleCaption
		}
	default:
		if _, isNote := noteLabel(class); isNote && isPlainBlock {
			return roleNote
		}
		if byTag != roleTable && isGutterClass(class) && holdsOnlyNumbers(n) && isBesideCode(n) {
			return skipped(byTag)
		}
	}
	return byTag
}

// isSignatureName knows the signatures of older versions of Sphinx.
func isSignatureName(n *html.Node) bool { return hasClass(n, "descname", "sig-name") }

// isPermalink reports whether n is the mark beside a heading that links to that heading.
func isPermalink(n *html.Node) bool {
	if n.DataAtom != atom.A || !strings.Contains(attribute(n, "href"), "#") {
		return false
	}
	text, whole := leadingText(n, 4)
	return hasClass(n, "headerlink", "hash-link") && len(text) <= len("Permalink") ||
		whole && text != "" && strings.Trim(text, "¶#§🔗") == ""
}

// noteLabel reports whether a class marks a note, and gives the word for its kind, if any.
func noteLabel(class string) (label string, isNote bool) {
	kind := class
	if dash := strings.LastIndexByte(class, '-'); dash >= 0 {
		switch strings.TrimSuffix(class[:dash], "-") {
		case "admonition", "theme-admonition", "alert", "markdown-alert", "callout", "notice", "starlight-aside":
			kind = class[dash+1:]
		}
	}
	if kind == "NOTE" || kind == "TIP" || kind == "WARNING" || kind == "CAUTION" || kind == "IMPORTANT" {
		return noteLabel(strings.ToLower(kind))
	}
	switch kind {
	case "note", "tip", "warning", "caution", "important", "danger":
		return strings.ToUpper(kind[:1]) + kind[1:], true
	case "info":
		return "Note", kind != class
	}
	return "", class == "admonition" || class == "notecard" || class == "admonitionblock"
}

// missingNoteLabel returns the kind of a note that only its colour or icon shows, or "".
func missingNoteLabel(note *html.Node) string {
	var label string
	for class := range strings.FieldsSeq(attribute(note, "class")) {
		if word, _ := noteLabel(class); word != "" {
			label = word
		}
	}
	text, _ := leadingText(note, 20)
	if text == "" || strings.Contains(strings.ToLower(text[:min(len(text), 20)]), strings.ToLower(label)) {
		return ""
	}
	title := find(note, func(n *html.Node) bool {
		class := strings.ToLower(attribute(n, "class"))
		return roleOfTag(n.DataAtom) == roleHeading || n.DataAtom == atom.Summary ||
			strings.Contains(class, "title") || strings.Contains(class, "heading")
	})
	if title != nil {
		return ""
	}
	return label
}
