package cluster

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

const groupFormat = 1

// Group is all that the nodes agree on. One that has been shared is never changed.
type Group struct {
	Format       int             `json:"format"`
	Version      uint64          `json:"version"`
	Crawl        string          `json:"crawl"`
	Settings     settings.Shared `json:"settings"`
	SettingsHash string          `json:"settings_hash"`
	Permit       time.Duration   `json:"permit"` // no permit in force is longer
	Runners      int             `json:"runners"`
	Backups      int             `json:"backups"`

	Seeded bool    `json:"seeded"`
	Paused bool    `json:"paused"`
	End    *Ending `json:"end,omitempty"` // of this run

	Seats []Seat                       `json:"seats"`
	Parts [model.Partitions]Assignment `json:"parts"`
}

// Ending is how a run ended.
type Ending struct {
	Finished bool         `json:"finished"` // else it was stopped
	Stranded int64        `json:"stranded"`
	Counts   model.Counts `json:"counts"`
}

// Seat is a node's place in the group.
type Seat struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Role        model.Role `json:"role"`
	Incarnation uint64     `json:"incarnation"`
	Leaving     bool       `json:"leaving,omitempty"` // or, if it is Gone, it left in good order
	Gone        bool       `json:"gone,omitempty"`
}

// Assignment says who has a partition.
//
// Invariant: Follower has every commit that any owner has acknowledged to anyone,
// so it may take over at any time. A Learner may not.
type Assignment struct {
	Owner    string `json:"o"`
	Epoch    uint64 `json:"e"` // rises with each change of owner
	Follower string `json:"f,omitempty"`
	Learner  string `json:"l,omitempty"`
	Heir     string `json:"h,omitempty"` // the owner to be
	// The versions in which the learner was named, and the owner was told to let go.
	// A report counts only if its sender had seen them.
	LearnsSince uint64 `json:"ls,omitempty"`
	YieldsSince uint64 `json:"ys,omitempty"`
}

// DecodeGroup is the inverse of Encode.
func DecodeGroup(data []byte) (*Group, error) {
	g := new(Group)
	err := json.Unmarshal(data, g)
	if g.Format > groupFormat {
		return nil, fmt.Errorf("the cluster's state has format %d and this release reads up to %d; upgrade this node", g.Format, groupFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's state: %w", err)
	}
	return g, nil
}

// Encode returns the form that is stored and sent.
func (g *Group) Encode() []byte {
	data, _ := json.Marshal(g) // plain values
	return data
}

func (g *Group) next() *Group {
	next := *g
	next.Version++
	next.Seats = slices.Clone(g.Seats)
	return &next
}

// Seat returns a node's seat, or nil.
func (g *Group) Seat(id string) *Seat {
	for i := range g.Seats {
		if g.Seats[i].ID == id {
			return &g.Seats[i]
		}
	}
	return nil
}

func (g *Group) alive(id string) bool {
	seat := g.Seat(id)
	return seat != nil && !seat.Gone
}

// State is the crawl's.
func (g *Group) State() model.State {
	switch {
	case g.End != nil && g.End.Finished:
		return model.Finished
	case g.End != nil:
		return model.Stopping
	case g.Paused:
		return model.Paused
	case !g.Seeded:
		return model.Forming
	}
	return model.Running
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

// Holds counts the partitions that a node owns, and those that it follows.
func (g *Group) Holds(id string) (owns, follows int) {
	for _, a := range g.Parts {
		switch id {
		case a.Owner:
			owns++
		case a.Follower:
			follows++
		}
	}
	return owns, follows
}

// epochs lists the epochs of the partitions that a node owns.
func (g *Group) epochs(id string) []uint64 {
	epochs := make([]uint64, model.Partitions)
	for p, a := range g.Parts {
		if a.Owner == id {
			epochs[p] = a.Epoch
		}
	}
	return epochs
}
