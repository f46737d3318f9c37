// Package pdf reads the title and the text of a PDF file.
//
// The work is done by PDFium, compiled to WebAssembly. Each file gets a sandbox of its
// own, without files or network, whose memory and time count against the extraction
// budget. Nothing is compiled or allocated before the first file. Start with [Reader.Read].
package pdf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// The reasons for which a file gives no text.
var (
	ErrDamaged   = errors.New("the PDF is damaged")
	ErrEncrypted = errors.New("the PDF is encrypted")
	ErrNoText    = errors.New("the PDF has no text: it is scanned or blank")
)

// ErrCannotStart is a fault of this machine, and says nothing about the file.
var ErrCannotStart = errors.New("PDFium cannot start")

// A Document is what a file says.
type Document struct {
	Title  string // from its metadata, or else its first heading
	Blocks []Block
}

// A Block is a paragraph or a heading.
type Block struct {
	Text    string // on one line
	Heading int    // the level, from 1; 0 for a paragraph
}

// A Reader is safe for concurrent use.
type Reader struct {
	budget *budget.Budget
	engine engine
}

// NewReader returns a reader whose files count against b.
func NewReader(b *budget.Budget) *Reader { return &Reader{budget: b, engine: newEngine()} }

// Close frees PDFium, if it was started.
func (r *Reader) Close() { r.engine.close() }

// Is reports whether a file that starts so is a PDF. Readers allow other bytes before
// the signature, within the first kilobyte.
func Is(start []byte) bool { return bytes.Contains(start[:min(len(start), 1024)], []byte("%PDF-")) }

// Read returns the document in file. With an error, the document has what could be read.
func (r *Reader) Read(ctx context.Context, file []byte) (doc Document, err error) {
	if !Is(file) {
		return doc, fmt.Errorf("%w: it does not start with %%PDF", ErrDamaged)
	}
	if err := r.engine.start(ctx); err != nil { // before the file's clock runs
		return doc, err
	}
	meter, err := r.budget.Begin(ctx, sandboxMemory+len(file))
	if err != nil {
		return doc, err
	}
	defer meter.End()
	err = r.engine.withSandbox(meter, int(r.budget.PageMemory()), func(sandbox pdfium.Pdfium) error {
		return (&reading{sandbox: sandbox, meter: meter}).read(file, &doc)
	})
	if stopped := meter.Err(); stopped != nil { // PDFium's own error is then only a symptom
		return Document{}, stopped
	}
	return doc, err
}

// reading is the work on one file.
type reading struct {
	sandbox pdfium.Pdfium
	meter   *budget.Meter
	file    references.FPDF_DOCUMENT
	layout  layout
}

func (r *reading) read(file []byte, doc *Document) error {
	opened, err := r.sandbox.OpenDocument(&requests.OpenDocument{File: &file})
	if errors.Is(err, pdfiumerrors.ErrPassword) || errors.Is(err, pdfiumerrors.ErrSecurity) {
		return ErrEncrypted
	} else if err != nil {
		return ErrDamaged
	}
	r.file = opened.Document
	pages, err := r.sandbox.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: r.file})
	if err != nil || pages.PageCount == 0 {
		return ErrDamaged
	}
	if title, err := r.sandbox.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: r.file, Tag: "Title"}); err == nil {
		doc.Title = strings.TrimSpace(title.Value)
	}
	unreadable := 0
	for page := 0; page < pages.PageCount && r.meter.Err() == nil; page++ {
		if r.readPage(page) != nil {
			unreadable++
		}
		r.layout.endPage()
	}
	doc.Blocks = r.layout.blocks()
	if doc.Title == "" && len(doc.Blocks) > 0 && doc.Blocks[0].Heading > 0 {
		doc.Title = doc.Blocks[0].Text
	}
	switch {
	case unreadable > 0:
		return fmt.Errorf("%w: %d of its %d pages cannot be read", ErrDamaged, unreadable, pages.PageCount)
	case len(doc.Blocks) == 0:
		return ErrNoText
	}
	return nil
}

// bytesPerCharacter is what a character takes outside the sandbox, with its copies.
const bytesPerCharacter = 12

func (r *reading) readPage(index int) (err error) {
	// The library keeps one page that is named by its index open, and closes it for the next.
	page := requests.Page{ByIndex: &requests.PageByIndex{Document: r.file, Index: index}}
	loaded, err := r.sandbox.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return err
	}
	textPage := loaded.TextPage
	defer func() {
		_, closeErr := r.sandbox.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: textPage})
		err = errors.Join(err, closeErr)
	}()
	count, err := r.sandbox.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: textPage})
	if err != nil || count.Count <= 0 {
		return err
	}
	if err := r.meter.Use(count.Count * bytesPerCharacter); err != nil {
		return err
	}
	// One call for the page: the library's GetPageText makes a call for each character.
	text, err := r.sandbox.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: textPage, Count: count.Count})
	if err != nil {
		return err
	}
	offset := 0 // in UTF-16 units, as PDFium counts
	for content := range strings.Lines(text.Text) {
		if trimmed := strings.TrimRight(content, " \r\n"); trimmed != "" {
			r.layout.add(line{trimmed, r.boxAt(textPage, offset), r.boxAt(textPage, offset+utf16Length(trimmed)-1)})
		}
		offset += utf16Length(content)
		if err := r.meter.Err(); err != nil {
			return err
		}
	}
	return nil
}

// boxAt returns the place of the character at an offset in a page's text, or the zero box.
func (r *reading) boxAt(textPage references.FPDF_TEXTPAGE, offset int) box {
	index, err := r.sandbox.FPDFText_GetCharIndexFromTextIndex(&requests.FPDFText_GetCharIndexFromTextIndex{TextPage: textPage, NTextIndex: offset})
	if err != nil {
		return box{}
	}
	found, err := r.sandbox.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: textPage, Index: index.CharIndex})
	if err != nil {
		return box{}
	}
	return box{left: found.Rect.Left, bottom: found.Rect.Bottom, height: found.Rect.Top - found.Rect.Bottom}
}

func utf16Length(text string) (n int) {
	for _, c := range text {
		n += utf16.RuneLen(c)
	}
	return n
}
