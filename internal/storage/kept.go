package storage

import (
	"encoding/binary"
	"strings"
)

// keyKept, followed by a name, is in Local.
const keyKept = "kept/"

// Kept counts the outcomes in a node's own output, by the name under which the node wrote
// them. The partitions count the same outcomes, and are copied to other nodes. If they count
// more than the node has kept, some of its output is lost.
type Kept map[string]int64

// ReadKept reads a node's counts.
func ReadKept(store Reader) (Kept, error) {
	kept := Kept{}
	err := store.Scan(Local, []byte(keyKept), nil, func(key, value []byte) bool {
		kept[strings.TrimPrefix(string(key), keyKept)], _ = binary.Varint(value)
		return true
	})
	return kept, err
}

// Put adds the count of one name to the operations of a Write to Local.
func (k Kept) Put(ops Ops, name string) Ops {
	return ops.Put([]byte(keyKept+name), binary.AppendVarint(nil, k[name]))
}
