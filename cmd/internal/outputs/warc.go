package outputs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// warcReader reads WARC records that are one gzip member each. Its zero value is ready.
type warcReader struct {
	section    *io.SectionReader
	start      int64
	compressed bufio.Reader
	member     gzip.Reader
	plain      bufio.Reader
}

// warcRecord is valid until its reader moves on.
type warcRecord struct {
	header textproto.MIMEHeader
	block  io.Reader
}

func (r warcRecord) kind() string { return r.header.Get("WARC-Type") }
func (r warcRecord) url() string  { return strings.Trim(r.header.Get("WARC-Target-URI"), "<>") }

func (w *warcReader) seek(f io.ReaderAt, offset, length int64) {
	w.section, w.start = io.NewSectionReader(f, offset, length), offset
	w.compressed.Reset(w.section)
}

// offset is where the next record starts, once the last one is finished.
func (w *warcReader) offset() int64 {
	read, _ := w.section.Seek(0, io.SeekCurrent)
	return w.start + read - int64(w.compressed.Buffered())
}

func (w *warcReader) next() (warcRecord, error) {
	if err := w.member.Reset(&w.compressed); err != nil {
		return warcRecord{}, err
	}
	w.member.Multistream(false)
	w.plain.Reset(&w.member)
	text := textproto.NewReader(&w.plain)
	version, err := text.ReadLine()
	var header textproto.MIMEHeader
	if err == nil {
		header, err = text.ReadMIMEHeader()
	}
	length, bad := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil || bad != nil || !strings.HasPrefix(version, "WARC/") {
		// A member that is cut short reads as a bad header: finish gives the real error.
		if err := w.finish(); err != nil {
			return warcRecord{}, err
		}
		return warcRecord{}, errors.New("not a WARC record")
	}
	return warcRecord{header, io.LimitReader(&w.plain, length)}, nil
}

// finish reads to the end of the member, which verifies its checksum.
func (w *warcReader) finish() error {
	_, err := io.Copy(io.Discard, struct{ io.Reader }{&w.member})
	return err
}

// scanned is a whole record, as a scan of its file sees it.
type scanned struct {
	warcRecord
	prefix         string // the first bytes of its block
	offset, length int64
}

// scan visits a file's records, up to a torn tail.
func (w *warcReader) scan(f *Content, visit func(scanned) error) error {
	var s scanned
	_, err := w.walk(f, 0, func(r Record) {
		var prefix [32]byte
		n, _ := io.ReadFull(r.Block, prefix[:])
		s.warcRecord, s.prefix = warcRecord{header: r.Header}, string(prefix[:n])
	}, func(at Place) error {
		s.offset, s.length = at.Offset, at.Length
		return visit(s)
	})
	return err
}

// Record is a WARC record that is being read.
type Record struct {
	Header textproto.MIMEHeader
	Block  io.Reader
}

// EachRecord calls read with each record of a WARC file, and then whole, once the record has proved to
// be whole. So read need not report that reading the block failed. It returns where the last whole record ends.
func (c *Content) EachRecord(read func(Record), whole func(Place) error) (end int64, _ error) {
	return new(warcReader).walk(c, 0, read, whole)
}

// walk is EachRecord from an offset on.
func (w *warcReader) walk(f *Content, offset int64, read func(Record), whole func(Place) error) (end int64, _ error) {
	source := &failedRead{ReaderAt: f}
	for w.seek(source, offset, f.Size-offset); offset < f.Size; offset = w.offset() {
		record, err := w.next()
		if err == nil {
			read(Record{record.header, record.block})
			err = w.finish()
		}
		isCut := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		switch {
		case err == nil:
		case source.err != nil:
			return offset, fmt.Errorf("reading %s: %w", f.File.Path, source.err)
		case f.File.Sealed == nil && (isCut || endsInZeros(f)):
			return offset, nil
		case isCut:
			return offset, damaged(f.File, fmt.Sprint("byte ", offset), errCut)
		default:
			return offset, damaged(f.File, fmt.Sprint("byte ", offset), err)
		}
		if err := whole(Place{f.File.Name, offset, w.offset() - offset}); err != nil {
			return offset, err
		}
	}
	return offset, nil
}

// errCut is to a sealed file what [ErrTorn] is to an open one.
var errCut = errors.New("the file ends in the middle of a record")

// endsInZeros recognises a file whose length survived a power cut, but not its last bytes.
func endsInZeros(f *Content) bool {
	var tail, zeros [16]byte
	_, err := f.ReadAt(tail[:], f.Size-int64(len(tail)))
	return (err == nil || errors.Is(err, io.EOF)) && bytes.Equal(tail[:], zeros[:])
}
