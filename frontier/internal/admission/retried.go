package admission

import "github.com/troupe-crawler/troupe/frontier/internal/queue"

// A queued revisit says whether its URL counts as failed, and which record has its body. A retry
// changes those answers, but cannot change an entry in the middle of a queue. So from a URL's first
// retry on, the seen set has them. It cannot lose members, so it gains one for each change of an answer.

// changes counts the marks of a URL that follow from first.
func (p *Partition) changes(first mark, n name) (count mark) {
	for p.seen.pinned.Has((first + count).of(n.keyed)) {
		count++
	}
	return count
}

// CountsAsFailed returns what SetCountsAsFailed last said of e's URL. known is false if it has said nothing.
// After an odd number of changes the URL does not count as failed, and after an even number it does.
func (p *Partition) CountsAsFailed(e *queue.Entry) (failed, known bool) {
	changes := p.changes(markFailureChange, p.seen.name(textOf(e)))
	return changes > 0 && changes%2 == 0, changes > 0
}

// SetCountsAsFailed notes whether e's URL counts as failed. The caller must put the partition into the next commit.
func (p *Partition) SetCountsAsFailed(e *queue.Entry, failed bool) {
	n := p.seen.name(textOf(e))
	for changes := p.changes(markFailureChange, n); changes == 0 || (changes%2 == 0) != failed; changes++ {
		p.seen.pinned.Add((markFailureChange + changes).of(n.keyed))
	}
}

// OriginalIsLost returns what SetOriginalIsLost last said of e's URL, or else false.
func (p *Partition) OriginalIsLost(e *queue.Entry) bool {
	return p.changes(markLossChange, p.seen.name(textOf(e)))%2 == 1
}

// SetOriginalIsLost notes whether the record that the queued revisit of e's URL refers to may be lost.
// The caller must put the partition into the next commit.
func (p *Partition) SetOriginalIsLost(e *queue.Entry, lost bool) {
	n := p.seen.name(textOf(e))
	if changes := p.changes(markLossChange, n); (changes%2 == 1) != lost {
		p.seen.pinned.Add((markLossChange + changes).of(n.keyed))
	}
}
