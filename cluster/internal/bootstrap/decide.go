// Package bootstrap decides when empty nodes start a new cluster, and which of them does it.
//
// One node, the candidate, writes raft's first list of voters. Before that it collects a
// bootstrap vote from every node that it sees. A node votes for one candidate at a time,
// and for none once it knows of a cluster. So two candidates that see any node in common
// cannot both succeed.
//
// The package does no I/O and reads no clock. Start with [Decider.Decide].
package bootstrap

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cluster/internal/gossip"
)

const (
	// silentJoinWait is how long a candidate waits when half or more of the join
	// addresses are silent: a cluster could be restarting behind them.
	silentJoinWait = 10 * time.Second

	rejectionShownFor = 5 * time.Second
)

// View is what a node knows at one moment.
type View struct {
	Self      gossip.NodeInfo
	Nodes     []gossip.NodeInfo // the live nodes by id, Self included
	Discovery gossip.Discovery
	// Differing names the keys in which other settings, by their hash, differ from this node's.
	Differing map[string][]string
}

// Decision is what an empty node does next.
type Decision struct {
	// Voters are raft's first voters, with this node first, if this node should bootstrap the cluster now.
	Voters []string
	// Waiting says what stands in the way.
	Waiting string
}

// Decider decides for a node that has no raft state.
type Decider struct {
	Size        int       // cluster.size
	enoughSince time.Time // since when Size nodes have been live without a break, or zero
}

// Decide says what to do now. Call it whenever the view may have changed.
func (d *Decider) Decide(now time.Time, v View) Decision {
	since := d.enoughSince
	d.enoughSince = time.Time{}
	if i := slices.IndexFunc(v.Nodes, func(c gossip.NodeInfo) bool { return c.HasRaftState }); i >= 0 {
		return Decision{Waiting: fmt.Sprintf("waiting for the cluster of node %s to elect a leader", v.Nodes[i])}
	}
	ready := eligible(v)
	if len(ready) < d.Size || v.Self.WorkerOnly {
		return Decision{Waiting: describeShortfall(ready, d.Size)}
	}
	if since.IsZero() {
		since = now
	}
	d.enoughSince = since

	answered := 0
	for _, join := range v.Discovery.Joins {
		if join.Answered {
			answered++
		}
	}
	silent := len(v.Discovery.Joins) - answered
	switch {
	case ready[0].ID != v.Self.ID:
		return Decision{Waiting: fmt.Sprintf("waiting for node %s to bootstrap the cluster", ready[0])}
	case !v.Discovery.Complete:
		return Decision{Waiting: "calling the join addresses"}
	case silent > 0 && answered == 0 && len(v.Nodes) == 1:
		return Decision{Waiting: "waiting for a node at a join address"}
	case silent > 0 && answered <= silent && now.Sub(since) < silentJoinWait:
		return Decision{Waiting: fmt.Sprintf("waiting up to %v for more join addresses to answer, in case a cluster exists", silentJoinWait)}
	}
	decision := Decision{Waiting: "bootstrapping the cluster"}
	for _, node := range ready {
		decision.Voters = append(decision.Voters, node.ID)
	}
	return decision
}

// eligible gives the nodes that could form a cluster with this one, the
// candidate first. A node whose folder has a crawl comes before empty ones, so
// that the first leader is the one that has something to carry on.
func eligible(v View) []gossip.NodeInfo {
	var withCrawl, empty []gossip.NodeInfo
	names := map[string]bool{}
	for _, node := range v.Nodes {
		if node.WorkerOnly || names[node.Name] || (node.Settings != v.Self.Settings && !v.Self.WorkerOnly) {
			continue
		}
		names[node.Name] = true
		if node.Crawl != "" {
			withCrawl = append(withCrawl, node)
		} else {
			empty = append(empty, node)
		}
	}
	return append(withCrawl, empty...)
}

func describeShortfall(ready []gossip.NodeInfo, size int) string {
	text := fmt.Sprintf("waiting for the cluster to form: %d of %d nodes are here", len(ready), size)
	if len(ready) == 0 {
		return text
	}
	names := make([]string, len(ready))
	for i, node := range ready {
		names[i] = node.Name
	}
	slices.Sort(names)
	return text + " (" + strings.Join(names, ", ") + ")"
}

// Obstacles says what keeps other nodes from this one.
func Obstacles(now time.Time, v View) []string {
	var problems, silent []string
	for _, join := range v.Discovery.Joins {
		if join.Problem != "" {
			problems = append(problems, join.Problem)
		} else if !join.Answered {
			silent = append(silent, join.Entry)
		}
	}
	problems = append(problems, v.Discovery.Excluded...)
	if rejection := v.Discovery.Rejection; len(problems) == 0 && now.Sub(rejection.At) < rejectionShownFor {
		problems = append(problems, rejection.Text)
	}
	problems = append(problems, Disagreements(v)...)
	slices.Sort(problems)
	if len(silent) > 0 {
		problems = append(problems, "no answer from "+strings.Join(silent, ", "))
	}
	return slices.Compact(problems)
}

// OtherFormat says that a node cannot exchange work with this one, or returns "".
func OtherFormat(self, other gossip.NodeInfo) string {
	if other.Format == self.Format {
		return ""
	}
	age := "an older"
	if other.Format > self.Format {
		age = "a newer"
	}
	return fmt.Sprintf("node %s runs a release with %s state format, so the two cannot share work: stop the crawl, and upgrade all nodes to the newer release", other, age)
}

// Disagreements names the live nodes that share a name or have another state
// format and, before a cluster exists, those with other settings.
func Disagreements(v View) []string {
	var problems []string
	names := map[string]gossip.NodeInfo{}
	for _, node := range v.Nodes {
		if first, taken := names[node.Name]; taken {
			problems = append(problems, fmt.Sprintf("the nodes at %s and %s are both named %q: give each its own cluster.name",
				first.Address, node.Address, node.Name))
		}
		names[node.Name] = node
		if problem := OtherFormat(v.Self, node); problem != "" {
			problems = append(problems, problem)
			continue // another release has other settings too
		}
		if keys := v.Differing[node.Settings]; len(keys) > 0 && !v.Self.HasRaftState && !node.HasRaftState && !node.WorkerOnly {
			problems = append(problems, fmt.Sprintf("the settings of node %s differ from this node's in %s", node, strings.Join(keys, ", ")))
		}
	}
	return problems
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
