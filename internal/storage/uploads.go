package storage

import "encoding/binary"

// Serial numbers the outcomes that one node writes while uploads are on. It rises with each
// outcome, and leaps at each start. 0 stands for an outcome that was written without uploads.
type Serial uint64

// keySerial is in Local.
const keySerial = "serial"

// ReadSerial returns the serial of the node's last committed outcome.
func ReadSerial(store Reader) (Serial, error) {
	value, err := store.Get(Local, []byte(keySerial))
	n, _ := binary.Uvarint(value)
	return Serial(n), err
}

// Put makes s the last serial, in the operations of a Write to Local.
func (s Serial) Put(ops Ops) Ops {
	return ops.Put([]byte(keySerial), binary.AppendUvarint(nil, uint64(s)))
}

// Uploads is how far a store has come with copying its output files to a bucket.
type Uploads struct {
	// Through is a serial such that the outcomes up to it are all in uploaded files.
	Through Serial
	// Files and Bytes are what the bucket lacks, open files included.
	Files, Bytes int64
	// Sealed is the last Commit.Seal that the store has carried out.
	Sealed uint64
	// Problem is why the last try failed, or "" if it did not.
	Problem string
	// DiskLow asks the crawl to wait until those files are uploaded.
	DiskLow bool
}
