package cluster

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/cluster/internal/bootstrap"
	"github.com/troupe-crawler/troupe/cluster/internal/gossip"
	"github.com/troupe-crawler/troupe/cluster/internal/raftnode"
)

// bootstrapper does the I/O with which empty nodes start a new cluster. Package bootstrap
// has the rules. It is safe for concurrent use.
type bootstrapper struct {
	id     string
	digest map[string]string // a short hash of each setting that must agree, by its dotted key
	logger *slog.Logger
	gossip *gossip.Gossip
	raft   *raftnode.Node // nil on a worker-only node

	mu      sync.Mutex
	decider bootstrap.Decider
	vote    bootstrap.Vote
	// differing is bootstrap.View.Differing. Views share the map, so it is replaced and never changed.
	differing map[string][]string
}

func (b *bootstrapper) view() bootstrap.View {
	view := bootstrap.View{Self: b.gossip.Self(), Discovery: b.gossip.Discovery()}
	view.Nodes = b.gossip.LiveNodes() // read second, so that it has every node that discovery has found
	b.mu.Lock()
	defer b.mu.Unlock()
	view.Differing = b.differing
	return view
}

func (b *bootstrapper) decide(view bootstrap.View) bootstrap.Decision {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.decider.Decide(time.Now(), view)
}

// step bootstraps the cluster if that is now this node's task, and reports whether it did.
func (b *bootstrapper) step(view bootstrap.View) bool {
	b.compareSettings(view)
	voters := b.decide(view).Voters
	return voters != nil && b.bootstrap(view.Nodes, voters)
}

// compareSettings finds out in which keys other nodes' settings differ, once for each hash of settings.
func (b *bootstrapper) compareSettings(view bootstrap.View) {
	differing := map[string][]string{}
	maps.Copy(differing, view.Differing)
	for _, node := range view.Nodes {
		if _, known := differing[node.Settings]; known || node.Settings == view.Self.Settings || node.WorkerOnly {
			continue
		}
		if answer, err := b.gossip.Ask(node.Address, gossip.GetDigest); err == nil && gossip.Hash(answer.Digest) == node.Settings {
			differing[node.Settings] = bootstrap.Differences(b.digest, answer.Digest)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.differing = differing
}

// bootstrap writes raft's first list of voters if every live node votes for this one. Rival
// candidates ask the nodes in the same order, by id, so one of them gets all the votes.
func (b *bootstrapper) bootstrap(nodes []gossip.NodeInfo, voters []string) bool {
	began, votes := time.Now(), 0
	for votes < len(nodes) && b.ask(nodes[votes], gossip.RequestVote) {
		votes++
	}
	if votes == len(nodes) && time.Since(began) < bootstrap.CollectWithin {
		err := b.raft.Bootstrap(voters)
		if err == nil {
			return true
		}
		b.gossip.Warn("bootstrap", "cannot bootstrap the cluster: "+err.Error())
	}
	for _, node := range nodes[:votes] {
		b.ask(node, gossip.ReleaseVote)
	}
	return false
}

// ask requests or releases a node's bootstrap vote, and reports whether this node now has the vote.
func (b *bootstrapper) ask(node gossip.NodeInfo, request gossip.Request) bool {
	if node.ID == b.id {
		return b.answer(node.ID, request)
	}
	answer, err := b.gossip.Ask(node.Address, request)
	if err != nil && request == gossip.RequestVote {
		b.logger.Debug("a node did not answer the request for its bootstrap vote", "node", node.Name, "error", err)
	}
	return err == nil && answer.Voted && answer.Node.ID == node.ID && answer.Node.Started == node.Started
}

// answer gives this node's bootstrap vote to a candidate, or takes it back. A node that knows of a cluster gives none.
func (b *bootstrapper) answer(candidate string, request gossip.Request) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if request == gossip.ReleaseVote {
		b.vote.Release(candidate)
		return false
	}
	clusterExists := b.raft != nil && b.raft.HasState() ||
		slices.ContainsFunc(b.gossip.LiveNodes(), func(n gossip.NodeInfo) bool { return n.HasRaftState })
	return !clusterExists && b.vote.Give(time.Now(), candidate)
}
