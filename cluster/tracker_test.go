package cluster

import (
	"testing"

	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestEndingSumsTheSelectorsOfTheLiveMembers(t *testing.T) {
	tracker := tracker{nodes: map[string]*trackedNode{}}
	g := &Group{Seats: []Seat{{ID: "a"}, {ID: "b"}, {ID: "dead", Gone: true}}}
	for _, seat := range g.Seats {
		counts := []status.SelectorCounts{{Part: status.PartRows, Table: "t", Tried: 2, Matched: 1, Rows: 5}}
		tracker.node(seat.ID).beat = &wire.Beat{Report: &wire.Report{Selectors: wire.NewSelectors(counts)}}
	}
	if got := tracker.ending(g).Selectors; got != `[{"part":"rows","table":"t","tried":4,"matched":2,"rows":10}]` {
		t.Errorf("got %s", got)
	}
}
