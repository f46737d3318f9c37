package cluster

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Group is the state that all nodes agree on.
//
// Invariant: a Group that has been proposed or decoded is never changed, so actors share
// it without a lock. The leader changes a copy, which has the next Version.
type Group struct {
	Version      uint64          `json:"version"`
	Crawl        string          `json:"crawl"` // the crawl's id
	Settings     settings.Shared `json:"settings"`
	SettingsHash string          `json:"settings_hash"`
	// Invariant: no permit in force is longer than Permit, so a new leader knows how long to wait.
	Permit time.Duration `json:"permit"`

	Seeded bool `json:"seeded"` // the seeds of all members have been committed
	Paused bool `json:"paused"`
	// Excludes is the encoded list of the patterns of `troupe exclude`: the merge of all nodes' lists.
	Excludes string     `json:"excludes,omitempty"`
	Pass     model.Pass `json:"pass,omitzero"` // the latest look at every page
	End      *Ending    `json:"end,omitempty"` // set when this run has ended; the next run clears it

	// HostChanges is the encoded list of what `troupe host` has changed on stopped nodes.
	HostChanges string `json:"host_changes,omitempty"`

	Seats []Seat      `json:"seats"` // the members, in the order in which they last joined
	Parts Assignments `json:"-"`

	// BrokenLinks are the pairs of members that cannot exchange messages, though the leader hears both.
	BrokenLinks []status.BrokenLink `json:"broken_links,omitempty"`

	wanted wantedCounts
}

// wantedCounts are how many nodes should be alive in each role.
type wantedCounts struct {
	Runners int `json:"runners"`
	Backups int `json:"backups"`
}

// Ending is how a run ended.
type Ending struct {
	Finished bool          `json:"finished"` // false if the run was stopped
	Stranded int64         `json:"stranded"` // URLs that still wait for parked hosts
	Counts   status.Counts `json:"counts"`
	// TurnedAway is that of a finished crawl's status, filled up with zero values.
	TurnedAway [status.TopDestinations]status.Destination `json:"turned_away,omitzero"`
	Outage     string                                     `json:"outage,omitempty"` // the fault of our own for which some of Stranded wait, if any
	// LoginFailure says why a login could not be made, if URLs wait for one.
	LoginFailure string `json:"login_failure,omitempty"`
	// Selectors is that of the status, as JSON, so that Endings can be compared.
	Selectors string `json:"selectors,omitempty"`
	// UploadFailure is why a crawl with nothing left to fetch is not finished: some output is not in the bucket.
	UploadFailure string `json:"upload_failure,omitempty"`
}

// Seat is the group's record of one member. A member that has died or left keeps its
// record until it returns or the operator forgets it.
type Seat struct {
	ID          string      `json:"id"`
	Name        string      `json:"name"`
	Role        status.Role `json:"role"`
	Incarnation uint64      `json:"incarnation"` // of the member's process
	// Leaving means that the member is handing over its partitions in order to stop.
	// Together with Gone it means that the member did so, and did not die.
	Leaving bool `json:"leaving,omitempty"`
	// Gone means that the member has died or left, and is granted no permit.
	Gone bool `json:"gone,omitempty"`
}

// next copies g into draft, with the next version, and returns draft.
func (g *Group) next(draft *Group) *Group {
	members := append(draft.Seats[:0], g.Seats...)
	*draft = *g
	draft.Version, draft.Seats = g.Version+1, members
	return draft
}

// sameCrawlState reports whether two states are equal apart from their versions, members and assignments.
func (g *Group) sameCrawlState(other *Group) bool {
	return g.SettingsHash == other.SettingsHash && g.Permit == other.Permit && g.wanted == other.wanted &&
		g.Seeded == other.Seeded && g.Paused == other.Paused && g.Excludes == other.Excludes && g.Pass == other.Pass &&
		g.HostChanges == other.HostChanges && g.End == other.End && slices.Equal(g.BrokenLinks, other.BrokenLinks)
}

// Member returns the record of the member with an id, or nil.
func (g *Group) Member(id string) *Seat {
	for i := range g.Seats {
		if g.Seats[i].ID == id {
			return &g.Seats[i]
		}
	}
	return nil
}

func (g *Group) alive(id string) bool {
	member := g.Member(id)
	return member != nil && !member.Gone
}

// hasGoneMember reports whether some runner or backup has died or left. If none has,
// every assignment names only live nodes, and callers need not look at each.
func (g *Group) hasGoneMember() bool {
	return slices.ContainsFunc(g.Seats, func(s Seat) bool { return s.Gone && s.Role != status.Worker })
}

// allOwnersAlive reports whether every partition has a live owner.
func (g *Group) allOwnersAlive() bool {
	if !g.hasGoneMember() {
		return true
	}
	for p := range g.Parts {
		if !g.alive(g.Parts[p].Owner) {
			return false
		}
	}
	return true
}

// State returns the state of the crawl, as the status shows it.
func (g *Group) State() status.State {
	switch {
	case g.End != nil && g.End.Finished:
		return status.Finished
	case g.End != nil:
		return status.Stopping
	case g.Paused:
		return status.Paused
	case !g.Seeded:
		return status.Forming
	}
	return status.Running
}

// Lost counts the partitions that no live node has a copy of.
func (g *Group) Lost() (n int) {
	for _, a := range g.Parts {
		if !g.alive(a.Owner) && !g.alive(a.Follower) {
			n++
		}
	}
	return n
}

// PartitionCounts counts the partitions that a node owns, and those that it follows.
func (g *Group) PartitionCounts(id string) (owns, follows int) {
	for p := range g.Parts {
		switch a := &g.Parts[p]; id {
		case a.Owner:
			owns++
		case a.Follower:
			follows++
		}
	}
	return owns, follows
}

// epochs returns, by partition, the epochs of the partitions that a node owns, and 0 for the others.
func (g *Group) epochs(id string) []uint64 {
	epochs := make([]uint64, model.Partitions)
	for p := range g.Parts {
		if a := &g.Parts[p]; a.Owner == id {
			epochs[p] = a.Epoch
		}
	}
	return epochs
}
