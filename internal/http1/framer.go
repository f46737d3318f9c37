package http1

import (
	"errors"
	"io"
	"net/http"
)

// ErrChunk says that a chunked body's framing is damaged.
var ErrChunk = errors.New("the body's chunks are malformed")

type state uint8

const (
	finished     state = iota
	counted            // within a declared length
	untilClose         // the body ends with the connection
	sizeStart          // before a chunk's size
	sizeDigits         // within it
	sizeEnd            // after it
	extension          // after a semicolon
	chunkData          // within a chunk
	chunkEnd           // at the line end that follows it
	trailerStart       // at the start of a line after the last chunk
	trailerLine        // within such a line
)

// Framer finds the payload, and the end, of one body. A copy starts from where the original stood.
type Framer struct {
	state state
	left  int64 // of the declared length, or of the chunk
}

// Framer returns the framer for the body that follows h, in answer to method.
func (h *Head) Framer(method string) Framer {
	switch {
	case method == http.MethodHead, h.Status < http.StatusOK, h.Status == http.StatusNoContent,
		h.Status == http.StatusNotModified, h.length == 0:
		return Framer{state: finished}
	case h.Chunked:
		return Framer{state: sizeStart}
	case h.length > 0:
		return Framer{state: counted, left: h.length}
	}
	return Framer{state: untilClose}
}

// Done reports whether the body has ended.
func (f *Framer) Done() bool { return f.state == finished }

// MayClose reports whether the payload is whole if the connection ends here.
func (f *Framer) MayClose() bool {
	return f.state == finished || f.state == untilClose || f.state >= trailerStart
}

// Promised is how many more bytes of payload are known to be coming.
func (f *Framer) Promised() int64 {
	if f.state == counted || f.state == chunkData {
		return f.left
	}
	return 0
}

// Next consumes the start of p: either framing, or up to most bytes of payload, which
// it returns. It consumes nothing only if p is empty, the body is done, or payload is
// next and most is 0.
func (f *Framer) Next(p []byte, most int64) (payload []byte, used int, err error) {
	switch f.state {
	case untilClose:
		used = int(min(int64(len(p)), most))
		return p[:used], used, nil
	case counted, chunkData:
		used = int(min(int64(len(p)), most, f.left))
		f.left -= int64(used)
		if f.left == 0 {
			if f.state == counted {
				f.state = finished
			} else {
				f.state = chunkEnd
			}
		}
		return p[:used], used, nil
	}
	for ; used < len(p) && f.state != chunkData && f.state != finished; used++ {
		if !f.step(p[used]) {
			return nil, used, ErrChunk
		}
	}
	return nil, used, nil
}

// step takes one byte of chunk framing. Lines end in LF, with or without CR.
func (f *Framer) step(c byte) bool {
	switch f.state {
	case sizeStart, sizeDigits:
		if digit, ok := hexDigit(c); ok {
			if f.left >= 1<<58 {
				return false
			}
			f.state, f.left = sizeDigits, f.left<<4|digit
			return true
		}
		if f.state == sizeStart {
			return isBlank(c) || c == '\n'
		}
		f.state = sizeEnd
		return f.step(c)
	case sizeEnd, extension:
		switch {
		case c == '\n' && f.left == 0:
			f.state = trailerStart
		case c == '\n':
			f.state = chunkData
		case c == ';':
			f.state = extension
		default:
			return f.state == extension || isBlank(c)
		}
	case chunkEnd:
		if c != '\n' {
			return c == '\r'
		}
		f.state = sizeStart
	case trailerStart:
		if c == '\n' {
			f.state = finished
		} else if c != '\r' {
			f.state = trailerLine
		}
	case trailerLine:
		if c == '\n' {
			f.state = trailerStart
		}
	}
	return true
}

func hexDigit(c byte) (int64, bool) {
	switch lower := c | 0x20; {
	case '0' <= c && c <= '9':
		return int64(c - '0'), true
	case 'a' <= lower && lower <= 'f':
		return int64(lower-'a') + 10, true
	}
	return 0, false
}

// Payload reads the payload out of a stored body, as far as that goes.
type Payload struct {
	Framer Framer
	Body   io.Reader
}

// Read reads into p, and removes the framing in place.
func (r *Payload) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if r.Framer.Done() {
			return 0, io.EOF
		}
		var got int
		got, err = r.Body.Read(p)
		for rest := p[:got]; len(rest) > 0 && !r.Framer.Done(); {
			payload, used, damage := r.Framer.Next(rest, int64(len(rest)))
			if damage != nil {
				return n, damage
			}
			n += copy(p[n:], payload)
			rest = rest[used:]
		}
	}
	return n, err
}
