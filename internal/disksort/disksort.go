// Package disksort sorts more byte strings than fit in memory.
//
// It knows nothing of what they mean: callers lay records out so that byte order
// is the order they want. A Sorter is not safe for concurrent use.
package disksort

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// Sorter holds records in memory up to a budget, and the rest as sorted runs in
// one temporary file.
type Sorter struct {
	dir    string
	budget int
	data   []byte
	spans  []span
	file   *os.File
	ends   []int64 // of the runs in file
}

type span struct{ start, end uint32 }

const spanSize = 8

// New returns a Sorter that uses about budget bytes, and spills into dir; "" is
// the system's temporary folder.
func New(dir string, budget int) *Sorter { return &Sorter{dir: dir, budget: budget} }

// Add copies a record in.
func (s *Sorter) Add(record []byte) error {
	if len(s.spans) > 0 && len(s.data)+len(record)+spanSize*len(s.spans) > s.budget {
		if err := s.spill(); err != nil {
			return fmt.Errorf("sorting on disk: %w", err)
		}
	}
	start := len(s.data)
	s.data = append(s.data, record...)
	s.spans = append(s.spans, span{uint32(start), uint32(len(s.data))})
	return nil
}

func (s *Sorter) at(p span) []byte { return s.data[p.start:p.end] }

func (s *Sorter) sort() {
	slices.SortFunc(s.spans, func(a, b span) int { return bytes.Compare(s.at(a), s.at(b)) })
}

func (s *Sorter) spill() (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp(s.dir, "troupe-sort-")
		if err != nil {
			return err
		}
		// Where an open file can be unlinked, even a kill leaves nothing behind.
		_ = os.Remove(s.file.Name())
	}
	s.sort()
	w := bufio.NewWriterSize(s.file, 64<<10)
	for _, p := range s.spans {
		_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(p.end-p.start)))
		_, _ = w.Write(s.at(p)) // Flush reports the first error
	}
	if err := w.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.data, s.spans, s.ends = s.data[:0], s.spans[:0], append(s.ends, end)
	return err
}

// Each visits the records in order, and stops at the first error. A record is
// valid only during the call. Each may be called again.
func (s *Sorter) Each(visit func(record []byte) error) error {
	if s.file == nil {
		s.sort()
		for _, p := range s.spans {
			if err := visit(s.at(p)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("sorting on disk: %w", err)
	}
	s.data, s.spans = nil, nil
	return s.merge(visit)
}

func (s *Sorter) merge(visit func(record []byte) error) error {
	var open runs
	var start int64
	buffer := min(max(s.budget/len(s.ends), 4<<10), 64<<10)
	for _, end := range s.ends {
		r := &run{r: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), buffer)}
		if more, err := r.next(); err != nil {
			return err
		} else if more {
			open = append(open, r)
		}
		start = end
	}
	heap.Init(&open)
	for len(open) > 0 {
		if err := visit(open[0].head); err != nil {
			return err
		}
		switch more, err := open[0].next(); {
		case err != nil:
			return err
		case more:
			heap.Fix(&open, 0)
		default:
			heap.Pop(&open)
		}
	}
	return nil
}

// Close frees the memory and the temporary file.
func (s *Sorter) Close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
	*s = Sorter{dir: s.dir, budget: s.budget}
}

type run struct {
	r    *bufio.Reader
	head []byte
}

func (r *run) next() (bool, error) {
	size, err := binary.ReadUvarint(r.r)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if err == nil {
		r.head = slices.Grow(r.head[:0], int(size))[:size]
		_, err = io.ReadFull(r.r, r.head)
	}
	if err != nil {
		return false, fmt.Errorf("sorting on disk: %w", err)
	}
	return true, nil
}

// runs is a heap by each run's next record.
type runs []*run

func (h runs) Len() int           { return len(h) }
func (h runs) Less(i, j int) bool { return bytes.Compare(h[i].head, h[j].head) < 0 }
func (h runs) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(r any)        { *h = append(*h, r.(*run)) }
func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
