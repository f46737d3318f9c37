package outbox

import (
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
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
