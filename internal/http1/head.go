// Package http1 reads HTTP/1.x answers as tolerantly as a browser does.
//
// [Head] and [Framer] are state machines that are fed bytes in pieces of any
// size. Connections, limits on bodies and content codings are left to others.
package http1

import (
	"bytes"
	"errors"
	"iter"
	"net/http"
	"slices"
)

// The ways in which a head is refused.
var (
	ErrNotHTTP  = errors.New("the answer does not begin with an HTTP status line")
	ErrLengths  = errors.New("the answer has Content-Lengths that differ")
	ErrHeadSize = errors.New("the head is too large")
)

// maxJunk is how many stray bytes, such as a byte order mark, may precede "HTTP".
const maxJunk = 4

// Head is the status line and fields of a final answer. Its slices are valid
// until the next Reset.
type Head struct {
	Raw       []byte // as received, from "HTTP" to the blank line
	Status    int
	Chunked   bool
	KeepAlive bool

	ContentType, Location, RetryAfter, Date, Refresh, ETag, LastModified []byte
	Encodings, SetCookies, RobotsTags                                    [][]byte

	length  int64 // -1 if none is declared
	room    int   // bytes that may still be fed, interim answers included
	line    int   // where the unfinished line starts in Raw
	started bool  // Raw begins with "HTTP"
}

// Reset prepares for a head of at most limit bytes, and keeps the memory.
func (h *Head) Reset(limit int) {
	*h = Head{
		Raw: h.Raw[:0], length: -1, room: limit,
		Encodings: h.Encodings[:0], SetCookies: h.SetCookies[:0], RobotsTags: h.RobotsTags[:0],
	}
}

// Feed takes the next bytes and says how many belong to the head. Interim answers are skipped.
func (h *Head) Feed(p []byte) (used int, done bool, err error) {
	for used < len(p) {
		if h.room <= 0 {
			return used, false, ErrHeadSize
		}
		piece := p[used:]
		piece = piece[:min(len(piece), h.room)]
		if end := bytes.IndexByte(piece, '\n'); end >= 0 {
			piece = piece[:end+1]
		}
		used += len(piece)
		h.room -= len(piece)
		if done, err = h.add(piece); done || err != nil {
			return used, done, err
		}
	}
	return used, false, nil
}

// add takes a line, or a part of one.
func (h *Head) add(piece []byte) (done bool, err error) {
	if len(h.Raw) == 0 {
		if piece = bytes.TrimLeft(piece, " \t\r\n"); len(piece) == 0 {
			return false, nil
		}
	}
	h.Raw = append(h.Raw, piece...)
	whole := piece[len(piece)-1] == '\n'
	if !h.started && (whole || len(h.Raw) >= maxJunk+len("http")) {
		if !h.findStart() {
			return false, ErrNotHTTP
		}
	}
	if !whole {
		return false, nil
	}
	line := h.Raw[h.line:]
	h.line = len(h.Raw)
	if len(line) > 2 || len(line) == 2 && line[0] != '\r' {
		return false, nil
	}
	modern, err := h.parseStatus()
	if err != nil {
		return false, err
	}
	if h.Status < http.StatusOK && h.Status != http.StatusSwitchingProtocols {
		h.Reset(h.room)
		return false, nil
	}
	err = h.parseFields(modern)
	return err == nil, err
}

func (h *Head) findStart() bool {
	for junk := 0; junk <= maxJunk && junk+len("http") <= len(h.Raw); junk++ {
		if is(h.Raw[junk:junk+len("http")], "http") {
			h.Raw, h.started = h.Raw[:copy(h.Raw, h.Raw[junk:])], true
			return true
		}
	}
	return false
}

// parseStatus also reports whether the version is 1.1 or later.
func (h *Head) parseStatus() (modern bool, err error) {
	line := h.Raw[len("http"):bytes.IndexByte(h.Raw, '\n')]
	end := 0
	for end < len(line) && line[end] > ' ' {
		end++
	}
	version, rest := line[:end], trim(line[end:])
	modern = len(version) > 1 && version[0] == '/' && string(version) >= "/1.1"
	digits := 0
	for digits < len(rest) && '0' <= rest[digits] && rest[digits] <= '9' {
		digits++
	}
	code, _ := number(rest[:digits])
	switch {
	case digits == 0:
		h.Status = http.StatusOK // as browsers assume
	case code < 100 || code > 999:
		return false, ErrNotHTTP
	default:
		h.Status = int(code)
	}
	return modern, nil
}

