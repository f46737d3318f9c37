package writer

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// place is the kind of block that a paragraph's content stands in.
type place uint8

const (
	inParagraph place = iota
	inHeading
	inCell
)

// mayNeedEscape holds the characters that can mean something in the middle of a line.
var mayNeedEscape = func() (set [256]bool) {
	for _, c := range "\\`*_~[]()!<&|#" {
		set[c] = true
	}
	return set
}()

// escaper puts a backslash before a character of a paragraph's text only where
// CommonMark would take it for markup, so that the text can still be searched for.
type escaper struct {
	*paragraph
	place place
	// For each of "*_~", where the first run that may open emphasis starts, and where
	// the last that may close it does. A run with no partner means nothing.
	firstOpener, lastCloser [len(delimiters)]int
	backtickRuns            int
	linkEnd                 int  // of the link text that is being written
	linkIsBalanced          bool // in its brackets
}

const delimiters = "*_~"

func (p *paragraph) appendEscaped(out []byte, at place) []byte {
	e := escaper{paragraph: p, place: at}
	e.survey()
	if p.opensLikeLinkDefinition() {
		out = append(out, "&#32;"...)
	}
	blockMark := -1 // the index of a character that would start a block
	for i := 0; i < len(p.bytes); {
		if at == inParagraph && (i == 0 || p.bytes[i-1] == '\n') {
			blockMark = e.blockMarkAt(i)
		}
		c, end, escape := p.bytes[i], i+1, false
		switch k := p.kinds[i]; {
		case k == kindCode:
			end = p.endOfKind(i)
			out, i = appendCodeSpan(out, p.bytes[i:end], at), end
			continue
		case k >= kindMarkup:
			escape = c == '|' && at == inCell
		case strings.IndexByte(delimiters, c) >= 0 || c == '`':
			end = e.endOfRun(i)
			escape = i == blockMark || e.runNeedsEscape(i, end)
		case i == blockMark || mayNeedEscape[c]:
			escape = i == blockMark || e.needsEscape(i)
		default:
			for end < len(p.bytes) && p.kinds[end] == k && !mayNeedEscape[p.bytes[end]] && end != blockMark {
				end++
			}
		}
		if escape {
			for _, c := range p.bytes[i:end] {
				out = append(out, '\\', c)
			}
		} else {
			out = append(out, p.bytes[i:end]...)
		}
		i = end
	}
	return out
}

// opensLikeLinkDefinition reports whether the paragraph starts with a link whose text is
// code with "]:" in it. Code takes no backslash, so only a space before the link helps.
func (p *paragraph) opensLikeLinkDefinition() bool {
	end := bytes.Index(p.bytes, []byte("]:"))
	return end > 0 && p.bytes[0] == '[' && p.kinds[0] == kindMarkup && p.kinds[end] == kindCode
}

func (p *paragraph) isText(i int) bool { return p.kinds[i] <= kindLinkText }

func (p *paragraph) endOfKind(i int) int {
	end := i
	for end < len(p.kinds) && p.kinds[end] == p.kinds[i] {
		end++
	}
	return end
}

// endOfRun returns the end of the equal characters of one kind that start at i.
func (p *paragraph) endOfRun(i int) int {
	end := i
	for end < len(p.bytes) && p.bytes[end] == p.bytes[i] && p.kinds[end] == p.kinds[i] {
		end++
	}
	return end
}

func (e *escaper) survey() {
	for d := range delimiters {
		e.firstOpener[d], e.lastCloser[d] = len(e.bytes), -1
	}
	for i := 0; i < len(e.bytes); i++ {
		c := e.bytes[i]
		switch d := strings.IndexByte(delimiters, c); {
		case e.kinds[i] == kindCode:
			e.backtickRuns += 2
			i = e.endOfKind(i) - 1
		case c == '`':
			e.backtickRuns++
			i = e.endOfRun(i) - 1
		case d >= 0:
			end := e.endOfRun(i)
			canOpen, canClose := e.flanks(i, end)
			if canOpen || e.kinds[i] == kindOpener {
				e.firstOpener[d] = min(e.firstOpener[d], i)
			}
			if canClose || e.kinds[i] == kindCloser {
				e.lastCloser[d] = i
			}
			i = end - 1
		default:
			for i+1 < len(e.bytes) && !mayNeedEscape[e.bytes[i+1]] && e.kinds[i+1] != kindCode {
				i++
			}
		}
	}
}

// neighbours returns the characters that will stand on each side of a run.
func (p *paragraph) neighbours(start, end int) (before, after rune) {
	before, after = ' ', ' '
	if start > 0 {
		before, _ = utf8.DecodeLastRune(p.bytes[:start])
		if p.kinds[start-1] == kindCode {
			before = '`'
		}
	}
	if end < len(p.bytes) {
		after, _ = utf8.DecodeRune(p.bytes[end:])
		if p.kinds[end] == kindCode {
			after = '`'
		}
	}
	return before, after
}

func isPunctuation(c rune) bool { return unicode.IsPunct(c) || unicode.IsSymbol(c) }

