package outcomes

import (
	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// A visit that finds a page unchanged stores no content. The content stays with an earlier outcome, the
// page's original, which another node may have written. If either outcome is lost, the page is fetched again.

// authorOf says who wrote a record's outcome.
func authorOf(r *history.Record) *wire.Author {
	return &wire.Author{Node: r.Node, Writer: r.Writer, Serial: uint64(r.Serial)}
}

// originalOf returns who wrote the outcome that a URL's queued revisit is compared with, or nil.
func originalOf(r *history.Record) *wire.Author {
	if !r.Scheduled {
		return nil
	}
	return wire.DecodeVisit(r.Entry.Extra().Last).GetOriginal()
}

// nextVisit returns what the next visit to e is compared with, after a successful one that made record.
func (c *Recorder) nextVisit(s *partition.State, e *queue.Entry, r *wire.Result, record *history.Record) []byte {
	if r.Visit == nil {
		return nil
	}
	if last := wire.DecodeVisit(e.Extra().Last); r.Unchanged && r.Visit.StoredAt == last.GetStoredAt() {
		r.Visit.Original = last.GetOriginal()
	} else {
		r.Visit.Original = authorOf(record)
		c.Admission.Of(s).SetOriginalIsLost(e, false)
	}
	return encodeVisit(r.Visit)
}

// firstVisit is nextVisit for a URL that finished while recrawl was off.
func firstVisit(record *history.Record) []byte {
	visit := wire.DecodeVisit(record.Entry.Extra().Last)
	if visit == nil {
		return nil
	}
	visit.Original = authorOf(record)
	return encodeVisit(visit)
}

// requeueLost is requeueWith for a URL whose output may be lost. The revisit that is queued for the URL
// must then store the body once more, since it cannot learn of the record that the new entry will make.
func (c *Recorder) requeueLost(s *partition.State, r *history.Record, flags queue.Flags) {
	if r.Scheduled {
		c.Admission.Of(s).SetOriginalIsLost(&r.Entry, true)
	}
	c.requeueWith(s, r, flags)
}

func encodeVisit(v *wire.Visit) []byte {
	data, _ := proto.Marshal(v) // its strings are a digest in base 32, and names that have been checked
	return data
}
