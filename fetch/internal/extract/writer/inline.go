package writer

import (
	"slices"
	"strings"
)

// kind says what a byte of a paragraph is.
type kind uint8

const (
	kindText     kind = iota // the page's own, to be escaped where Markdown would misread it
	kindLinkText             // the same, between the brackets of a link or an image
	kindCode                 // the page's own, to be put between backticks
	kindMarkup               // written as it is
	kindOpener               // the first byte of a mark that opens emphasis
	kindCloser               // the first byte of a mark that closes it
	kindMarkTail             // the second byte of either
	kindDropped              // of a mark that Markdown would not recognise
)

// The marks of styles.
const (
	markEmphasis = "*"
	markStrong   = "**"
	markStruck   = "~~"
	markLink     = "["
)

// A style is emphasis or a link around some content. The zero style writes nothing.
type style struct {
	mark        string
	destination string // of a link
}

// paragraph gathers the inline content of one block. Whether a character needs a
// backslash depends on all of the block, so escaping waits until it is whole.
type paragraph struct {
	bytes []byte
	kinds []kind // one for each of bytes
	gap   gap

	// Styles are opened only when text arrives, so that none is empty or starts with a
	// space. They outlive a block, since HTML lets a link hold several.
	styles []style
	opened int // the first so many of styles have their marks in bytes

	lineBreak string // what a gap wider than a space becomes
}

func (p *paragraph) isEmpty() bool { return len(p.bytes) == 0 }

func (p *paragraph) add(text string, k kind) {
	p.bytes = append(p.bytes, text...)
	p.label(k)
}

// label gives a kind to the bytes that have none yet.
func (p *paragraph) label(k kind) {
	start := len(p.kinds)
	p.kinds = slices.Grow(p.kinds, len(p.bytes)-start)[:len(p.bytes)]
	for i := start; i < len(p.kinds); i++ {
		p.kinds[i] = k
	}
}

func (p *paragraph) addMark(mark string, k kind) {
	p.add(mark, kindMarkTail)
	p.kinds[len(p.kinds)-len(mark)] = k
}

// textKind returns the kind of ordinary text at the end of the paragraph.
func (p *paragraph) textKind() kind {
	if slices.ContainsFunc(p.styles[:p.opened], func(s style) bool { return s.mark == markLink }) {
		return kindLinkText
	}
	return kindText
}

// begin writes the gap and opens the styles that are due before more content. joinsCode
// says that a space belongs to the code around it.
func (p *paragraph) begin(joinsCode bool) {
	switch {
	case p.isEmpty() || p.gap == noGap:
	case p.gap > spaceGap && p.lineBreak != " ":
		p.add(p.lineBreak, kindMarkup)
	case joinsCode && p.opened == len(p.styles) && p.kinds[len(p.kinds)-1] == kindCode:
		p.add(" ", kindCode)
	default:
		p.add(" ", p.textKind())
	}
	p.gap = noGap
	for ; p.opened < len(p.styles); p.opened++ {
		mark := p.styles[p.opened].mark
		switch start := len(p.bytes) - len(mark); {
		case mark == "" || mark == markLink:
			p.add(mark, kindMarkup)
		case start >= 0 && p.kinds[start] == kindCloser && string(p.bytes[start:]) == mark && (len(mark) == 1 || p.kinds[start+1] == kindMarkTail):
			p.bytes, p.kinds = p.bytes[:start], p.kinds[:start] // <b>a</b><b>b</b> is one word
		default:
			p.addMark(mark, kindOpener)
		}
	}
}

// addBeforeStyles writes the gap and then markup, and leaves the styles that are due for the content after it.
func (p *paragraph) addBeforeStyles(markup string) {
	due := p.styles
	p.styles = p.styles[:p.opened]
	p.begin(false)
	p.add(markup, kindMarkup)
	p.styles = due
}

// addWords appends a trimmed text.
func (p *paragraph) addWords(words string, k kind) {
	p.bytes = appendWords(p.bytes, words)
	p.label(k)
}

