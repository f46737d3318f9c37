package persistence

import (
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
)

// digest is the size and SHA-256 of a file's content.
type digest struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// digester computes a digest of what is written to it.
type digester struct {
	hash hash.Hash
	size int64
}

func newDigester() *digester { return &digester{hash: sha256.New()} }

// resumeDigester returns a digester that has taken the first length bytes of f. It reads them
// only if there is no saved state, as in a catalog entry of format 2.
func resumeDigester(state []byte, f io.ReaderAt, length int64) (*digester, error) {
	d := newDigester()
	if state == nil {
		_, err := io.Copy(d, io.NewSectionReader(f, 0, length))
		return d, err
	}
	d.size = length
	return d, d.hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)
}

func (d *digester) Write(b []byte) (int, error) {
	d.size += int64(len(b))
	return d.hash.Write(b)
}

// state is what resumeDigester needs to go on.
func (d *digester) state() []byte {
	state, _ := d.hash.(encoding.BinaryMarshaler).MarshalBinary() // SHA-256 cannot fail here
	return state
}

func (d *digester) digest() digest { return digest{d.size, hex.EncodeToString(d.hash.Sum(nil))} }

// digestOfFile reads a whole file, unless ctx ends first.
func digestOfFile(ctx context.Context, path string) (digest, error) {
	f, err := os.Open(path)
	if err != nil {
		return digest{}, err
	}
	defer f.Close()
	d := newDigester()
	for ctx.Err() == nil {
		if _, err := io.CopyN(d, f, 4<<20); errors.Is(err, io.EOF) {
			return d.digest(), nil
		} else if err != nil {
			return digest{}, err
		}
	}
	return digest{}, ctx.Err()
}
