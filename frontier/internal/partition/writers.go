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
	Uploads   *WriterUploads // nil unless the node has uploaded its output
	unflushed bool
}

// WriterUploads says which of a Writer's outcomes are in the bucket.
//
// Invariant: the history's record of each outcome has its serial. The outcomes up to Settled
// are in uploaded files, or were queued again. The later ones may be on the node's disk alone,
// and those of them that are in the history's log are in segment FromSegment or after.
type WriterUploads struct {
	Settled, Latest storage.Serial
	// Covered is how many of the Writer's Outcomes are in the bucket, or will be fetched
	// again if they never get there. The others were written while uploads were off.
	Covered     int64
	FromSegment int64
	// NextSegment becomes FromSegment once Settled has reached NextSerial.
	NextSerial  storage.Serial
	NextSegment int64
}

// Pending reports that some of the writer's outcomes are not known to be in the bucket.
func (w *Writer) Pending() bool { return w.Uploads != nil && w.Uploads.Settled < w.Uploads.Latest }

// ChangeWriter returns a writer, which it adds if need be, for the next commit to store. The
// caller touches the partition, and does not keep the pointer.
func (s *State) ChangeWriter(id, name string) *Writer {
	i := slices.IndexFunc(s.Writers, func(w Writer) bool { return w.ID == id && w.Name == name })
	if i < 0 {
		i, s.Writers = len(s.Writers), append(s.Writers, Writer{ID: id, Name: name})
	}
	s.Writers[i].unflushed = true
	return &s.Writers[i]
}

// CountOutcomes adds n, which may be negative, to a writer's outcomes. The caller touches the partition.
func (s *State) CountOutcomes(id, name string, n int64) {
	w := s.ChangeWriter(id, name)
	w.Outcomes += n
	if w.Uploads != nil {
		w.Uploads.Covered = min(w.Uploads.Covered, w.Outcomes)
	}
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
			ops = ops.Put(key, w.Uploads.append(pack.Int(key[len(key):], w.Outcomes)))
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
		s.Writers = append(s.Writers, Writer{ID: id, Name: name, Outcomes: r.Int(), Uploads: readWriterUploads(&r)})
		return r.Err == nil
	})
	if err != nil {
		return err
	}
	return r.Err
}

func (u *WriterUploads) append(b []byte) []byte {
	if u == nil {
		return b
	}
	for _, n := range [...]int64{int64(u.Settled), int64(u.Latest), u.Covered, u.FromSegment, int64(u.NextSerial), u.NextSegment} {
		b = pack.Int(b, n)
	}
	return b
}

func readWriterUploads(r *pack.Reader) *WriterUploads {
	if len(r.Rest) == 0 {
		return nil
	}
	return &WriterUploads{
		Settled: storage.Serial(r.Int()), Latest: storage.Serial(r.Int()), Covered: r.Int(),
		FromSegment: r.Int(), NextSerial: storage.Serial(r.Int()), NextSegment: r.Int(),
	}
}
