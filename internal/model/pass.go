package model

import "time"

// Pass is one look at every page of a crawl, as `troupe run --revisit` asks for.
// The zero Pass means that there has been none.
type Pass struct {
	// Start is in Unix nanoseconds, and also identifies the pass. While the pass is
	// open, every page whose last visit was before Start is due.
	Start int64 `json:"start"`
	Open  bool  `json:"open"`
	// Ended means that a run has done all that it could, so that the next --revisit starts
	// a new pass. The pass stays open too if some pages wait for hosts that stopped answering.
	Ended bool `json:"ended"`
}

// Requested returns the pass of a run with --revisit: p if it was interrupted, and otherwise a new one.
func (p Pass) Requested(now time.Time) Pass {
	if p.Open && !p.Ended {
		return p
	}
	return Pass{Start: max(now.UnixNano(), p.Start+1), Open: true}
}

// Finished returns p after the crawl has run out of work, with that many URLs waiting for parked hosts.
func (p Pass) Finished(parkedURLs int64) Pass {
	if p.Open {
		p.Open, p.Ended = parkedURLs > 0, true
	}
	return p
}
