package frontier

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/outbox"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Seeds collects seeds and tasks for the owners of their partitions. The zero value is empty.
type Seeds struct{ batches outbox.Batches }

// Add adds a URL in WHATWG form. Its route, if any, counts only in a crawl that renders. A name is dialled at a private address only if it
// is trusted; an IP address or localhost always is.
func (s *Seeds) Add(url string, trusted bool) {
	s.add(queue.Entry{URL: url, Seed: url}, trusted)
}

// AddTask adds a task that has been normalised.
func (s *Seeds) AddTask(task model.Task, trusted bool) error {
	payload, err := json.Marshal(task)
	if err != nil {
		return fmt.Errorf("task %q: %w", task.ID, err)
	}
	s.add(queue.TaskEntry(&task, payload), trusted)
	return nil
}

func (s *Seeds) add(e queue.Entry, trusted bool) {
	e.Flags = queue.Seed
	if trusted || urls.IsAddressOrLocalhost(urls.Split(e.URL).Host) {
		e.Flags |= queue.Trusted
	}
	s.batches.Add(&e)
}

// Batches returns what was added, for Receive.
func (s *Seeds) Batches() []*wire.LinkBatch { return s.batches.All() }

// applyRoutes takes the routes off the seeds among entries, unless the crawl renders: without a browser, all routes give one page.
func (f *Frontier) applyRoutes(entries []queue.Entry) []queue.Entry {
	for i := range entries {
		if e := &entries[i]; e.Flags&queue.Seed != 0 && !f.renders {
			e.URL, e.Seed = urls.WithoutRoute(e.URL), urls.WithoutRoute(e.Seed)
		}
	}
	return entries
}

// HoldsOtherCrawl reports whether the partitions have a crawl that contains none of these
// seeds. It is false if they are all tasks, since new tasks are expected with every run.
func (f *Frontier) HoldsOtherCrawl(seeds []*wire.LinkBatch) bool {
	pages := false
	for _, batch := range seeds {
		entries, _ := queue.Decode(batch.Entries) // Seeds wrote it
		for _, e := range f.applyRoutes(entries) {
			if s := f.table[batch.Partition]; s != nil && f.admission.Of(s).IsSeed(e.URL) {
				return false
			}
			pages = pages || e.Kind != model.KindTask
		}
	}
	for s := range f.table.All {
		if !f.admission.Of(s).Empty() {
			return pages
		}
	}
	return false
}

// Receive admits a link batch, unless its partition is not here to take it. The sender may
// forget the batch once CommitNumber is replicated. A batch that is damaged would be no
// better if sent again: what can be read of it is admitted, and DamagedBatches counts it.
func (f *Frontier) Receive(now time.Time, batch *wire.LinkBatch) bool {
	if batch.Partition >= model.Partitions {
		return false
	}
	s := f.table[batch.Partition]
	if s == nil || s.Gate.Frozen {
		return false
	}
	entries, intact := outbox.Open(batch)
	if !intact {
		s.Counts.DamagedBatches++
		f.commit.TouchPartition(s)
	}
	f.clock.Set(now)
	f.residency.Expect(s, len(entries))
	for i := range f.applyRoutes(entries) {
		if e := &entries[i]; e.Kind == model.KindRobots {
			f.robots.Receive(s, e)
		} else {
			f.admission.Admit(s, e)
		}
	}
	return true
}

// NextBatches starts a round of deliveries from the outboxes; AckBatches ends it. One
// round is out at a time, so a slow or absent node makes queues grow only on disk.
func (f *Frontier) NextBatches() []*wire.LinkBatch { return f.outbox.NextBatches() }

// AckBatches ends a round. The links that were not delivered come again in a later one.
func (f *Frontier) AckBatches(delivered func(model.Partition) bool) { f.outbox.AckBatches(delivered) }
