package forming

import "time"

const (
	// CollectWithin is how long a founder may take to collect its promises.
	CollectWithin = 3 * time.Second
	// promiseLife leaves a founder time to write its state and be heard of.
	// Promises lapse so that a founder that dies holds nobody for ever.
	promiseLife = 8 * time.Second
)

// Pledge is the promise that a node has given. The zero value has given none.
type Pledge struct {
	to    string
	until time.Time
}

// Give promises a founder, unless another still holds the promise.
func (p *Pledge) Give(now time.Time, founder string) bool {
	if p.to != founder && now.Before(p.until) {
		return false
	}
	p.to, p.until = founder, now.Add(promiseLife)
	return true
}

// Release takes the promise back from a founder that has given up.
func (p *Pledge) Release(founder string) {
	if p.to == founder {
		*p = Pledge{}
	}
}
