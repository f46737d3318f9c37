package storage

import (
	"encoding/binary"
	"iter"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Format is the version of the stored state. Partitions are copied between nodes as they
// are stored, so only nodes with the same Format exchange work.
const Format = 3

// Local is the key space of what a node keeps for itself and never sends to another node.
const Local model.Partition = model.Partitions

// KeyClustered is in Local once a node has joined a cluster. Such a node's store
// may have only some of the partitions.
const KeyClustered = "clustered"

// Reader reads committed state. It is safe for concurrent use, also during a commit.
type Reader interface {
	// Get returns nil for a key that is absent, and an error for a damaged value.
	Get(p model.Partition, key []byte) ([]byte, error)
	// Scan visits, in order, the keys with prefix that are not before from, until
	// visit returns false. Key and value are valid only during the call.
	Scan(p model.Partition, prefix, from []byte, visit func(key, value []byte) bool) error
}

// Store is a node's durable state and output.
type Store interface {
	Reader
	// Commit makes all of c durable, or none of it, whatever its size. Calls do not
	// overlap. After an error the store must be closed and opened again.
	Commit(c Commit) error
	// Snapshot freezes a partition as of the last Commit.
	Snapshot(p model.Partition) Snapshot
	Close() error
}

// Snapshot is a frozen partition, read in pieces.
type Snapshot interface {
	// Next returns about limit bytes of puts, and whether they are the last.
	Next(limit int) (ops Ops, last bool, err error)
	Close()
}

// Commit is output and state that become durable together.
type Commit struct {
	Records []Record
	Writes  []Write // applied in order
	// FirstSerial is that of the first record with a Line, and each later one has the next. It is 0 without uploads.
	FirstSerial Serial
	// Seal, unless it is 0, has the open output files sealed afterwards. It comes back in [Uploads].
	Seal uint64
}

// Record is what one answer adds to the output files.
type Record struct {
	// Outcome is the JSONL line, if Line is set. The store fills in its WARC fields.
	Outcome model.Outcome
	Line    bool
	// Extracted is a Content as a JSON object, whose members join the line.
	Extracted []byte
	// WARC holds gzip members: the response or revisit record, ResponseLength
	// bytes long, then the request record. If Spool is set they are in that file
	// instead, which the store removes once it has copied it.
	WARC           []byte
	Spool          string
	ResponseLength int64
	// CDXJ is the record's index line up to, and without, the members length,
	// offset and filename and the closing brace: `surt timestamp {"url":"…","digest":"…"`.
	CDXJ []byte
	// Capture is set if the store may write a revisit in place of these records, when it has their payload.
	Capture *wire.Capture
}

// Write changes one partition.
type Write struct {
	Partition model.Partition
	Mode      Mode
	Ops       Ops
}

// Mode says which copy of a partition a Write changes. A new copy is built beside
// the live one, so that a crash half way leaves the live one whole.
type Mode uint8

// The modes of a Write.
const (
	Live   Mode = iota
	Begin       // discard any staged copy, and start a new one with Ops
	Stage       // add Ops to the staged copy
	Switch      // make the staged copy the live one; no Ops
	Drop        // discard the live and the staged copy; no Ops
)

// Ops is a list of puts and deletes, encoded once for the store and the follower.
// Of two operations on one key, the later wins.
type Ops []byte

// Op is one put, or a delete if Value is nil.
type Op struct{ Key, Value []byte }

// Grow makes room for n more bytes. It doubles, where append would add a quarter
// and so allocate a large list five times over.
func (o Ops) Grow(n int) Ops {
	if cap(o)-len(o) >= n {
		return o
	}
	return append(make(Ops, 0, max(2*cap(o), len(o)+n)), o...)
}

// Put adds a put.
func (o Ops) Put(key, value []byte) Ops {
	o = o.Grow(len(key) + len(value) + 2*binary.MaxVarintLen32)
	o = binary.AppendUvarint(o, uint64(len(key)))
	o = binary.AppendUvarint(o, uint64(len(value))+1)
	return append(append(o, key...), value...)
}

// Delete adds a delete.
//
// A deleted key whose value had about 90 bytes or more may reappear with that value. When Badger rewrites a value log,
// it also copies values whose tombstones are not yet compacted, and the copy can outlive the tombstone. So a reader
// must know from a cursor, or another key that is never deleted, which of such keys count.
func (o Ops) Delete(key []byte) Ops {
	o = binary.AppendUvarint(o, uint64(len(key)))
	return append(append(o, 0), key...)
}

// All yields the operations in order. They point into o.
func (o Ops) All() iter.Seq[Op] {
	return func(yield func(Op) bool) {
		for len(o) > 0 {
			keyLen, a := binary.Uvarint(o)
			valueLen, b := binary.Uvarint(o[a:])
			o = o[a+b:]
			op := Op{Key: o[:keyLen:keyLen]}
			o = o[keyLen:]
			if valueLen > 0 {
				op.Value, o = o[:valueLen-1:valueLen-1], o[valueLen-1:]
			}
			if !yield(op) {
				return
			}
		}
	}
}
