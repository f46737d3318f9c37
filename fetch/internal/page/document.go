package page

import (
	"cmp"
	"context"
	"path"
	"strings"

	xhtml "golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/writer"
	"github.com/troupe-crawler/troupe/fetch/internal/page/pdf"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// A Document is a kind of file that is not HTML, but gives text and Markdown, or rows.
type Document uint8

// The kinds of document.
const (
	NoDocument Document = iota
	PlainText
	MarkdownFile
	PDF
	// MaybePDF is a download whose type says nothing. Only its first bytes can tell.
	MaybePDF
	// JSON is an answer that a table reads. MaybeJSON has a type that some APIs give their JSON, such as plain text.
	JSON
	MaybeJSON
)

// DocumentOf returns how such a body is read, or NoDocument if the settings ask for nothing from it.
func (p *Parser) DocumentOf(kind model.Kind, url, contentType string) Document {
	if p.extractor == nil || kind != model.KindPage && kind != model.KindTask {
		return NoDocument
	}
	if answer := p.jsonDocumentOf(url, contentType); answer != NoDocument {
		return answer
	}
	return p.textDocumentOf(url, contentType)
}

func (p *Parser) textDocumentOf(url, contentType string) Document {
	var document Document
	switch media := mediaOf(contentType); {
	case media == mediaPDF:
		document = PDF
	case media == mediaMarkdown, (media == mediaText || media == mediaDownload) && hasMarkdownName(url):
		document = MarkdownFile
	case media == mediaText:
		document = PlainText
	case media == mediaDownload:
		document = MaybePDF
	default:
		return NoDocument
	}
	if text, markdown := p.extractor.WantsText(url); !text && !markdown {
		return NoDocument
	}
	return document
}

// lacksText reports whether the settings ask for a URL's text or Markdown, and content has neither.
func (p *Parser) lacksText(url string, content *model.Content) bool {
	if content != nil && (content.Text != "" || content.Markdown != "") {
		return false
	}
	text, markdown := p.extractor.WantsText(url)
	return text || markdown
}

func hasMarkdownName(url string) bool {
	extension := strings.ToLower(path.Ext(urls.Split(url).Path))
	return extension == ".md" || extension == ".markdown"
}

// document reads a body that is in.Document.
func (p *Parser) document(ctx context.Context, s *scratch, in *Input, out *Output) {
	var text string
	var toTree func(*tree)
	size := len(in.Body)
	if in.Document == PDF {
		var file pdf.Document
		file, out.Problem = p.pdfs.Read(ctx, in.Body)
		out.Title = string(appendTitle(nil, []byte(file.Title)))
		text, toTree = textOf(file.Blocks), func(t *tree) { t.addBlocks(file.Blocks) }
		if text == "" {
			return
		}
		size = len(text) // a file of pictures must not wait to be the large page for a few words
	}
	meter, err := p.budget.Begin(ctx, textCopies*size)
	if err != nil {
		out.Problem = err
		return
	}
	defer meter.End()
	if in.Document != PDF {
		if err := meter.Use(textCopies * len(in.Body)); err != nil {
			out.Problem = err
			return
		}
		text = cleanText(s.charsets.of(in, mediaText).text(in.Body))
	}
	if in.Document == MarkdownFile {
		out.Title = string(appendTitle(nil, []byte(firstHeading(text))))
	}
	if in.Document == PlainText {
		toTree = func(t *tree) { t.addPlainText(text) }
	}

	out.Content = new(model.Content)
	wantsText, wantsMarkdown := p.extractor.WantsText(in.URL)
	if wantsText {
		out.Content.Text = text
	}
	switch {
	case !wantsMarkdown:
	case toTree == nil:
		out.Content.Markdown = text
	default:
		t := tree{root: &xhtml.Node{Type: xhtml.ElementNode, DataAtom: atom.Div, Data: "div"}, meter: meter}
		toTree(&t)
		out.Content.Markdown, err = writer.Markdown(writer.Content{Roots: []*xhtml.Node{t.root}}, nil, meter)
		out.Problem = cmp.Or(meter.Err(), err, out.Problem)
	}
}

// textCopies is how many times its size a text file takes while it is decoded and cleaned.
const textCopies = 3

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\f", "\n", "\x00", "")

// cleanText returns valid UTF-8 with Unix line ends, and no blank lines at either end.
func cleanText(body []byte) string {
	text := lineEnds.Replace(strings.ToValidUTF8(string(body), "\uFFFD"))
	return strings.TrimLeft(strings.TrimRight(text, " \t\n"), "\n")
}

// firstHeading returns the "# " heading that a Markdown file starts with, after any front matter, or "".
func firstHeading(markdown string) string {
	if frontMatter, found := strings.CutPrefix(markdown, "---\n"); found {
		_, markdown, _ = strings.Cut(frontMatter, "\n---\n")
	}
	line, _, _ := strings.Cut(strings.TrimLeft(markdown, "\n"), "\n")
	if heading, found := strings.CutPrefix(line, "# "); found {
		return heading
	}
	return ""
}

func textOf(blocks []pdf.Block) string {
	paragraphs := make([]string, len(blocks))
	for i, block := range blocks {
		paragraphs[i] = block.Text
	}
	return strings.Join(paragraphs, "\n\n")
}

// A tree is a document as HTML, so that the writer of Markdown escapes it like any page.
// Once its meter has an error, the tree stops growing.
type tree struct {
	root  *xhtml.Node
	meter *budget.Meter
}

const nodeBytes = 128

// add appends an element with a text, and returns the element.
func (t *tree) add(parent *xhtml.Node, name atom.Atom, text string) *xhtml.Node {
	element := &xhtml.Node{Type: xhtml.ElementNode, DataAtom: name, Data: name.String()}
	if t.meter.Use(2*nodeBytes) == nil {
		element.AppendChild(&xhtml.Node{Type: xhtml.TextNode, Data: text})
		parent.AppendChild(element)
	}
	return element
}

func (t *tree) addBlocks(blocks []pdf.Block) {
	for _, block := range blocks {
		t.add(t.root, [...]atom.Atom{atom.P, atom.H1, atom.H2}[block.Heading], block.Text)
	}
}

// addPlainText adds each run of lines as a paragraph with its line breaks, or as a code
// block if spaces lay it out.
func (t *tree) addPlainText(text string) {
	for block := range strings.SplitSeq(text, "\n\n") {
		block = strings.Trim(block, "\n")
		switch {
		case t.meter.Err() != nil:
			return
		case strings.TrimSpace(block) == "":
		case isLaidOut(block):
			t.add(t.root, atom.Pre, block)
		default:
			t.addLines(block)
		}
	}
}

func (t *tree) addLines(block string) {
	first, rest, _ := strings.Cut(block, "\n")
	paragraph := t.add(t.root, atom.P, first)
	for line := range strings.Lines(rest) {
		if t.meter.Err() != nil {
			return
		}
		t.add(paragraph, atom.Br, "")
		t.add(paragraph, atom.Span, line)
	}
}

// isLaidOut reports whether a block has columns, or lines that are indented differently.
func isLaidOut(block string) bool {
	firstIndent := len(block) - len(strings.TrimLeft(block, " \t"))
	for line := range strings.Lines(block) {
		words := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if words != "" && indent != firstIndent || strings.Contains(words, "   ") || strings.Contains(words, "\t") {
			return true
		}
	}
	return false
}
