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

// lostWriter is a writer whose pending outcomes a scan is queueing again.
type lostWriter struct {
	id, name   string
	before     partition.WriterUploads // as the scan began
	unrepeated int64
}

func (w *lostWriter) lacks(r *wire.Author) bool {
	serial := storage.Serial(r.GetSerial())
	return r.GetWriter() == w.id && r.GetNode() == w.name && serial > w.before.Settled && serial <= w.before.Latest
}

// Refetch starts to queue again what the lost nodes had not uploaded. It does nothing while the
// partition's history is being scanned, so it is to be called again and again.
func (c *Recorder) Refetch(s *partition.State, isLost func(node string) bool) {
	if s.Gate.Frozen || c.History.IsScanning(s) {
		return
	}
	var lost []*lostWriter
	from := c.History.OpenSegment(s)
	for _, w := range s.Writers {
		if w.Pending() && isLost(w.ID) {
			lost, from = append(lost, &lostWriter{id: w.ID, name: w.Name, before: *w.Uploads}), min(from, w.Uploads.FromSegment)
		}
	}
	if len(lost) > 0 {
		c.History.Scan(s, c.refetchVisitor(lost, from))
	}
}

func (c *Recorder) refetchVisitor(lost []*lostWriter, fromSegment int64) history.Visitor {
	writerOf := func(r *history.Record) int {
		latest, original := authorOf(r), originalOf(r)
		return slices.IndexFunc(lost, func(w *lostWriter) bool { return w.lacks(latest) || w.lacks(original) })
	}
	return history.Visitor{
		FromSegment: fromSegment,
		Wants:       func(r *history.Record) bool { return writerOf(r) >= 0 },
		Visit: func(s *partition.State, r *history.Record) {
			w := lost[writerOf(r)]
			if r.Entry.Flags&queue.Sent != 0 {
				w.unrepeated++
				return
			}
			c.requeueLost(s, r, queue.Redirected) // at the back of an endless crawl's queue it would wait for ever
			uncount(s, w.id, w.name, 1)
		},
		Done: func(s *partition.State) {
			for _, w := range lost {
				uncount(s, w.id, w.name, w.unrepeated)
				s.CountOutcomes(wire.UnrepeatedTasks, w.name, w.unrepeated)
				if u := s.ChangeWriter(w.id, w.name).Uploads; u != nil {
					u.Settled = max(u.Settled, w.before.Latest)
				}
			}
			c.Commit.TouchPartition(s)
		},
	}
}

// uncount takes n outcomes that had serials away from a writer.
func uncount(s *partition.State, id, name string, n int64) {
	w := s.ChangeWriter(id, name)
	if w.Uploads != nil { // else a retry of the node has taken all its outcomes away
		w.Outcomes, w.Uploads.Covered = max(0, w.Outcomes-n), max(0, w.Uploads.Covered-n)
	}
}
