// Package forming decides when empty nodes found a cluster, and which of them does it.
//
// One node, the founder, writes raft's first list of members. Before that it
// collects a promise from every node that it sees, and a node promises one
// founder at a time, and none once it knows of a cluster. So two founders that
// see any node in common cannot both succeed.
//
// The package does no I/O and reads no clock. Start with [Planner.Plan].
package forming

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cluster/internal/gossip"
)

const (
	// Patience is how long a founder waits when half or more of the join
	// addresses are silent: a cluster could be restarting behind them.
	Patience = 10 * time.Second

	complaintLife = 5 * time.Second
)

// View is what a node knows at one moment.
type View struct {
	Self    gossip.Card
	Members []gossip.Card // by id, Self included
	Search  gossip.Search
	// Differing names the keys in which other settings, by their hash, differ from this node's.
	Differing map[string][]string
}

// Plan is what an empty node does next.
type Plan struct {
	// Found lists the first members, this node first, if it should found the cluster now.
	Found []string
	// Waiting says what stands in the way.
	Waiting string
}

// Planner plans for a node that has no raft state.
type Planner struct {
	Size        int
	enoughSince time.Time
}

// Plan looks at the view afresh.
func (p *Planner) Plan(now time.Time, v View) Plan {
	since := p.enoughSince
	p.enoughSince = time.Time{}
	if i := slices.IndexFunc(v.Members, func(c gossip.Card) bool { return c.Formed }); i >= 0 {
		return Plan{Waiting: fmt.Sprintf("waiting for the cluster of node %s to elect a leader", v.Members[i])}
	}
	ready := candidates(v)
	if len(ready) < p.Size || v.Self.WorkerOnly {
		return Plan{Waiting: headcount(ready, p.Size)}
	}
	if since.IsZero() {
		since = now
	}
	p.enoughSince = since

	answered := 0
	for _, call := range v.Search.Calls {
		if call.Answered {
			answered++
		}
	}
	silent := len(v.Search.Calls) - answered
	switch {
	case ready[0].ID != v.Self.ID:
		return Plan{Waiting: fmt.Sprintf("waiting for node %s to found the cluster", ready[0])}
	case !v.Search.Complete:
		return Plan{Waiting: "calling the join addresses"}
	case silent > 0 && answered == 0 && len(v.Members) == 1:
		return Plan{Waiting: "waiting for a node at a join address"}
	case silent > 0 && answered <= silent && now.Sub(since) < Patience:
		return Plan{Waiting: fmt.Sprintf("waiting up to %v for more join addresses to answer, in case a cluster exists", Patience)}
	}
	plan := Plan{Waiting: "founding the cluster"}
	for _, card := range ready {
		plan.Found = append(plan.Found, card.ID)
	}
	return plan
}

// candidates gives the nodes that could form a cluster with this one, the
// founder first. A node whose folder holds a crawl comes before empty ones, so
// that the first leader is the one that has something to carry on.
func candidates(v View) []gossip.Card {
	var begun, empty []gossip.Card
	names := map[string]bool{}
	for _, card := range v.Members {
		if card.WorkerOnly || names[card.Name] || (card.Settings != v.Self.Settings && !v.Self.WorkerOnly) {
			continue
		}
		names[card.Name] = true
		if card.Crawl != "" {
			begun = append(begun, card)
		} else {
			empty = append(empty, card)
		}
	}
	return append(begun, empty...)
}

func headcount(ready []gossip.Card, size int) string {
	text := fmt.Sprintf("waiting for the cluster to form: %d of %d nodes are here", len(ready), size)
	if len(ready) == 0 {
		return text
	}
	names := make([]string, len(ready))
	for i, card := range ready {
		names[i] = card.Name
	}
	slices.Sort(names)
	return text + " (" + strings.Join(names, ", ") + ")"
}

// Obstacles says what keeps other nodes from this one.
func Obstacles(now time.Time, v View) []string {
	var found, silent []string
	for _, call := range v.Search.Calls {
		if call.Problem != "" {
			found = append(found, call.Problem)
		} else if !call.Answered {
			silent = append(silent, call.Entry)
		}
	}
	found = append(found, v.Search.Strangers...)
	if complaint := v.Search.Complaint; len(found) == 0 && now.Sub(complaint.At) < complaintLife {
		found = append(found, complaint.Text)
	}
	found = append(found, Disagreements(v)...)
	slices.Sort(found)
	if len(silent) > 0 {
		found = append(found, "no answer from "+strings.Join(silent, ", "))
	}
	return slices.Compact(found)
}

// Disagreements names the members that share a name and, before a
// cluster exists, those with other settings.
func Disagreements(v View) []string {
	var found []string
	names := map[string]gossip.Card{}
	for _, card := range v.Members {
		if first, taken := names[card.Name]; taken {
			found = append(found, fmt.Sprintf("the nodes at %s and %s are both named %q: give each its own cluster.name",
				first.Address, card.Address, card.Name))
		}
		names[card.Name] = card
		if keys := v.Differing[card.Settings]; len(keys) > 0 && !v.Self.Formed && !card.Formed && !card.WorkerOnly {
			found = append(found, fmt.Sprintf("the settings of node %s differ from this node's in %s", card, strings.Join(keys, ", ")))
		}
	}
	return found
}

// Differences gives the keys whose values differ, or that only one digest has.
func Differences(a, b map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		x, inA := a[key]
		y, inB := b[key]
		return x == y && inA == inB
	})
}
