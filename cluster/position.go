package cluster

import (
	"cmp"
	"encoding/binary"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// keyPosition holds a partition's position, so that every copy carries its own.
const keyPosition = "N"

// Position names a partition's last commit. An owner writes one as it adopts the
// partition, so two copies at the same position have the same history.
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

// Positions are those of a node's copies.
type Positions [model.Partitions]Position

// ReadPositions reads them from the store.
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
		// What a node crawled on its own is in no log, so an empty copy must not pass for it.
		if err := store.Scan(model.Partition(p), nil, nil, func(_, _ []byte) bool {
			positions[p].number = 1
			return false
		}); err != nil {
			return nil, err
		}
	}
	return positions, nil
}
