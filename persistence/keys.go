package persistence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/dgraph-io/badger/v4"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// A caller's key is stored after a prefix: its partition (2 bytes) and the number of
// that partition's copy (4 bytes). The store's own keys start with 0xff.
const (
	prefixLen = 6

	copiesPrefix  = "\xffc" // + partition: its copy numbers
	payloadPrefix = "\xffd" // + payload digest: the record that holds the payload
	filePrefix    = "\xfff" // + file number: a catalog entry
	garbagePrefix = "\xffg" // + a prefix whose keys are to be deleted
	indexPrefix   = "\xffi" // + file number + offset: CDXJ lines of an unsealed WARC file
	journalPrefix = "\xffj" // + number: a piece of an oversize commit
	journalMark   = "\xffm" // the journal is complete, with this many pieces

	sumLen   = 4
	maxKey   = 60_000
	maxValue = valueLogSize - 1<<20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func copyPrefix(p model.Partition, number uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(make([]byte, 0, 32), uint16(p)), number)
}

func numbered(prefix string, n uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(prefix), n)
}

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// readValue copies an item's value into buf and verifies it. Badger itself reports
// a value that its log has lost as an empty one.
func readValue(item *badger.Item, buf []byte) ([]byte, error) {
	stored, err := item.ValueCopy(buf)
	if err != nil {
		return nil, fmt.Errorf("%w (key %x): %w", storage.ErrDamaged, item.Key(), err)
	}
	end := len(stored) - sumLen
	if end < 0 || binary.LittleEndian.Uint32(stored[end:]) != checksum(item.Key(), stored[:end]) {
		return nil, fmt.Errorf("%w (key %x)", storage.ErrDamaged, item.Key())
	}
	return stored[:end], nil
}

// copies holds the copy numbers of one partition.
//
// Invariant: no number is used twice, so the keys of a discarded copy can be
// deleted in the background while later commits go on.
type copies struct {
	live   uint32 // the copy that readers see
	staged uint32 // the copy that is being built; 0 if there is none
	newest uint32 // the highest number used so far
}

func (c copies) encode() []byte {
	b := binary.BigEndian.AppendUint32(nil, c.live)
	b = binary.BigEndian.AppendUint32(b, c.staged)
	return binary.BigEndian.AppendUint32(b, c.newest)
}

func decodeCopies(b []byte) copies {
	return copies{binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[4:]), binary.BigEndian.Uint32(b[8:])}
}

// after returns the copy numbers once w is applied, the copy that w.Ops change, and
// the copies that w discards.
func (c copies) after(w storage.Write) (next copies, target uint32, discarded []uint32, err error) {
	switch {
	case w.Mode > storage.Drop:
		return c, 0, nil, fmt.Errorf("unknown mode %d", w.Mode)
	case (w.Mode == storage.Switch || w.Mode == storage.Drop) && len(w.Ops) > 0:
		return c, 0, nil, errors.New("a Switch or Drop takes no Ops")
	case (w.Mode == storage.Stage || w.Mode == storage.Switch) && c.staged == 0:
		return c, 0, nil, errors.New("no copy is staged")
	}
	if (w.Mode == storage.Begin || w.Mode == storage.Drop) && c.staged != 0 {
		discarded = append(discarded, c.staged)
	}
	fresh := c.newest + 1
	switch w.Mode {
	case storage.Begin:
		return copies{c.live, fresh, fresh}, fresh, discarded, nil
	case storage.Stage:
		return c, c.staged, nil, nil
	case storage.Switch:
		return copies{c.staged, 0, c.newest}, 0, []uint32{c.live}, nil
	case storage.Drop:
		return copies{fresh, 0, fresh}, 0, append(discarded, c.live), nil
	default:
		return c, c.live, nil, nil
	}
}
