package buffer

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// Body collects bytes as they arrive. They are pending until they are kept or dropped.
type Body struct {
	budget *Budget
	buf    *block
	// Invariant: what is kept is the file's spilled bytes, then buf[start:end];
	// what is pending is buf[end:filled].
	start, end, filled int
	file               *os.File
	spilled            int64
	reader             bytes.Reader
}

// FileError is a failure of this node's disk, not of the server.
type FileError struct{ Err error }

func (e FileError) Error() string { return "spooling the body: " + e.Err.Error() }

// Unwrap returns the cause.
func (e FileError) Unwrap() error { return e.Err }

// NewBody returns an empty Body. It takes memory only once it is filled.
func (b *Budget) NewBody() Body { return Body{budget: b} }

// CreateFile makes a new file in the budget's folder.
func (b *Budget) CreateFile(pattern string) (*os.File, error) {
	if b.dir != "" {
		if err := os.MkdirAll(b.dir, 0o700); err != nil {
			return nil, err
		}
	}
	return os.CreateTemp(b.dir, pattern)
}

// Fill reads from r once. Nothing may be pending.
func (b *Body) Fill(r io.Reader) (int, error) {
	switch {
	case b.buf == nil:
		b.buf = b.budget.get(0)
	case b.start == b.end:
		b.start, b.end, b.filled = 0, 0, 0
	case b.filled == len(b.buf.bytes) && !b.grow():
		if err := b.spill(); err != nil {
			return 0, FileError{err}
		}
	}
	n, err := r.Read(b.buf.bytes[b.filled:])
	b.filled += n
	return n, err
}

func (b *Body) grow() bool {
	class := b.buf.class + 1
	if b.file != nil || class == classes || !b.budget.arriving.TryAcquire(int64(classSize(class))) {
		return false
	}
	larger := b.budget.get(class)
	n := copy(larger.bytes, b.buf.bytes[b.start:b.end])
	b.replace(larger)
	b.end, b.filled = n, n
	return true
}

func (b *Body) spill() (err error) {
	if b.file == nil {
		b.file, err = b.budget.CreateFile("body-*")
		if err != nil {
			return err
		}
	}
	n, err := b.file.Write(b.buf.bytes[b.start:b.end])
	b.spilled += int64(n)
	b.start += n
	if err == nil { // else the rest stays in memory, so that the body loses nothing
		b.replace(b.budget.get(0))
	}
	return err
}

// Spill moves what is kept to the body's file, and gives back all memory. Nothing may be pending.
func (b *Body) Spill() error {
	if b.start < b.end {
		if err := b.spill(); err != nil {
			return FileError{err}
		}
	}
	b.replace(nil)
	return nil
}

func (b *Body) replace(buf *block) {
	if b.buf != nil {
		if b.buf.class > 0 {
			b.budget.arriving.Release(int64(len(b.buf.bytes)))
		}
		b.budget.put(b.buf)
	}
	b.buf, b.start, b.end, b.filled = buf, 0, 0, 0
}

// Pending returns the bytes that have been read but neither kept nor dropped.
func (b *Body) Pending() []byte {
	if b.buf == nil {
		return nil
	}
	return b.buf.bytes[b.end:b.filled]
}

// Keep adds the next n pending bytes to the body.
func (b *Body) Keep(n int) { b.end += n }

// Drop forgets the next n pending bytes, and whatever is kept in memory.
func (b *Body) Drop(n int) {
	b.end += n
	b.start = b.end
}

// Size is the number of bytes kept.
func (b *Body) Size() int64 { return b.spilled + int64(b.end-b.start) }

// Bytes returns what is kept, if all of it is in memory.
func (b *Body) Bytes() (kept []byte, inMemory bool) {
	if b.buf != nil {
		kept = b.buf.bytes[b.start:b.end]
	}
	return kept, b.file == nil
}

// Open reads what is kept, from its start. It ends any earlier reader.
func (b *Body) Open() io.Reader {
	tail, inMemory := b.Bytes()
	b.reader.Reset(tail)
	if inMemory {
		return &b.reader
	}
	return io.MultiReader(io.NewSectionReader(spilledBytes{b.file}, 0, b.spilled), &b.reader)
}

// spilledBytes marks the errors of a body's file, so that a decoder's caller does not take them for damage to the body.
type spilledBytes struct{ file *os.File }

func (s spilledBytes) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) { // only written bytes are asked for
		err = errors.New("its file has been cut short")
	}
	if err != nil {
		return n, FileError{err}
	}
	return n, nil
}

// Release gives back the memory and removes the file. The Body can be used again.
func (b *Body) Release() {
	b.replace(nil)
	if b.file != nil {
		b.file.Close()
		os.Remove(b.file.Name())
	}
	*b = Body{budget: b.budget}
}
