package writer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// texOfChildren turns MathML that carries no TeX source into TeX. Symbols stay the
// Unicode characters that they are.
func texOfChildren(parent *html.Node, meter *budget.Meter) string {
	return joinTeX(texOfEach(parent, meter), "")
}

func texOfEach(parent *html.Node, meter *budget.Meter) (parts []string) {
	for n := range parent.ChildNodes() {
		if tex := texOf(n, meter); (tex != "" || n.Type == html.ElementNode) && meter.Use(len(tex)) == nil {
			parts = append(parts, tex)
		}
	}
	return parts
}

// joinTeX also keeps a command apart from a letter after it, and two numbers apart.
func joinTeX(parts []string, separator string) string {
	var tex strings.Builder
	for i, part := range parts {
		if i > 0 {
			tex.WriteString(separator)
			last, first := lastRune(parts[i-1]), firstRune(part)
			if separator == "" && isAlphanumeric(last) && (unicode.IsDigit(first) || unicode.IsLetter(first) && parts[i-1][0] == '\\') {
				tex.WriteByte(' ')
			}
		}
		tex.WriteString(part)
	}
	return tex.String()
}

// texCharacters escapes TeX's own signs, and drops MathML's invisible operators.
var texCharacters = strings.NewReplacer(`\`, `\backslash `, "{", `\{`, "}", `\}`, "%", `\%`, "#", `\#`, "&", `\&`, "$", `\$`, "_", `\_`,
	"\u2061", "", "\u2062", "", "\u2063", "", "\u2064", "")

func texOf(n *html.Node, meter *budget.Meter) string {
	if n.Type == html.TextNode {
		return texCharacters.Replace(oneLine(n.Data))
	}
	parts := texOfEach(n, meter)
	part := func(i int) string {
		if i < len(parts) {
			return "{" + parts[i] + "}"
		}
		return "{}"
	}
	base, all := part(0), joinTeX(parts, "")
	if len(parts) > 0 && utf8.RuneCountInString(parts[0]) == 1 {
		base = parts[0]
	}
	switch n.Data {
	case "annotation", "annotation-xml", "mphantom":
		return ""
	case "mi":
		if utf8.RuneCountInString(all) > 1 {
			return `\mathrm{` + all + "}"
		}
	case "mtext", "ms":
		return `\text{` + all + "}"
	case "mspace":
		return `\,`
	case "mfrac":
		return `\frac` + part(0) + part(1)
	case "msqrt":
		return `\sqrt{` + all + "}"
	case "mroot":
		return `\sqrt[` + part(1) + "]" + part(0)
	case "msup":
		return base + "^" + part(1)
	case "msub", "munder":
		return base + "_" + part(1)
	case "msubsup", "munderover":
		return base + "_" + part(1) + "^" + part(2)
	case "mover":
		return accent(part(1)) + part(0)
	case "mfenced":
		return fence(n, "open", "(") + joinTeX(parts, ",") + fence(n, "close", ")")
	case "mtable":
		return `\begin{matrix}` + joinTeX(parts, ` \\ `) + `\end{matrix}`
	case "mtr", "mlabeledtr":
		return joinTeX(parts, " & ")
	}
	return all
}

func accent(mark string) string {
	switch mark {
	case "{^}", "{ˆ}":
		return `\hat`
	case "{¯}", "{‾}", "{―}":
		return `\overline`
	case "{→}", "{\u20d7}":
		return `\vec`
	case "{~}", "{˜}":
		return `\tilde`
	case "{˙}", "{.}":
		return `\dot`
	}
	return `\overset` + mark
}

func fence(n *html.Node, key, usual string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return texCharacters.Replace(a.Val)
		}
	}
	return usual
}
