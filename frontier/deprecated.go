package frontier

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Mail is the old name of NextBatches.
//
// Deprecated: use [Frontier.NextBatches].
func (f *Frontier) Mail() []*wire.LinkBatch { return f.NextBatches() }

// Settle is the old name of AckBatches.
//
// Deprecated: use [Frontier.AckBatches].
func (f *Frontier) Settle(delivered func(model.Partition) bool) { f.AckBatches(delivered) }

// Strange is the old name of HoldsOtherCrawl.
//
// Deprecated: use [Frontier.HoldsOtherCrawl].
func (f *Frontier) Strange(seeds []*wire.LinkBatch) bool { return f.HoldsOtherCrawl(seeds) }

// Broke is the old name of BudgetExhausted.
//
// Deprecated: use [Frontier.BudgetExhausted].
func (f *Frontier) Broke() bool { return f.BudgetExhausted() }

// Ticket is the old name of CommitNumber.
//
// Deprecated: use [Frontier.CommitNumber].
func (f *Frontier) Ticket() uint64 { return f.CommitNumber() }

// Secured is the old name of Replicated.
//
// Deprecated: use [Frontier.Replicated].
func (f *Frontier) Secured(number uint64) { f.Replicated(number) }

// Stranded is the old name of ParkedURLs.
//
// Deprecated: use [Frontier.ParkedURLs].
func (f *Frontier) Stranded() (n int64, canGiveUp bool) { return f.ParkedURLs() }

// Disarm is the old name of RequeueUnsent.
//
// Deprecated: use [Frontier.RequeueUnsent].
func (f *Frontier) Disarm(now time.Time, chosen func(model.Partition) bool) {
	f.RequeueUnsent(now, chosen)
}

// Foresee is the old name of WhyLink.
//
// Deprecated: use [Frontier.WhyLink].
func (f *Frontier) Foresee(now time.Time, link model.Link, depth int) (why func(storage.Reader) (api.Why, error), checked bool) {
	return f.WhyLink(now, link, depth)
}

// Parcels is the old name of Batches.
//
// Deprecated: use [Seeds.Batches].
func (s *Seeds) Parcels() []*wire.LinkBatch { return s.Batches() }