// maxJoinedTypes bounds the joining of Content-Type headers, which copies all the earlier ones each time.
const maxJoinedTypes = 1024

func (h *Head) parseFields(modern bool) error {
	var closes, keeps, differ bool
	for name, value := range h.Fields() {
		switch {
		case is(name, "content-type"):
			if len(h.ContentType) == 0 {
				h.ContentType = value
			} else if len(value) > 0 && len(h.ContentType) < maxJoinedTypes { // an earlier one may have the charset
				h.ContentType = slices.Concat(h.ContentType, []byte(", "), value)
			}
		case is(name, "content-length"):
			differ = !h.declareLength(value) || differ
		case is(name, "connection"), is(name, "proxy-connection"):
			closes = closes || hasToken(value, "close")
			keeps = keeps || hasToken(value, "keep-alive")
		case is(name, "transfer-encoding"):
			h.Chunked = h.Chunked || modern && hasToken(value, "chunked")
		case is(name, "content-encoding"):
			h.Encodings = append(h.Encodings, value)
		case is(name, "set-cookie"):
			h.SetCookies = append(h.SetCookies, value)
		case is(name, "x-robots-tag"):
			h.RobotsTags = append(h.RobotsTags, value)
		case is(name, "location"):
			keepFirst(&h.Location, value)
		case is(name, "retry-after"):
			keepFirst(&h.RetryAfter, value)
		case is(name, "date"):
			keepFirst(&h.Date, value)
		case is(name, "refresh"):
			keepFirst(&h.Refresh, value)
		case is(name, "etag"):
			keepFirst(&h.ETag, value)
		case is(name, "last-modified"):
			keepFirst(&h.LastModified, value)
		}
	}
	h.KeepAlive = !closes && (modern || keeps) && h.Status != http.StatusSwitchingProtocols
	if h.Chunked {
		h.length = -1
	} else if differ {
		return ErrLengths
	}
	return nil
}

// declareLength ignores what is no number, and reports whether the rest agree.
func (h *Head) declareLength(value []byte) bool {
	for len(value) > 0 {
		var item []byte
		item, value = cutItem(value)
		if n, ok := number(item); ok {
			if h.length >= 0 && h.length != n {
				return false
			}
			h.length = n
		}
	}
	return true
}

// Fields yields the fields in order, unfolded and trimmed. Lines without a colon are skipped.
func (h *Head) Fields() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		_, rest := cutLine(h.Raw)
		for len(rest) > 0 {
			var line []byte
			line, rest = cutField(rest)
			if colon := bytes.IndexByte(line, ':'); colon > 0 && !yield(trim(line[:colon]), trim(line[colon+1:])) {
				return
			}
		}
	}
}

func cutField(p []byte) (line, rest []byte) {
	line, rest = cutLine(p)
	line = line[:len(line):len(line)] // so that unfolding copies, and Raw stays as received
	for len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t') {
		var more []byte
		more, rest = cutLine(rest)
		line = append(append(line, ' '), more...)
	}
	return line, rest
}

func cutLine(p []byte) (line, rest []byte) {
	if end := bytes.IndexByte(p, '\n'); end >= 0 {
		return trim(p[:end]), p[end+1:]
	}
	return trim(p), nil
}

func cutItem(list []byte) (item, rest []byte) {
	if end := bytes.IndexByte(list, ','); end >= 0 {
		return trim(list[:end]), list[end+1:]
	}
	return trim(list), nil
}

func hasToken(list []byte, token string) bool {
	for len(list) > 0 {
		var item []byte
		if item, list = cutItem(list); is(item, token) {
			return true
		}
	}
	return false
}

func keepFirst(field *[]byte, value []byte) {
	if len(*field) == 0 {
		*field = value
	}
}

func trim(p []byte) []byte {
	for len(p) > 0 && isBlank(p[0]) {
		p = p[1:]
	}
	for len(p) > 0 && isBlank(p[len(p)-1]) {
		p = p[:len(p)-1]
	}
	return p
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

// is compares p with a lower-case word, whatever p's case.
func is(p []byte, word string) bool {
	if len(p) != len(word) {
		return false
	}
	for i, c := range p {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != word[i] {
			return false
		}
	}
	return true
}

func number(p []byte) (n int64, ok bool) {
	for _, c := range p {
		if c < '0' || c > '9' || n > 1<<59 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(p) > 0
}
