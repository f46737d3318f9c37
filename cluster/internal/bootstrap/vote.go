package bootstrap

import "time"

const (
	// CollectWithin is how long a candidate may take to collect its votes.
	CollectWithin = 3 * time.Second
	// voteLife leaves a candidate time to write its raft state, and gossip time to spread
	// that. A vote expires so that a candidate that dies does not block the others for ever.
	voteLife = 8 * time.Second
)

// Vote is the bootstrap vote that a node has given. The zero value has given none.
type Vote struct {
	candidate string
	until     time.Time
}

// Give votes for a candidate, unless another candidate still has the vote.
func (v *Vote) Give(now time.Time, candidate string) bool {
	if v.candidate != candidate && now.Before(v.until) {
		return false
	}
	v.candidate, v.until = candidate, now.Add(voteLife)
	return true
}

// Release takes the vote back from a candidate that has given up.
func (v *Vote) Release(candidate string) {
	if v.candidate == candidate {
		*v = Vote{}
	}
}
