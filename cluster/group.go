package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

const groupFormat = 1

// Group is all that the nodes agree on. One that has been shared is never changed.
type Group struct {
	Version      uint64          `json:"version"`
	Crawl        string          `json:"crawl"`
	Settings     settings.Shared `json:"settings"`
	SettingsHash string          `json:"settings_hash"`
	Permit       time.Duration   `json:"permit"` // no permit in force is longer

	Seeded bool    `json:"seeded"`
	Paused bool    `json:"paused"`
	End    *Ending `json:"end,omitempty"` // of this run

	Seats []Seat      `json:"seats"`
	Parts Assignments `json:"-"`

	wants places
}

// places are how many nodes should be alive in each role.
type places struct {
	Runners int `json:"runners"`
	Backups int `json:"backups"`
}

// Ending is how a run ended.
type Ending struct {
	Finished bool          `json:"finished"` // else it was stopped
	Stranded int64         `json:"stranded"`
	Counts   status.Counts `json:"counts"`
}

// Seat is a node's place in the group.
type Seat struct {
	ID          string      `json:"id"`
	Name        string      `json:"name"`
	Role        status.Role `json:"role"`
	Incarnation uint64      `json:"incarnation"`
	Leaving     bool        `json:"leaving,omitempty"` // or, if it is Gone, it left in good order
	Gone        bool        `json:"gone,omitempty"`
}

// head is the line of JSON with which an encoded Group starts. The packed assignments follow it.
type head struct {
	Format int `json:"format"`
	*Group
	*places
	Nodes []string `json:"nodes"`
}

// DecodeGroup reads a state as a [Leader] proposes it and grants it.
func DecodeGroup(data []byte) (*Group, error) {
	g := new(Group)
	h := head{Group: g, places: &g.wants}
	line, packed, _ := bytes.Cut(data, []byte{'\n'})
	err := json.Unmarshal(line, &h)
	if h.Format > groupFormat {
		return nil, fmt.Errorf("the cluster's state has format %d and this release reads up to %d; upgrade this node", h.Format, groupFormat)
	}
	if err == nil {
		err = g.Parts.unpack(h.Nodes, packed)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's state: %w", err)
	}
	return g, nil
}

// encode returns the form that is stored and sent.
func (g *Group) encode() []byte {
	nodes, packed := g.Parts.pack()
	line, _ := json.Marshal(head{groupFormat, g, &g.wants, nodes}) // plain values
	return slices.Concat(line, []byte{'\n'}, packed)
}

// next makes draft the start of the state after g.
func (g *Group) next(draft *Group) *Group {
	seats := append(draft.Seats[:0], g.Seats...)
	*draft = *g
	draft.Version, draft.Seats = g.Version+1, seats
	return draft
}

// sameRules reports whether two states are the same but for their versions, seats and assignments.
func (g *Group) sameRules(as *Group) bool {
	return g.SettingsHash == as.SettingsHash && g.Permit == as.Permit && g.wants == as.wants &&
		g.Seeded == as.Seeded && g.Paused == as.Paused && g.End == as.End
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

// orphans reports whether a node that is gone still has a seat. Without one, every assignment names live nodes.
func (g *Group) orphans() bool {
	return slices.ContainsFunc(g.Seats, func(s Seat) bool { return s.Gone && s.Role != status.Worker })
}

// State is the crawl's.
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

// Holds counts the partitions that a node owns, and those that it follows.
func (g *Group) Holds(id string) (owns, follows int) {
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

// epochs lists the epochs of the partitions that a node owns.
func (g *Group) epochs(id string) []uint64 {
	epochs := make([]uint64, model.Partitions)
	for p := range g.Parts {
		if a := &g.Parts[p]; a.Owner == id {
			epochs[p] = a.Epoch
		}
	}
	return epochs
}
