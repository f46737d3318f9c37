package admission

import "github.com/troupe-crawler/troupe/frontier/internal/queue"

// A queued revisit carries a flag that says whether its URL counts as failed. A retry changes
// the answer, but cannot change an entry in the middle of a queue. So from a URL's first retry
// on, the seen set has the answer. It cannot lose members, so it gains one for each change:
// after an odd number of them the URL does not count as failed, and after an even number it does.

func failureChange(n name, number uint64) uint64 {
	return (markFailureChange + mark(number)).of(n.keyed)
}

func (p *Partition) failureChanges(n name) (count uint64) {
	for p.seen.pinned.Has(failureChange(n, count)) {
		count++
	}
	return count
}

// CountsAsFailed returns what SetCountsAsFailed last said of e's URL. known is false if it has said nothing.
func (p *Partition) CountsAsFailed(e *queue.Entry) (failed, known bool) {
	changes := p.failureChanges(p.seen.name(textOf(e)))
	return changes > 0 && changes%2 == 0, changes > 0
}

// SetCountsAsFailed notes whether e's URL counts as failed. The caller must put the partition into the next commit.
func (p *Partition) SetCountsAsFailed(e *queue.Entry, failed bool) {
	n := p.seen.name(textOf(e))
	for changes := p.failureChanges(n); changes == 0 || (changes%2 == 0) != failed; changes++ {
		p.seen.pinned.Add(failureChange(n, changes))
	}
}
