package seeds

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxSeedLine = 1 << 20
	// The layout of a list is judged from this much of its start.
	sampleRows, sampleBytes = 500, 1 << 20
)

// lines reads text a line at a time, whichever way the lines end.
type lines struct {
	scanner *bufio.Scanner // nil if there are no lines but those in ahead
	limit   int            // the longest line, in bytes
	ahead   []string       // lines that sample has scanned and next has not yet returned
	number  int            // of the line that next returned last
	scanned int            // lines taken from scanner
	err     error
}

func newLines(r io.Reader, limit int) *lines {
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	l := &lines{scanner: bufio.NewScanner(text), limit: limit}
	l.scanner.Buffer(make([]byte, 64<<10), limit)
	l.scanner.Split(splitLines)
	head, err := text.Peek(512)
	l.err = refuseBinary(head)
	if err != nil && !errors.Is(err, io.EOF) {
		l.err = err
	}
	return l
}

func refuseBinary(head []byte) error {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("PK\x03\x04"):
		return errors.New("is a zip archive, as .xlsx files are; save the list in it as CSV in UTF-8")
	case starts("\xd0\xcf\x11\xe0"):
		return errors.New("is an Office file, such as .xls; save it as CSV in UTF-8")
	case starts("\x1f\x8b"):
		return errors.New("is compressed with gzip; unpack it first")
	case starts("%PDF-"):
		return errors.New("is a PDF; save it as plain text")
	case starts(`{\rtf`):
		return errors.New("is rich text (RTF); save it as plain text")
	case bytes.IndexByte(head, 0) >= 0:
		return errors.New("is not UTF-8 text, since it has zero bytes; save it as text in UTF-8")
	}
	return nil
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

func (l *lines) next() (line string, ok bool) {
	if len(l.ahead) > 0 {
		line, l.ahead, ok = l.ahead[0], l.ahead[1:], true
	} else {
		line, ok = l.scan()
	}
	if ok {
		l.number++
	}
	return line, ok
}

func (l *lines) scan() (string, bool) {
	if l.scanner == nil || l.err != nil {
		return "", false
	}
	// After a failed read, the scanner would still give the unfinished line.
	if l.scanner.Scan() && l.scanner.Err() == nil {
		l.scanned++
		return l.scanner.Text(), true
	}
	l.err = l.scanner.Err()
	if errors.Is(l.err, bufio.ErrTooLong) {
		l.err = fmt.Errorf("line %d is over %d MB; put each entry on a line of its own", l.scanned+1, l.limit>>20)
	}
	return "", false
}

// sample returns the first lines, and leaves them to be read.
func (l *lines) sample() []string {
	for rows, size := 0, 0; rows < sampleRows && size < sampleBytes; {
		line, ok := l.scan()
		if !ok {
			break
		}
		l.ahead, size = append(l.ahead, line), size+len(line)+1
		if text := trim(line); text != "" && text[0] != '#' {
			rows++
		}
	}
	return l.ahead
}

// row is a line of a list or a record of a table.
type row struct {
	line  int
	text  string // its first line
	cells []string
}

func (r row) cell(column int) string {
	if column >= len(r.cells) {
		return ""
	}
	return unwrap(clean(r.cells[column]))
}

// width counts the cells up to the last that is not empty.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && trim(r.cells[n-1]) == "" {
		n--
	}
	return n
}

// rows reads the rows that are neither blank nor comments. It does not use
// encoding/csv, which either refuses a quote inside a name or lets an unclosed one
// swallow the following rows without a word.
type rows struct {
	lines     *lines
	separator string // empty for a plain list
	row       row    // valid until the next call
}

func (r *rows) next() bool {
	for {
		line, ok := r.lines.next()
		if !ok {
			return false
		}
		text := trim(line)
		// A spreadsheet's first column is often headed "#".
		comment := strings.HasPrefix(text, "#") && (r.separator == "" || r.row.line > 0 || !strings.HasPrefix(text[1:], r.separator) || !namesURLs(text, r.separator))
		if comment || strings.Trim(text, ",;\t \"") == "" || declaredSeparator(line) != "" {
			continue
		}
		r.row = row{line: r.lines.number, text: text, cells: r.row.cells[:0]}
		if r.separator == "" {
			r.row.cells = append(r.row.cells, line)
		} else if !r.split(line) {
			if r.lines.err == nil {
				r.lines.err = fmt.Errorf("line %d: a cell opens a quote that is not closed; close it, or remove it", r.row.line)
			}
			return false
		}
		if r.row.width() > 0 {
			return true
		}
	}
}

func (r *rows) split(rest string) (ok bool) {
	for more := true; more; {
		var quoted, cell string
		if inner, isQuoted := strings.CutPrefix(strings.TrimLeft(rest, " \ufeff"), `"`); isQuoted {
			start := r.lines.number
			if quoted, rest, ok = r.quoted(inner); !ok {
				return false
			}
			// Text after the quote is harmless on one line; lines later, it shows that this quote opened another cell.
			cell, _, _ = strings.Cut(rest, r.separator)
			if r.lines.number > start && trim(cell) != "" {
				return false
			}
		}
		cell, rest, more = strings.Cut(rest, r.separator)
		r.row.cells = append(r.row.cells, quoted+cell)
	}
	return true
}

// quoted reads up to the closing quote, which may be on a later line.
func (r *rows) quoted(text string) (cell, rest string, ok bool) {
	var b strings.Builder
	for b.Len() < maxSeedLine {
		part, after, found := strings.Cut(text, `"`)
		b.WriteString(part)
		switch {
		case !found:
			if text, ok = r.lines.next(); !ok {
				return "", "", false
			}
			b.WriteByte('\n')
		case strings.HasPrefix(after, `"`):
			b.WriteByte('"')
			text = after[1:]
		default:
			return b.String(), after, true
		}
	}
	return "", "", false
}
