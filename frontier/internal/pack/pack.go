// Package pack reads and writes the varints and strings of the frontier's stored values.
package pack

import (
	"encoding/binary"
	"fmt"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// ErrShort reports a value that ends too soon.
var ErrShort = fmt.Errorf("%w: a value is cut short", storage.ErrDamaged)

// Int appends a number.
func Int(b []byte, n int64) []byte { return binary.AppendVarint(b, n) }

// Bool appends a flag.
func Bool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// Text appends a string with its length.
func Text[T string | []byte](b []byte, s T) []byte { return append(Int(b, int64(len(s))), s...) }

// Reader takes values off the front of Rest. After the first failure it gives
// zeros, so a caller checks Err once, at the end.
type Reader struct {
	Rest []byte
	Err  error
}

// Int reads a number.
func (r *Reader) Int() int64 {
	n, size := binary.Varint(r.Rest)
	if size <= 0 {
		r.Rest, r.Err = nil, ErrShort
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Count reads the length of a list whose members take a byte or more each.
func (r *Reader) Count() int {
	n := r.Int()
	if n < 0 || n > int64(len(r.Rest)) {
		r.Rest, r.Err = nil, ErrShort
		return 0
	}
	return int(n)
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Bytes reads a string without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	b := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return b
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }
