// Package warc turns one request and its answer into WARC/1.1 records and the
// start of their index line. Files, and the warcinfo record, belong to the store.
package warc

import (
	"bytes"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base32"
	"encoding/hex"
	"hash"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

// Cut says why a body is not whole. Its values are those of WARC-Truncated.
type Cut string

// The reasons for a cut.
const (
	CutLength      Cut = "length"
	CutTime        Cut = "time"
	CutDisconnect  Cut = "disconnect"
	CutUnspecified Cut = "unspecified"
)

const (
	digestPrefix = "sha1:"
	dateLayout   = "2006-01-02T15:04:05.000000Z"
)

// maxStoredRequest is the largest request that is not compressed. Building the Huffman codes
// for one would take as long as all else that a gzipped page's records need, and save about 200 bytes.
const maxStoredRequest = 1024

// Body is a body as it was received, chunk framing included.
type Body interface {
	Size() int64
	Open() io.Reader
}

// Capture is one request and its answer.
type Capture struct {
	URL         string
	Date        time.Time
	Addr        netip.Addr // left out if invalid
	Request     []byte     // already redacted
	Method      string     // empty for GET
	Query       string     // from RequestQuery
	Status      int
	MediaType   string
	Head        []byte
	Body        Body
	Chunked     bool
	PayloadSize int64 // without chunk framing
	// Compressed says that the body has a content coding or a compressed format, and would not get smaller.
	Compressed bool
	Cut        Cut
	// Digest is of the payload without chunk framing; in a revisit, the original's.
	Digest string
	// Original, unless it is nil, makes a revisit of that record.
	Original *Original
}

// Digest formats a SHA-1 sum as WARC does.
func Digest(sum []byte) string {
	var text [len(digestPrefix) + 32]byte
	return string(appendDigest(text[:0], sum))
}

func appendDigest(dst, sum []byte) []byte {
	return base32.StdEncoding.AppendEncode(append(dst, digestPrefix...), sum)
}

// Writer makes records. Its zero value is ready, and safe for concurrent use.
type Writer struct{ encoders sync.Pool }

type encoder struct {
	zip, store  *gzip.Writer // store writes a gzip member without compressing
	stored      bool         // the record that is being written goes through store
	out         counter
	block, body hash.Hash
	sum         [sha1.Size]byte
	header      []byte
	common      []byte // the fields that both records have
	memory      bytes.Buffer
}

type counter struct {
	io.Writer
	n int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	return n, err
}

func (w *Writer) encoder() *encoder {
	if e, ok := w.encoders.Get().(*encoder); ok {
		return e
	}
	zip, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
	store, _ := gzip.NewWriterLevel(nil, gzip.NoCompression)
	return &encoder{zip: zip, store: store, block: sha1.New(), body: sha1.New()}
}

// Write writes two gzip members, the answer's record and the request's, and returns the first one's length.
func (w *Writer) Write(dst io.Writer, c *Capture) (responseLength int64, err error) {
	e := w.encoder()
	defer w.encoders.Put(e)
	return e.write(dst, c)
}

// Bytes is Write into a new slice.
func (w *Writer) Bytes(c *Capture) (members []byte, responseLength int64, err error) {
	e := w.encoder()
	defer w.encoders.Put(e)
	e.memory.Reset()
	responseLength, err = e.write(&e.memory, c)
	return bytes.Clone(e.memory.Bytes()), responseLength, err
}

func (e *encoder) write(dst io.Writer, c *Capture) (responseLength int64, err error) {
	e.out = counter{Writer: dst}
	response, request := newIDs()
	e.describe(c)
	if c.Original == nil {
		err = e.response(c, response, request)
	} else {
		err = e.revisit(c, response, request)
	}
	if err != nil {
		return 0, err
	}
	responseLength = e.out.n
	e.begin("request", request, response)
	e.stored = len(c.Request) <= maxStoredRequest
	e.field("Content-Type", "application/http;msgtype=request")
	return responseLength, e.finishBlock(c.Request)
}

func (e *encoder) response(c *Capture, own, other id) error {
	e.begin("response", own, other)
	e.stored = c.Compressed
	e.field("Content-Type", "application/http;msgtype=response")
	if c.Cut != "" {
		e.field("WARC-Truncated", string(c.Cut))
	}
	e.block.Reset()
	e.block.Write(c.Head)
	var digests io.Writer = e.block
	if c.Chunked {
		e.body.Reset()
		digests = io.MultiWriter(e.block, e.body)
	}
	if _, err := io.Copy(digests, c.Body.Open()); err != nil {
		return err
	}
	if c.Chunked { // validators hash the stored bytes, framing and all
		e.digest("WARC-Payload-Digest", e.body)
	} else {
		e.field("WARC-Payload-Digest", c.Digest)
	}
	return e.finish(c.Head, c.Body)
}

func (e *encoder) describe(c *Capture) {
	e.header = e.header[:0]
	e.header = c.Date.UTC().AppendFormat(e.name("WARC-Date"), dateLayout)
	e.field("WARC-Target-URI", c.URL)
	if c.Addr.IsValid() {
		e.header = c.Addr.WithZone("").AppendTo(e.name("WARC-IP-Address"))
	}
	e.common, e.header = e.header, e.common
}

func (e *encoder) begin(kind string, own, other id) {
	e.header, e.stored = append(e.header[:0], "WARC/1.1"...), false
	e.field("WARC-Type", kind)
	e.header = append(own.append(e.name("WARC-Record-ID")), e.common...)
	if other != (id{}) {
		e.header = other.append(e.name("WARC-Concurrent-To"))
	}
}

// name returns the header with a new field begun.
func (e *encoder) name(name string) []byte {
	return append(append(append(e.header, "\r\n"...), name...), ": "...)
}

func (e *encoder) field(name, value string) { e.header = append(e.name(name), value...) }

func (e *encoder) digest(name string, h hash.Hash) {
	e.header = appendDigest(e.name(name), h.Sum(e.sum[:0]))
}

func (e *encoder) finishBlock(block []byte) error {
	e.block.Reset()
	e.block.Write(block)
	return e.finish(block, nil)
}

// finish writes the record whose block, head and then body, e.block has hashed.
func (e *encoder) finish(head []byte, body Body) error {
	size := int64(len(head))
	if body != nil {
		size += body.Size()
	}
	e.digest("WARC-Block-Digest", e.block)
	e.header = append(strconv.AppendInt(e.name("Content-Length"), size, 10), "\r\n\r\n"...)
	end := e.header[len(e.header)-4:]
	zip := e.zip
	if e.stored {
		zip = e.store
	}
	zip.Reset(&e.out)
	// The compressor keeps its first error, and Close returns it.
	_, _ = zip.Write(e.header)
	_, _ = zip.Write(head)
	if body != nil {
		if _, err := io.Copy(zip, body.Open()); err != nil {
			return err
		}
	}
	_, _ = zip.Write(end)
	return zip.Close()
}

// id is a random UUID.
type id [16]byte

func newIDs() (response, request id) {
	var both [2 * len(id{})]byte
	rand.Read(both[:])
	for u := range slices.Chunk(both[:], len(id{})) {
		u[6], u[8] = u[6]&0x0f|0x40, u[8]&0x3f|0x80
	}
	return id(both[:]), id(both[len(id{}):])
}

func (u id) append(dst []byte) []byte {
	dst = hex.AppendEncode(append(dst, "<urn:uuid:"...), u[:4])
	for _, group := range [...][]byte{u[4:6], u[6:8], u[8:10], u[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return append(dst, '>')
}
