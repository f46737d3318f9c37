// Package seeds reads what a crawl starts from: lists of URLs as editors and
// spreadsheets save them, and tasks, which are whole requests.
//
// It decides only what a file says. Scope, duplicates and private addresses are
// left to the frontier. Start with [Read].
package seeds

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Problem is a line that gave no seed.
type Problem struct {
	Line   int
	Text   string // the line or cell, shortened, and without a URL's password
	Reason string
}

var (
	errAboveHeader = errors.New("it is above the header row")
	errEmptyCell   = errors.New("the column of URLs is empty in this row")
	errExtraCells  = errors.New("the row has more cells than the header; put quotes around a URL that holds the separator")
)

// Read calls seed for each URL of a text or CSV list, in order, duplicates too, and problem
// for each line that gives none. It streams, so an error can follow some seeds. name is for messages, and tells a
// .csv file from others where the content does not.
func Read(r io.Reader, name string, seed func(url string), problem func(Problem)) error {
	lines := newLines(r, maxSeedLine)
	form, err := detect(lines.sample(), name)
	if lines.err != nil {
		err = lines.err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	rows := rows{lines: lines, separator: form.separator}
	for rows.next() {
		switch url, text, err := form.seedOf(rows.row); {
		case err != nil:
			problem(Problem{Line: rows.row.line, Text: excerpt(text), Reason: err.Error()})
		case url != "":
			seed(url)
		}
	}
	if lines.err != nil {
		return fmt.Errorf("%s: %w", name, lines.err)
	}
	return nil
}

// seedOf returns a row's URL, or the text at fault and why, or neither for a row
// that is not meant to hold one.
func (f layout) seedOf(r row) (url, text string, err error) {
	text = r.cell(f.column)
	url, err = parseSeed(text)
	switch {
	case r.line == f.header, r.line < f.header && err != nil && !looksLikeURL(text):
		return "", "", nil
	case r.line < f.header && err == nil && f.width > 1:
		return "", text, errAboveHeader
	case text == "":
		return "", r.text, errEmptyCell
	case err != nil && f.header > 0 && rankOf(text) >= rankLikely:
		return "", "", nil // the header again, where files were joined
	case err == nil && f.width > 0 && r.width() > f.width && mayContinue(r, f.column):
		return "", r.text, errExtraCells
	}
	return url, text, err
}

// mayContinue reports whether the next cell could be the rest of a URL.
func mayContinue(r row, column int) bool {
	return r.cell(column+1) != "" && !strings.HasPrefix(r.cells[column+1], " ") &&
		strings.ContainsAny(strings.Replace(r.cell(column), "://", "", 1), "/?")
}

func excerpt(text string) string {
	const limit = 200
	if colon, at := strings.IndexByte(text, ':'), strings.LastIndexByte(text, '@'); 0 <= colon && colon < at {
		if strings.HasPrefix(text[colon:], "://") {
			colon += len("//")
		}
		text = text[:colon+1] + "…" + text[at:]
	}
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text)
}
