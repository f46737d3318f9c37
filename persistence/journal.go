package persistence

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// Badger takes a transaction of up to 15% of a memtable, at about 100 bytes an
// entry, and counts a value in the value log as a pointer.
const (
	batchWeight   = memTableSize * 14 / 100
	batchEntries  = batchWeight / 100
	batchBytes    = 8 << 20
	entryOverhead = 24
)

// change is operations on the keys with one prefix.
type change struct {
	prefix []byte
	ops    storage.Ops
}

// batch is one transaction's operations, with whole keys and checksummed values.
type batch struct {
	ops             storage.Ops
	entries, weight int
}

func weigh(prefix []byte, op storage.Op) int {
	weight := len(prefix) + len(op.Key) + entryOverhead
	if len(op.Value) < valueThreshold {
		weight += len(op.Value)
	}
	return weight
}

func (b *batch) fits(prefix []byte, op storage.Op) bool {
	return b.entries == 0 ||
		b.entries < batchEntries && b.weight+weigh(prefix, op) <= batchWeight && len(b.ops)+len(op.Value) <= batchBytes
}

// add encodes as [storage.Ops.Put] does, without first joining the key and the value.
func (b *batch) add(prefix []byte, op storage.Op) {
	b.entries++
	b.weight += weigh(prefix, op)
	keyLen, valueCode := len(prefix)+len(op.Key), 0
	if op.Value != nil {
		valueCode = len(op.Value) + sumLen + 1
	}
	o := binary.AppendUvarint(binary.AppendUvarint(b.ops.Grow(keyLen+valueCode+entryOverhead), uint64(keyLen)), uint64(valueCode))
	o = append(append(o, prefix...), op.Key...)
	if op.Value != nil {
		sum := checksum(o[len(o)-keyLen:], op.Value)
		o = binary.LittleEndian.AppendUint32(append(o, op.Value...), sum)
	}
	b.ops = o
}

func (b *batch) reset() {
	if cap(b.ops) > 2*batchBytes {
		b.ops = nil
	}
	*b = batch{ops: b.ops[:0]}
}

// write makes all changes durable, or none. What exceeds a transaction goes to a
// redo journal first. The changes are then committed once journalMark is stored.
func (d *database) write(changes []change) error {
	b := &d.batch
	defer b.reset()
	var pieces uint64
	journal := func() error {
		if err := d.fail(storage.StepJournal); err != nil {
			return err
		}
		pieces++
		defer b.reset()
		return d.set(numbered(journalPrefix, pieces), b.ops)
	}
	for _, c := range changes {
		for op := range c.ops.All() {
			if !b.fits(c.prefix, op) {
				if err := journal(); err != nil {
					return err
				}
			}
			b.add(c.prefix, op)
		}
	}
	if pieces == 0 {
		if err := d.fail(storage.StepApply); err != nil {
			return err
		}
		return d.apply(b.ops)
	}
	if err := journal(); err != nil {
		return err
	}
	if err := d.fail(storage.StepMark); err != nil {
		return err
	}
	if err := d.set([]byte(journalMark), numbered("", pieces)); err != nil {
		return err
	}
	return d.finishJournal()
}

// finishJournal applies the journal if it is complete, and then deletes it, complete
// or not. Applying a journal twice is harmless, since no other commit is made while
// journalMark is stored.
func (d *database) finishJournal() error {
	mark, err := d.get([]byte(journalMark))
	if err != nil {
		return err
	}
	if mark != nil {
		for n := range binary.BigEndian.Uint64(mark) {
			piece, err := d.get(numbered(journalPrefix, n+1))
			if err != nil {
				return err
			}
			if piece == nil {
				return fmt.Errorf("%w (piece %d of the journal)", storage.ErrDamaged, n+1)
			}
			if err := d.fail(storage.StepApply); err != nil {
				return err
			}
			if err := d.apply(piece); err != nil {
				return err
			}
		}
		if err := d.fail(storage.StepClear); err != nil {
			return err
		}
		if err := d.set([]byte(journalMark), nil); err != nil {
			return err
		}
	}
	return d.deletePrefix(context.Background(), []byte(journalPrefix))
}

// set writes one key, or deletes it if value is nil. It may run concurrently with write.
func (d *database) set(key, value []byte) error {
	var b batch
	b.add(nil, storage.Op{Key: key, Value: value})
	return d.apply(b.ops)
}

// apply writes a batch's operations as one synced transaction.
func (d *database) apply(ops storage.Ops) error {
	return d.update(func(txn *badger.Txn) (err error) {
		for op := range ops.All() {
			if op.Value == nil {
				err = txn.Delete(op.Key)
			} else {
				err = txn.Set(op.Key, op.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
