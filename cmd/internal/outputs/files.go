// Package outputs reads the output folders of one or several nodes, for the tools
// that work offline.
//
// It finds each URL's visits in bounded memory, and parses stored responses through
// package fetch. It never changes an output file, and takes a record that a running or
// crashed crawl has only begun as not there. Start with [Open] and [Crawl.Each].
package outputs

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const bufferSize = 64 << 10

// line is one line of a file, valid only while it is being visited.
type line struct {
	text   []byte
	number int
	offset int64
	ended  bool // by a newline
}

// eachLine visits the lines that are not blank.
func eachLine(f io.Reader, visit func(line) error) error {
	r := bufio.NewReaderSize(f, bufferSize)
	var buf []byte
	var offset int64
	for number := 1; ; number++ {
		buf = buf[:0]
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var piece []byte
			piece, err = r.ReadSlice('\n')
			buf = append(buf, piece...)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		offset += int64(len(buf))
		if text := bytes.TrimPrefix(buf, []byte("\uFEFF")); len(bytes.TrimSpace(text)) > 0 {
			if err := visit(line{text, number, offset - int64(len(text)), err == nil}); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
	}
}
