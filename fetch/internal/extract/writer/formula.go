package writer

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A formula is written once, as TeX, in whichever forms the page gives it.
type formula struct {
	tex       string
	displayed bool // on a line of its own
}

// inertTeX changes nothing that TeX heeds, but keeps a Markdown reader that knows no
// formulas from finding HTML, a link or code in one.
var inertTeX = strings.NewReplacer("<", "< ", "](", "] (", "`", "‘")

// String returns the formula between dollar signs, or "" if it is empty.
func (f formula) String() string {
	tex := oneLine(inertTeX.Replace(f.tex))
	switch {
	case tex == "":
		return ""
	case strings.HasSuffix(tex, `\`) && !strings.HasSuffix(tex, `\\`): // its space was trimmed
		tex += ","
	}
	if f.displayed {
		return "$$" + tex + "$$"
	}
	return "$" + tex + "$"
}

// isTeXScript knows the form in which MathJax 2 keeps a formula.
func isTeXScript(n *html.Node) bool {
	return n.DataAtom == atom.Script && strings.HasPrefix(attribute(n, "type"), "math/tex")
}

// precedesTeXScript reports whether n is one of the two renderings that stand before such a script.
func precedesTeXScript(n *html.Node) bool {
	for range 2 {
		if n = elementAfter(n); n == nil {
			return false
		}
		if isTeXScript(n) {
			return true
		}
	}
	return false
}

// holdsFormula reports whether an element whose class speaks of mathematics is one
// formula and nothing else.
func holdsFormula(n *html.Node) bool {
	switch {
	case n.DataAtom == atom.Img:
		return attribute(n, "alt") != ""
	case n.Data == "mjx-container" || hasClass(n, "katex", "katex-display", "mwe-math-element"):
		return findTag(n, atom.Math) != nil
	}
	if hasClass(n, "inline", "display") && n.FirstChild != nil && n.FirstChild == n.LastChild && n.FirstChild.Type == html.TextNode {
		return true // Pandoc may leave out the marks
	}
	if text, _ := leadingText(n, 8); text == "" || text[0] != '\\' && text[0] != '$' {
		return false
	}
	text := strings.TrimSpace(wholeText(n))
	_, size := formulaAt(text)
	return size == len(text)
}

// formulaOf reads an element of roleFormula.
func (s *source) formulaOf(n *html.Node) formula {
	math := n
	switch {
	case n.DataAtom == atom.Script:
		return formula{wholeText(n), strings.Contains(attribute(n, "type"), "display")}
	case n.DataAtom == atom.Img:
		return formula{tex: attribute(n, "alt")}
	case n.DataAtom != atom.Math:
		if math = findTag(n, atom.Math); math == nil {
			text := strings.TrimSpace(wholeText(n))
			if f, size := formulaAt(text); size == len(text) {
				return f
			}
			return formula{text, hasClass(n, "display")}
		}
	}
	f := formula{attribute(math, "alttext"), attribute(math, "display") == "block" || hasClass(n, "katex-display")}
	for annotation := range math.Descendants() {
		if annotation.DataAtom == atom.Annotation && strings.HasSuffix(strings.ToLower(attribute(annotation, "encoding")), "tex") {
			f.tex = wholeText(annotation)
			break
		}
	}
	if f.tex == "" {
		f.tex = texOfChildren(math, s.meter)
	}
	// Wikipedia wraps each of its formulas so.
	if inner, ok := strings.CutPrefix(f.tex, `{\displaystyle `); ok && strings.HasSuffix(inner, "}") && balanced(inner[:len(inner)-1], '{', '}') {
		f.tex = inner[:len(inner)-1]
	}
	return f
}

func balanced(text string, open, closing byte) bool {
	depth := 0
	for i := 0; i < len(text) && depth >= 0; i++ {
		switch text[i] {
		case open:
			depth++
		case closing:
			depth--
		}
	}
	return depth == 0
}

// maxFormula bounds the search for the end of a formula in a text.
const maxFormula = 4000

var (
	texCommand     = regexp.MustCompile(`\\[a-zA-Z]{2}|[\w}]\^[\w{\\]|\w_\{|\b[a-zA-Z]_\w\b`)
	texEnvironment = regexp.MustCompile(`^\\begin(\{[a-zA-Z]+\*?\})`)
)

// cutFormula finds the first formula that a text leaves for MathJax or KaTeX to set.
// Prices and shell variables have dollar signs too, so what stands between the marks must
// look like TeX, unless the page loads one of those programs.
func cutFormula(text string, pageSetsTeX func() bool) (before string, f formula, after string, found bool) {
	for at, tries := 0, 0; tries < 100; at, tries = at+1, tries+1 {
		n := strings.IndexAny(text[at:], `\$`)
		if n < 0 {
			break
		}
		at += n
		f, size := formulaAt(text[at:min(at+maxFormula, len(text))])
		if size > 0 && strings.TrimSpace(f.tex) != "" && (texCommand.MatchString(f.tex) || pageSetsTeX()) {
			return text[:at], f, text[at+size:], true
		}
	}
	return text, formula{}, "", false
}

// formulaAt returns the formula that opens a text and its size with its marks, or 0.
func formulaAt(text string) (f formula, size int) {
	for _, marks := range [...][2]string{{`\(`, `\)`}, {`\[`, `\]`}, {"$$", "$$"}, {"$", "$"}} {
		rest, opens := strings.CutPrefix(text, marks[0])
		if !opens {
			continue
		}
		tex, after, closes := strings.Cut(rest, marks[1])
		if !closes || marks[0] == "$" && (isSpace(firstRune(tex)) || isSpace(lastRune(tex)) || isAlphanumeric(firstRune(after))) {
			return formula{}, 0
		}
		return formula{tex, marks[0] == `\[` || marks[0] == "$$"}, len(text) - len(after)
	}
	if name := texEnvironment.FindStringSubmatch(text); name != nil {
		if _, after, closes := strings.Cut(text, `\end`+name[1]); closes {
			size = len(text) - len(after)
			return formula{text[:size], true}, size
		}
	}
	return formula{}, 0
}

// linesOfFormula joins a text that opens a displayed formula with the lines that follow it,
// which an editor has separated by br elements. It returns the last node that it took, or
// nil if n opens no such formula.
func linesOfFormula(n *html.Node) (text string, last *html.Node) {
	if n.NextSibling == nil || n.NextSibling.DataAtom != atom.Br {
		return "", nil
	}
	text = strings.TrimLeftFunc(n.Data, isSpace)
	if !strings.HasPrefix(text, "$$") && !strings.HasPrefix(text, `\[`) && !strings.HasPrefix(text, `\begin{`) {
		return "", nil
	}
	for last = n; len(text) < maxFormula; text += " " {
		if _, size := formulaAt(text); size > 0 {
			return text, last
		}
		switch last = last.NextSibling; {
		case last == nil || last.Type != html.TextNode && last.DataAtom != atom.Br:
			return "", nil
		case last.Type == html.TextNode:
			text += last.Data
		}
	}
	return "", nil
}

// setsTeX reports whether the page of n loads MathJax or KaTeX.
func setsTeX(n *html.Node) bool {
	for n.Parent != nil {
		n = n.Parent
	}
	for script := range n.Descendants() {
		if script.DataAtom != atom.Script {
			continue
		}
		src := strings.ToLower(attribute(script, "src"))
		if strings.Contains(src, "mathjax") || strings.Contains(src, "katex") ||
			script.FirstChild != nil && strings.Contains(script.FirstChild.Data, "MathJax") {
			return true
		}
	}
	return false
}
