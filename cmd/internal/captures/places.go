package captures

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"slices"
	"sort"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
)

// A row of the table is the hash of an ID, the number of a file, an offset and a length.
const (
	keySize = 16
	rowSize = keySize + 3*8
)

// placeTable finds a record by its ID. Its rows are sorted in a temporary file, so its memory does not grow.
type placeTable struct {
	files  []string
	sorter *disksort.Sorter
	sorted *os.File // nil until the first find
	rows   int
}

func keyOf(id ID) []byte {
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(id.URL), uint64(id.Date.UnixMicro())))
	return sum[:keySize]
}

// add must not follow find.
func (t *placeTable) add(id ID, at outputs.Place) error {
	if len(t.files) == 0 || t.files[len(t.files)-1] != at.File {
		t.files = append(t.files, at.File)
	}
	row := slices.Clone(keyOf(id))
	for _, n := range []int64{int64(len(t.files) - 1), at.Offset, at.Length} {
		row = binary.BigEndian.AppendUint64(row, uint64(n))
	}
	t.rows++
	return t.sorter.Add(row)
}

func (t *placeTable) find(id ID) (at outputs.Place, found bool, err error) {
	if t.sorted == nil {
		if err := t.write(); err != nil {
			return at, false, err
		}
	}
	key, row := keyOf(id), make([]byte, rowSize)
	compareAt := func(i int) int {
		_, readErr := t.sorted.ReadAt(row, int64(i)*rowSize)
		err = cmp.Or(err, readErr)
		return bytes.Compare(key, row[:keySize])
	}
	i, found := sort.Find(t.rows, compareAt)
	if !found || compareAt(i) != 0 || err != nil {
		return at, false, err
	}
	number := func(n int) int64 { return int64(binary.BigEndian.Uint64(row[keySize+8*n:])) }
	return outputs.Place{File: t.files[number(0)], Offset: number(1), Length: number(2)}, true, nil
}

func (t *placeTable) write() (err error) {
	t.sorted, err = os.CreateTemp("", "troupe-places-")
	if err != nil {
		return err
	}
	_ = os.Remove(t.sorted.Name()) // where an open file can be unlinked, even a kill leaves nothing behind
	w := bufio.NewWriter(t.sorted)
	err = t.sorter.Each(func(row []byte) error {
		_, err := w.Write(row)
		return err
	})
	return cmp.Or(err, w.Flush())
}

func (t *placeTable) close() {
	t.sorter.Close()
	if t.sorted != nil {
		_ = t.sorted.Close()
		_ = os.Remove(t.sorted.Name())
	}
}
