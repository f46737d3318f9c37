package outbox

import (
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Batches sorts entries into link batches, by the partition that they are for. The zero value is empty.
type Batches struct {
	all    []*wire.LinkBatch
	open   [model.Partitions]*wire.LinkBatch
	codecs [model.Partitions]queue.Codec
}

// Add adds e, and returns its partition.
func (b *Batches) Add(e *queue.Entry) model.Partition {
	p := e.Partition()
	if b.open[p] == nil || len(b.open[p].Entries) >= batchBytes {
		b.open[p], b.codecs[p] = &wire.LinkBatch{Partition: uint32(p)}, queue.Codec{}
		b.all = append(b.all, b.open[p])
	}
	b.open[p].Entries = b.codecs[p].Append(b.open[p].Entries, e)
	return p
}

// All returns the batches, in the order in which they were begun.
func (b *Batches) All() []*wire.LinkBatch { return b.all }

// Open returns the entries of a batch that came from another node, up to the first that
// cannot be read or makes no sense, and reports whether those are all.
func Open(batch *wire.LinkBatch) (entries []queue.Entry, intact bool) {
	var codec queue.Codec
	for r := (pack.Reader{Rest: batch.Entries}); len(r.Rest) > 0; {
		e := codec.Read(&r)
		if r.Err != nil || !wellFormed(&e) {
			return entries, false
		}
		entries = append(entries, e)
	}
	return entries, true
}

// wellFormed checks what the other parts take for granted of an entry.
func wellFormed(e *queue.Entry) bool {
	u, more := urls.Split(e.URL), e.Extra()
	needsMore := e.Kind == model.KindTask || e.Flags&queue.Answer != 0
	return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.Path != "" && e.Kind <= model.KindRobots && e.Verdict == 0 &&
		(e.More != nil || !needsMore) && more.CookieAt >= 0 && more.CookieAt <= len(more.Chain)
}