// flanks says whether CommonMark lets a run of delimiters open and close emphasis.
func (p *paragraph) flanks(start, end int) (canOpen, canClose bool) {
	before, after := p.neighbours(start, end)
	leads := func(inside, outside rune) bool {
		return !unicode.IsSpace(inside) && (!isPunctuation(inside) || unicode.IsSpace(outside) || isPunctuation(outside))
	}
	left, right := leads(after, before), leads(before, after)
	if p.bytes[start] == '_' { // never within a word
		return left && (!right || isPunctuation(before)), right && (!left || isPunctuation(after))
	}
	return left, right
}

func (e *escaper) runNeedsEscape(start, end int) bool {
	c := e.bytes[start]
	if c == '`' {
		return e.backtickRuns > 1
	}
	d := strings.IndexByte(delimiters, c)
	before, after := e.neighbours(start, end)
	canOpen, canClose := e.flanks(start, end)
	joinsMark := before == rune(c) || after == rune(c)
	return joinsMark || canOpen && e.lastCloser[d] > start || canClose && e.firstOpener[d] < start
}

func (e *escaper) needsEscape(i int) bool {
	before, after := e.neighbours(i, i+1)
	switch rest := e.bytes[i:]; e.bytes[i] {
	case '\\':
		return after < utf8.RuneSelf && isPunctuation(after) || bytes.HasPrefix(rest[1:], []byte(hardBreak))
	case '[', ']':
		return e.kinds[i] == kindLinkText && !e.inBalancedLinkText(i)
	case '(':
		return before == ']'
	case '!':
		return after == '[' && !e.isText(i+1)
	case '<':
		word, _, _ := bytes.Cut(rest[:min(len(rest), 80)], []byte(" "))
		return after < utf8.RuneSelf && unicode.IsLetter(after) || strings.ContainsRune("/!?", after) || bytes.IndexByte(word, '@') >= 0
	case '&':
		return startsReference(string(rest[:min(len(rest), 40)]))
	case '|':
		return e.place == inCell
	case '#': // at the end of a heading it would be taken for decoration
		return e.place == inHeading && before == ' ' && len(bytes.TrimLeft(rest, "#")) == 0
	}
	return false
}

// inBalancedLinkText reports whether the bracket at i has a partner in its piece of a
// link's text. It is called for each bracket in turn.
func (e *escaper) inBalancedLinkText(i int) bool {
	if i >= e.linkEnd {
		e.linkEnd = e.endOfKind(i)
		e.linkIsBalanced = balanced(string(e.bytes[i:e.linkEnd]), '[', ']')
	}
	return e.linkIsBalanced
}

// startsReference reports whether a text that starts with "&" has the form of a character reference.
func startsReference(text string) bool {
	name := strings.TrimPrefix(text[1:], "#")
	rest := strings.TrimLeftFunc(name, func(c rune) bool { return c < utf8.RuneSelf && isAlphanumeric(c) })
	return len(rest) < len(name) && strings.HasPrefix(rest, ";")
}

// blockMarkAt returns the index of the character that would make the line at start a
// heading, an item, a rule or another kind of block, or -1.
func (e *escaper) blockMarkAt(start int) int {
	if !e.isText(start) {
		return -1
	}
	line, _, _ := bytes.Cut(e.bytes[start:], []byte("\n"))
	endsMark := func(size int) bool { return size == len(line) || line[size] == ' ' }
	leading := func(set string) int { return len(line) - len(bytes.TrimLeft(line, set)) }
	var isMark bool
	switch c := line[0]; c {
	case '>':
		isMark = true
	case '#':
		isMark = leading("#") <= 6 && endsMark(leading("#"))
	case '+':
		isMark = endsMark(1)
	case '-', '*', '_', '=', '|', ':': // also a rule, a heading's underline, or the rule under a table's head
		isMark = (c == '-' || c == '*') && endsMark(1) || leading("-*_=|: ") == len(line)
	case '`', '~':
		isMark = leading(string(c)) >= 3
	case '[': // the definition of a link, or a task's check box
		isMark = start == 0 && (bytes.Contains(e.bytes, []byte("]:")) || len(line) > 2 && line[2] == ']' && strings.IndexByte(" xX", line[1]) >= 0)
	default:
		if digits := leading("0123456789"); digits > 0 && digits <= 9 && digits < len(line) &&
			(line[digits] == '.' || line[digits] == ')') && endsMark(digits+1) {
			return start + digits
		}
	}
	if isMark {
		return start
	}
	return -1
}

// backticksFor returns a run of backticks that is longer than any in code.
func backticksFor(code []byte, least int) string {
	for run := 0; len(code) > 0; code = code[1:] {
		if code[0] != '`' {
			run = 0
			continue
		}
		run++
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func appendCodeSpan(out, code []byte, at place) []byte {
	if at == inCell {
		code = bytes.ReplaceAll(code, []byte("|"), []byte(`\|`))
	}
	fence, padding := backticksFor(code, 1), ""
	if code[0] == '`' || code[len(code)-1] == '`' {
		padding = " "
	}
	out = append(append(out, fence...), padding...)
	return append(append(append(out, code...), padding...), fence...)
}
