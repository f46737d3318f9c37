// Package coding undoes HTTP content codings, in bounded memory and time.
package coding

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Accepted is the Accept-Encoding that names what this package can undo.
const Accepted = "gzip, deflate, br, zstd"

// Replayable is Accepted without zstd, which the tools that replay WARC files cannot undo.
const Replayable = "gzip, deflate, br"

const (
	maxLayers  = 4
	zstdWindow = 8 << 20 // the most that RFC 9659 lets a server use
)

// The errors of Decode, beside those of the codecs.
var (
	ErrTooLarge = errors.New("the decoded body is too large")
	errLayers   = errors.New("too many content codings")
)

// Coding is one content coding.
type Coding uint8

const (
	gzipCoding Coding = iota
	deflateCoding
	brotliCoding
	zstdCoding
)

// Parse appends the codings that Content-Encoding values list. Like a browser,
// it passes over names such as "none" and "utf-8".
func Parse(list []Coding, values [][]byte) []Coding {
	for _, value := range values {
		for name := range bytes.SplitSeq(value, []byte(",")) {
			is := func(word string) bool { return bytes.EqualFold(bytes.TrimSpace(name), []byte(word)) }
			switch {
			case is("gzip"), is("x-gzip"):
				list = append(list, gzipCoding)
			case is("deflate"):
				list = append(list, deflateCoding)
			case is("br"):
				list = append(list, brotliCoding)
			case is("zstd"):
				list = append(list, zstdCoding)
			}
		}
	}
	return list
}

// Decoder reuses codecs, and runs only a few at a time, since each may hold a
// window of megabytes. It is safe for concurrent use.
type Decoder struct {
	turns   chan struct{}
	readers sync.Pool
	wholes  sync.Pool
}

// NewDecoder returns a Decoder.
func NewDecoder() *Decoder {
	return &Decoder{turns: make(chan struct{}, runtime.GOMAXPROCS(0)+1)}
}

// Decode fills dst from src and returns the decoded size. That may exceed len(dst):
// the rest is only counted. Beyond limit it stops, with ErrTooLarge. With any
// error, what was decoded until then is good. Reading src must not wait for a peer.
func (d *Decoder) Decode(dst []byte, src io.Reader, codings []Coding, limit int64) (int64, error) {
	if len(codings) == 0 {
		return drain(dst, src, limit)
	}
	d.turns <- struct{}{}
	defer func() { <-d.turns }()
	if len(codings) == 1 && codings[0] == gzipCoding {
		whole, ok := d.wholes.Get().(*wholeDecoder)
		if !ok {
			whole = new(wholeDecoder)
		}
		defer d.wholes.Put(whole)
		var size int
		if size, src = whole.decode(dst[:min(int64(len(dst)), limit)], src); src == nil {
			return int64(size), nil
		}
	}
	reader, ok := d.readers.Get().(*Reader)
	if !ok {
		reader = new(Reader)
	}
	defer d.readers.Put(reader)
	// An inner layer could be a bomb of empty blocks, of which the last would show nothing.
	src, err := reader.Open(src, codings, 2*limit+1<<20)
	if err != nil {
		return 0, err
	}
	return drain(dst, src, limit)
}

func drain(dst []byte, src io.Reader, limit int64) (size int64, err error) {
	for size <= limit && err == nil {
		var n int
		if size < int64(len(dst)) {
			n, err = src.Read(dst[size:])
			size += int64(n)
			continue
		}
		rest, err := io.CopyN(io.Discard, src, limit+1-size)
		if size += rest; size <= limit {
			return size, unlessEOF(err)
		}
	}
	if size > limit {
		return limit, ErrTooLarge
	}
	return size, unlessEOF(err)
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// layer undoes one coding, and keeps each codec that it has needed.
type layer struct {
	in     *bufio.Reader
	out    io.Reader
	room   int64
	gzip   gzipMembers
	flate  io.ReadCloser
	brotli *brotli.Reader
	zstd   *zstd.Decoder
}

func (l *layer) Read(p []byte) (int, error) {
	if l.room < 0 {
		return 0, ErrTooLarge
	}
	n, err := l.out.Read(p)
	l.room -= int64(n)
	return n, err
}

func (l *layer) open(coding Coding, src io.Reader, room int64) (err error) {
	if l.in == nil {
		l.in = bufio.NewReaderSize(nil, 16<<10)
	}
	l.in.Reset(src)
	l.room = room
	start, err := l.in.Peek(2)
	if len(start) == 0 { // an empty body is empty in any coding
		l.out = l.in
		return unlessEOF(err)
	}
	switch coding {
	case gzipCoding:
		l.out = &l.gzip
		return l.gzip.open(l.in)
	case deflateCoding:
		return l.openDeflate(start)
	case brotliCoding:
		if l.brotli == nil {
			l.brotli = brotli.NewReader(nil)
		}
		l.out = l.brotli
		return l.brotli.Reset(l.in)
	default:
		if l.zstd == nil {
			l.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
			if err != nil {
				return err
			}
		}
		l.out = l.zstd
		return l.zstd.Reset(l.in)
	}
}

// openDeflate takes a bare stream or one in a zlib wrapper, whose checksum servers often leave out.
func (l *layer) openDeflate(start []byte) error {
	if len(start) == 2 && start[0]&0x8f == 8 && (uint(start[0])<<8|uint(start[1]))%31 == 0 {
		if _, err := l.in.Discard(2); err != nil {
			return err
		}
	}
	if l.flate == nil {
		l.flate = flate.NewReader(l.in)
	}
	l.out = l.flate
	return l.flate.(flate.Resetter).Reset(l.in, nil)
}

// gzipMembers reads gzip members until something else follows, which it ignores.
type gzipMembers struct {
	in     *bufio.Reader
	member gzip.Reader
}

func (g *gzipMembers) open(in *bufio.Reader) error {
	g.in = in
	err := g.member.Reset(in)
	g.member.Multistream(false)
	return err
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	n, err := g.member.Read(p)
	if errors.Is(err, io.EOF) {
		next, problem := g.in.Peek(3)
		if string(next) == "\x1f\x8b\x08" {
			err = g.open(g.in)
		} else if problem != nil {
			err = problem
		}
	}
	return n, err
}
