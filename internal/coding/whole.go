package coding

import (
	"bytes"
	"errors"
	"io"
)

// maxWhole is the largest gzipped body that is decoded from memory in one piece.
const maxWhole = 256 << 10

// wholeDecoder holds a gzipped body for an inflater.
type wholeDecoder struct {
	inflater
	input [maxWhole + readAhead]byte
}

// decode fills dst from src, and returns the size and a nil reader. If the body is not one that
// an inflater takes, it returns a reader that gives what src gave, from the start.
func (w *wholeDecoder) decode(dst []byte, src io.Reader) (size int, again io.Reader) {
	var filled int
	var err error
	for err == nil && filled < maxWhole {
		var n int
		n, err = src.Read(w.input[filled:maxWhole])
		filled += n
	}
	if errors.Is(err, io.EOF) {
		if size, ok := w.gunzip(dst, w.input[:filled]); ok {
			return size, nil
		}
	}
	if err != nil {
		src = endedReader{err}
	}
	return 0, io.MultiReader(bytes.NewReader(w.input[:filled]), src)
}

// endedReader repeats the error with which a reader ended.
type endedReader struct{ err error }

func (r endedReader) Read([]byte) (int, error) { return 0, r.err }
