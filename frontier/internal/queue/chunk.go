package queue

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	// compressed is the first byte of a stored chunk that is compressed with S2. No entry
	// begins with it, since an entry begins with a number that is not negative.
	compressed = 1
	// minCompressed is the size below which compressing a chunk saves too little for its time.
	minCompressed = 1 << 10
)

// putChunk adds a chunk to ops. The URLs of one host are much alike, so a full chunk shrinks to less than half.
func putChunk(ops storage.Ops, key, chunk []byte) storage.Ops {
	if len(chunk) < minCompressed {
		return ops.Put(key, chunk)
	}
	// The spare capacity of ops is the buffer, beyond the room that Put takes for the key and the lengths.
	header := len(key) + 2*binary.MaxVarintLen32
	ops = ops.Grow(header + 1 + s2.MaxEncodedLen(len(chunk)))
	buffer := ops[len(ops)+header : cap(ops)]
	buffer[0] = compressed
	size := 1 + len(s2.Encode(buffer[1:], chunk))
	if size >= len(chunk) {
		return ops.Put(key, chunk)
	}
	return ops.Put(key, buffer[:size])
}

// OpenChunk returns the entries of a stored chunk, in memory of their own, for [Decode].
func OpenChunk(stored []byte) ([]byte, error) {
	if len(stored) == 0 || stored[0] != compressed {
		return bytes.Clone(stored), nil
	}
	chunk, err := s2.Decode(nil, stored[1:])
	if err != nil {
		return nil, fmt.Errorf("%w: a chunk of a queue: %w", storage.ErrDamaged, err)
	}
	return chunk, nil
}
