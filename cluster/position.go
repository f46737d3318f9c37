package cluster

import (
	"cmp"
	"encoding/binary"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// keyPosition is the key, in each partition, of that partition's position. So every copy carries its own.
const keyPosition = "N"

// Position names a partition's last commit. A new owner's first commit is in its
// own epoch, so two copies at the same position have the same history.
type Position struct{ epoch, number uint64 }

func (p Position) compare(q Position) int {
	return cmp.Or(cmp.Compare(p.epoch, q.epoch), cmp.Compare(p.number, q.number))
}

func (p Position) wire() *wire.Position { return &wire.Position{Epoch: p.epoch, Number: p.number} }

func position(p *wire.Position) Position { return Position{p.GetEpoch(), p.GetNumber()} }

func (p Position) put(ops storage.Ops) storage.Ops {
	var value [16]byte
	binary.BigEndian.PutUint64(value[:], p.epoch)
	binary.BigEndian.PutUint64(value[8:], p.number)
	return ops.Put([]byte(keyPosition), value[:])
}

// Positions are the positions of a node's copies, by partition.
type Positions [model.Partitions]Position

// ReadPositions reads the positions from the store.
func ReadPositions(store storage.Reader) (*Positions, error) {
	positions := new(Positions)
	for p := range positions {
		value, err := store.Get(model.Partition(p), []byte(keyPosition))
		if err != nil {
			return nil, err
		}
		if len(value) == 16 {
			positions[p] = Position{binary.BigEndian.Uint64(value), binary.BigEndian.Uint64(value[8:])}
			continue
		}
		// Data that was crawled standalone has no position. It gets one that is not zero,
		// or an empty copy would count as equal to it.
		if err := store.Scan(model.Partition(p), nil, nil, func(_, _ []byte) bool {
			positions[p].number = 1
			return false
		}); err != nil {
			return nil, err
		}
	}
	return positions, nil
}
