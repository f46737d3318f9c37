package captures

import (
	"bufio"
	"io"
	"net/http"
	"net/textproto"
	"strings"

	"github.com/troupe-crawler/troupe/internal/coding"
	"github.com/troupe-crawler/troupe/internal/http1"
)

const (
	maxHead        = 64 << 20 // far above any limits.head_size in use
	maxRequestBody = 1 << 20  // replay tools look at less
	// maxDecoded stops a small compressed body from filling the disk.
	maxDecoded = 4 << 30
)

// Message reads the HTTP message in a record's block. Its zero value is ready, and it
// keeps its memory from one record to the next.
type Message struct {
	// Head is that of the answer that [Describe] read last. It is empty for a resource.
	Head http1.Head

	rest    bufio.Reader
	framed  bufio.Reader
	decoder coding.Reader
}

func (m *Message) reset(block io.Reader) {
	m.rest.Reset(block)
	m.Head.Reset(maxHead)
}

func (m *Message) readHead() (ok bool) {
	for {
		piece, err := buffered(&m.rest)
		if err != nil {
			return false
		}
		used, done, err := m.Head.Feed(piece)
		_, _ = m.rest.Discard(used) // they are buffered
		if done || err != nil {
			return done
		}
	}
}

// buffered returns the next bytes of r, without consuming them.
func buffered(r *bufio.Reader) ([]byte, error) {
	if _, err := r.Peek(1); err != nil {
		return nil, err
	}
	return r.Peek(r.Buffered())
}

// readRequest reads the block of a request record.
func (m *Message) readRequest() Request {
	text := textproto.NewReader(&m.rest)
	line, _ := text.ReadLine() // the walk over the file reports what is damaged
	method, _, _ := strings.Cut(line, " ")
	if method == http.MethodGet {
		return Request{}
	}
	header, _ := text.ReadMIMEHeader()
	body, _ := io.ReadAll(io.LimitReader(&m.rest, maxRequestBody))
	return Request{method, header.Get("Content-Type"), body}
}

// Stored reads the body as the record has it.
func (m *Message) Stored() io.Reader { return &m.rest }

// Unframed takes the chunk framing, if the head declares any, out of what [Message.Stored] gives.
func (m *Message) Unframed(stored io.Reader) io.Reader {
	if !m.Head.Chunked {
		return stored
	}
	m.framed.Reset(stored)
	return &unframer{&m.framed, m.Head.Framer(http.MethodGet)}
}

// Decoded reads the body as a browser would save it, if it came with those content codings.
func (m *Message) Decoded(codings []coding.Coding) (io.Reader, error) {
	return m.decoder.Open(m.Unframed(m.Stored()), codings, maxDecoded)
}

type unframer struct {
	in     *bufio.Reader
	framer http1.Framer
}

func (u *unframer) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if u.framer.Done() {
			return 0, io.EOF
		}
		piece, err := buffered(u.in)
		if err != nil {
			return 0, err
		}
		payload, used, err := u.framer.Next(piece, int64(len(p)))
		n := copy(p, payload)
		_, _ = u.in.Discard(used) // they are buffered
		if n > 0 || err != nil {
			return n, err
		}
	}
	return 0, nil
}
