package partition

import (
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Writer is a node that has written outcomes of a partition, under one name.
type Writer struct {
	ID, Name string
	// Outcomes leaves out those that a retry of the node has queued again.
	Outcomes  int64
	unflushed bool
}

// CountOutcomes adds n, which may be negative, to a writer's outcomes. The caller touches the partition.
func (s *State) CountOutcomes(id, name string, n int64) {
	i := slices.IndexFunc(s.Writers, func(w Writer) bool { return w.ID == id && w.Name == name })
	if i < 0 {
		i, s.Writers = len(s.Writers), append(s.Writers, Writer{ID: id, Name: name})
	}
	s.Writers[i].Outcomes += n
	s.Writers[i].unflushed = true
}

// FlushWriters adds the counts that have changed to ops.
func (s *State) FlushWriters(ops storage.Ops) storage.Ops {
	var space [128]byte
	for i := range s.Writers {
		w := &s.Writers[i]
		if !w.unflushed {
			continue
		}
		w.unflushed = false
		key := append(append(append(append(space[:0], KeyWriter), w.ID...), 0), w.Name...)
		if w.Outcomes == 0 {
			ops = ops.Delete(key)
		} else {
			ops = ops.Put(key, pack.Int(key[len(key):], w.Outcomes))
		}
	}
	s.Writers = slices.DeleteFunc(s.Writers, func(w Writer) bool { return w.Outcomes == 0 })
	return ops
}

// LoadWriters reads the counts.
func (s *State) LoadWriters(store storage.Reader) error {
	var r pack.Reader
	err := store.Scan(s.ID, []byte{KeyWriter}, nil, func(key, value []byte) bool {
		r = pack.Reader{Rest: value}
		id, name, _ := strings.Cut(string(key[1:]), "\x00")
		s.Writers = append(s.Writers, Writer{ID: id, Name: name, Outcomes: r.Int()})
		return r.Err == nil
	})
	if err != nil {
		return err
	}
	return r.Err
}