// push starts a style, and reports whether it did. A style does not nest in itself.
func (p *paragraph) push(s style) bool {
	if slices.ContainsFunc(p.styles, func(outer style) bool { return outer.mark == s.mark }) {
		return false
	}
	p.styles = append(p.styles, s)
	return true
}

func (p *paragraph) pop() {
	p.closeStyles(len(p.styles) - 1)
	p.styles = p.styles[:len(p.styles)-1]
}

// closeStyles writes the closing marks of all but the first keep styles.
func (p *paragraph) closeStyles(keep int) {
	for ; p.opened > keep; p.opened-- {
		if s := p.styles[p.opened-1]; s.mark == markLink {
			p.add("]("+s.destination+")", kindMarkup)
		} else if s.mark != "" {
			p.addMark(s.mark, kindCloser)
		}
	}
}

// take appends the paragraph to out as Markdown, and empties it.
func (p *paragraph) take(out []byte, at place) []byte {
	p.closeStyles(0)
	for p.dropUnreadableEmphasis() {
	}
	out = p.appendEscaped(out, at)
	p.bytes, p.kinds, p.gap = p.bytes[:0], p.kinds[:0], noGap
	return out
}

// dropUnreadableEmphasis removes the pairs of marks that CommonMark would show as they
// are, such as those of **Note:**text. It reports whether it removed any, which may
// change how the marks beside them are read.
func (p *paragraph) dropUnreadableEmphasis() (dropped bool) {
	var openers []int
	for i, k := range p.kinds {
		switch k {
		case kindOpener:
			openers = append(openers, i)
		case kindCloser:
			opener := openers[len(openers)-1]
			openers = openers[:len(openers)-1]
			if !p.isReadablePair(opener, i, len(openers) > 0) {
				p.dropMark(opener)
				p.dropMark(i)
				dropped = true
			}
		}
	}
	if dropped {
		kept := 0
		for i, k := range p.kinds {
			if k != kindDropped {
				p.bytes[kept], p.kinds[kept] = p.bytes[i], k
				kept++
			}
		}
		p.bytes, p.kinds = p.bytes[:kept], p.kinds[:kept]
	}
	return dropped
}

func (p *paragraph) dropMark(at int) {
	p.kinds[at] = kindDropped
	if at+1 < len(p.kinds) && p.kinds[at+1] == kindMarkTail {
		p.kinds[at+1] = kindDropped
	}
}

func (p *paragraph) isReadablePair(opener, closer int, isNested bool) bool {
	start, end := p.marksAround(opener)
	canOpen, mayClose := p.flanks(start, end)
	if !canOpen || mayClose && isNested && start == opener || slices.Contains(p.kinds[start:opener], kindCloser) {
		return false
	}
	_, canClose := p.flanks(p.marksAround(closer))
	return canClose && !p.touchesTilde(opener) && !p.touchesTilde(closer)
}

// touchesTilde reports whether a mark of strike-through follows a tilde of the text. Some
// readers then take it for text, backslash or not.
func (p *paragraph) touchesTilde(mark int) bool {
	return mark > 0 && p.bytes[mark] == '~' && p.bytes[mark-1] == '~'
}

// marksAround returns the run of marks of one character that holds the mark at i.
func (p *paragraph) marksAround(i int) (start, end int) {
	inRun := func(j int) bool { return p.bytes[j] == p.bytes[i] && p.kinds[j] >= kindOpener }
	for start = i; start > 0 && inRun(start-1); start-- {
	}
	for end = i; end < len(p.bytes) && inRun(end); end++ {
	}
	return start, end
}

// destinationOf returns an address as it must stand between a link's parentheses.
func destinationOf(address string) string {
	var out strings.Builder
	isBalanced := balanced(address, '(', ')')
	for i := range len(address) {
		switch c := address[i]; {
		case c <= ' ' || c == '<' || c == '>' || c == '`' || c == 0x7f:
			const hex = "0123456789ABCDEF"
			out.Write([]byte{'%', hex[c>>4], hex[c&15]})
		case c == '\\', (c == '(' || c == ')') && !isBalanced:
			out.Write([]byte{'\\', c})
		case c == '&' && startsReference(address[i:]):
			out.WriteString("&amp;")
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}
