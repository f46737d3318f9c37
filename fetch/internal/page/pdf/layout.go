package pdf

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A PDF has lines, but no paragraphs or headings. They are told from the gaps between
// lines, and from the size of the type.

// box is where a character stands, in points from the page's lower left corner. Its
// height is that of its font, not of its glyph. The zero box is an unknown place.
type box struct{ left, bottom, height float32 }

// A line may span several printed lines, since PDFium joins those that end in a hyphen.
type line struct {
	text        string
	first, last box
}

func (l line) height() float32 { return min(l.first.height, l.last.height) }

// layout collects the lines of a document into paragraphs.
type layout struct {
	paragraphs []paragraph
	open       strings.Builder // the paragraph that is being collected
	height     float32         // the smallest of its lines
	previous   line
}

type paragraph struct {
	text   string
	height float32
}

const (
	paragraphGap   = 1.5  // lines further apart than this many heights are in different paragraphs
	headingHeight  = 1.25 // type at least this many times the usual height is a heading's
	titleHeight    = 1.6  // and from this on, that of a first-level heading
	maxHeadingSize = 200  // bytes
)

func (l *layout) add(next line) {
	if l.open.Len() > 0 && startsParagraph(l.previous, next) {
		l.endParagraph()
	}
	if l.open.Len() == 0 {
		l.height = next.height()
	} else if !joinsWithoutSpace(l.previous.text, next.text) {
		l.open.WriteByte(' ')
	}
	l.open.WriteString(cleanLine(next.text))
	l.height, l.previous = min(l.height, next.height()), next
}

func startsParagraph(previous, next line) bool {
	small, large := min(previous.height(), next.height()), max(previous.height(), next.height())
	drop := previous.last.bottom - next.first.bottom
	first, _ := utf8.DecodeRuneInString(next.text)
	isIndented := next.first.left > previous.first.left+small/2 && strings.HasSuffix(previous.text, ".")
	tallest := max(previous.first.height, previous.last.height, next.first.height, next.last.height)
	return drop > paragraphGap*tallest || drop < -tallest || isIndented || first == '•' ||
		large > headingHeight*small && !unicode.IsLower(first)
}

// joinsWithoutSpace reports whether two lines meet in a script that has no spaces.
func joinsWithoutSpace(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return isUnspaced(last) && isUnspaced(first)
}

func isUnspaced(c rune) bool {
	return c == '。' || c == '、' || c == '，' || unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// lineEndHyphen is what PDFium puts for a hyphen at the end of a printed line.
const lineEndHyphen = '\uFFFE'

// cleanLine joins the words that a hyphen split, and drops control characters.
func cleanLine(text string) string {
	var clean strings.Builder
	for i, c := range text {
		switch {
		case c == lineEndHyphen:
			if next, _ := utf8.DecodeRuneInString(text[i+utf8.RuneLen(c):]); !unicode.IsLower(next) {
				clean.WriteByte('-') // as in "Anglo-Saxon"
			}
		case unicode.IsSpace(c):
			clean.WriteByte(' ')
		case !unicode.IsControl(c):
			clean.WriteRune(c)
		}
	}
	return clean.String()
}

func (l *layout) endPage() { l.endParagraph() }

func (l *layout) endParagraph() {
	if text := strings.TrimSpace(l.open.String()); text != "" {
		l.paragraphs = append(l.paragraphs, paragraph{text, l.height})
	}
	l.open.Reset()
}

// blocks returns the paragraphs, of which the short ones in large type are headings.
func (l *layout) blocks() []Block {
	usual := l.usualHeight()
	blocks := make([]Block, len(l.paragraphs))
	for i, p := range l.paragraphs {
		blocks[i].Text = p.text
		switch {
		case usual == 0 || len(p.text) > maxHeadingSize || !strings.ContainsFunc(p.text, unicode.IsLetter):
		case p.height >= titleHeight*usual:
			blocks[i].Heading = 1
		case p.height >= headingHeight*usual:
			blocks[i].Heading = 2
		}
	}
	return blocks
}

// usualHeight returns the height that most of the text has, to half a point.
func (l *layout) usualHeight() (usual float32) {
	bytesByHeight := map[float32]int{}
	for _, p := range l.paragraphs {
		height := float32(math.Round(float64(2*p.height)) / 2)
		bytesByHeight[height] += len(p.text)
		if bytesByHeight[height] > bytesByHeight[usual] {
			usual = height
		}
	}
	return usual
}
