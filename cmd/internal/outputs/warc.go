package outputs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"os"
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
func (w *warcReader) scan(f *os.File, visit func(scanned) error) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	for w.seek(f, 0, info.Size()); ; {
		offset := w.offset()
		record, err := w.next()
		var prefix [32]byte
		var n int
		if err == nil {
			n, _ = io.ReadFull(record.block, prefix[:]) // finish meets the same error
			err = w.finish()
		}
		switch {
		case err == nil:
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), endsInZeros(f, info.Size()):
			return nil
		default:
			return damaged(f.Name(), fmt.Sprint("byte ", offset), err)
		}
		if err := visit(scanned{record, string(prefix[:n]), offset, w.offset() - offset}); err != nil {
			return err
		}
	}
}

// endsInZeros recognises a file whose length survived a power cut, but not its last bytes.
func endsInZeros(f *os.File, size int64) bool {
	var tail, zeros [16]byte
	_, err := f.ReadAt(tail[:], size-int64(len(tail)))
	return err == nil && bytes.Equal(tail[:], zeros[:])
}
