package outcomes

import (
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Serials numbers this node's outcomes while uploads are on. The store hears which serials
// are in which file, and each partition which are its own. So when a node is lost, the last
// serial that it had uploaded tells every partition what to fetch again.
type Serials struct {
	last, flushed storage.Serial
	stored        bool // a commit has had the value of flushed
}

// NewSerials continues after a serial.
func NewSerials(last storage.Serial) *Serials { return &Serials{last: last, flushed: last} }

// Flush tells a commit the serials of its outcomes. s may be nil.
func (s *Serials) Flush(c *storage.Commit) {
	if s == nil {
		return
	}
	c.FirstSerial = s.flushed + 1
	if s.last > s.flushed || !s.stored {
		c.Writes = append(c.Writes, storage.Write{Partition: storage.Local, Ops: s.last.Put(nil)})
		s.flushed, s.stored = s.last, true
	}
}

// number gives the record of a counted outcome the next serial, before the history has that record.
func (c *Recorder) number(s *partition.State, r *history.Record) {
	c.Serials.last++
	r.Writer, r.Serial = c.Tally.id, c.Serials.last
	w := s.ChangeWriter(r.Writer, r.Node)
	if w.Uploads == nil {
		w.Uploads = new(partition.WriterUploads)
	}
	if u := w.Uploads; !w.Pending() {
		u.Settled, u.FromSegment = r.Serial-1, c.History.OpenSegment(s)
		u.NextSerial, u.NextSegment = u.Settled, u.FromSegment
	}
	w.Uploads.Latest = r.Serial
	w.Uploads.Covered++
}

// Uploaded notes that a node's outcomes up to a serial are in the bucket. A node uploads the files that
// it wrote without serials first, so those outcomes are there too.
func (c *Recorder) Uploaded(s *partition.State, node string, through storage.Serial) {
	for _, known := range s.Writers {
		if known.ID != node || s.Gate.Frozen || !isNews(known, through) {
			continue
		}
		w := s.ChangeWriter(known.ID, known.Name)
		if w.Uploads == nil {
			w.Uploads = new(partition.WriterUploads)
		}
		u := w.Uploads
		u.Settled, u.Covered = through, w.Outcomes
		if u.Settled >= u.NextSerial {
			u.FromSegment, u.NextSerial, u.NextSegment = u.NextSegment, u.Latest, c.History.OpenSegment(s)
		}
		c.Commit.TouchPartition(s)
	}
}

func isNews(w partition.Writer, through storage.Serial) bool {
	if w.Uploads == nil {
		return through > 0
	}
	return through > w.Uploads.Settled && (w.Pending() || w.Uploads.Covered < w.Outcomes)
}

// Refetch starts to queue again what a lost node had not uploaded. It does nothing while the
// partition's history is being scanned, so it is to be called again and again.
func (c *Recorder) Refetch(s *partition.State, isLost func(node string) bool) {
	i := slices.IndexFunc(s.Writers, func(w partition.Writer) bool { return w.Pending() && isLost(w.ID) })
	if i < 0 || s.Gate.Frozen || c.History.IsScanning(s) {
		return
	}
	id, name, before := s.Writers[i].ID, s.Writers[i].Name, *s.Writers[i].Uploads
	var unrepeated int64
	c.History.Scan(s, history.Visitor{
		FromSegment: before.FromSegment,
		Wants: func(r *history.Record) bool {
			return r.Writer == id && r.Node == name && r.Serial > before.Settled && r.Serial <= before.Latest
		},
		Visit: func(s *partition.State, r *history.Record) {
			if r.Entry.Flags&queue.Sent != 0 {
				unrepeated++
				return
			}
			c.requeueWith(s, r, queue.Redirected) // at the back of an endless crawl's queue it would wait for ever
			uncount(s, id, name, 1)
		},
		Done: func(s *partition.State) {
			uncount(s, id, name, unrepeated)
			s.CountOutcomes(wire.UnrepeatedTasks, name, unrepeated)
			if u := s.ChangeWriter(id, name).Uploads; u != nil {
				u.Settled = max(u.Settled, before.Latest)
			}
			c.Commit.TouchPartition(s)
		},
	})
}

// uncount takes n outcomes that had serials away from a writer.
func uncount(s *partition.State, id, name string, n int64) {
	w := s.ChangeWriter(id, name)
	if w.Uploads != nil { // else a retry of the node has taken all its outcomes away
		w.Outcomes, w.Uploads.Covered = max(0, w.Outcomes-n), max(0, w.Uploads.Covered-n)
	}
}
