package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cluster/internal/bootstrap"
	"github.com/troupe-crawler/troupe/cluster/internal/gossip"
)

const (
	monitorInterval = 200 * time.Millisecond
	// leaderSilence is longer than an election takes, and than gossip goes on naming a dead leader.
	leaderSilence = 4 * time.Second
)

// endedMeanwhile is for a node that finds the others gone. None of them is there to tell it whether the crawl is over.
const endedMeanwhile = "if the crawl ended while this node was away, the other nodes have exited: " +
	"stop this node, which loses nothing, or start the others again"

// Waiting says what the node waits for, or "" once it knows a leader that it can work with.
func (m *Mesh) Waiting() string {
	if id := m.Leader(); id != "" {
		if leader, known := m.gossip.Find(id); known && leader.Started != 0 { // else it is only remembered from an earlier run
			return bootstrap.OtherFormat(m.gossip.Self(), leader)
		}
		return ""
	}
	view := m.bootstrapper.view()
	var reason string
	if m.raft != nil && m.raft.HasServer(m.o.ID) {
		reason = m.describeQuorum(view.Nodes)
	} else {
		reason = m.bootstrapper.decide(view).Waiting
		if m.raft == nil && m.gossip.MissesKnownNodes() && len(m.Peers()) == 0 {
			reason = "no runner or backup is here; " + endedMeanwhile
		}
	}
	return strings.Join(append([]string{reason}, bootstrap.Obstacles(time.Now(), view)...), "; ")
}

// describeQuorum says why the voters have no leader.
func (m *Mesh) describeQuorum(live []gossip.NodeInfo) string {
	voters := m.raft.Voters()
	var missing []string
	for _, id := range voters {
		if slices.ContainsFunc(live, func(n gossip.NodeInfo) bool { return n.ID == id }) {
			continue
		}
		if node, known := m.gossip.Find(id); known {
			id = node.String()
		}
		missing = append(missing, id)
	}
	here := len(voters) - len(missing)
	if 2*here > len(voters) {
		return "waiting for the voters to elect a leader"
	}
	slices.Sort(missing)
	return fmt.Sprintf("no majority: %d of %d voters are here; waiting for %s; %s", here, len(voters), strings.Join(missing, ", "), endedMeanwhile)
}

func (m *Mesh) onLead(leading bool) {
	select {
	case m.wake <- struct{}{}:
	default:
	}
	m.o.OnLead(leading)
}

// monitor runs until the Mesh closes. It gossips this node's raft state, bootstraps the
// cluster when that is this node's task, and logs what an operator must mend.
func (m *Mesh) monitor() {
	ticker := time.NewTicker(monitorInterval)
	defer ticker.Stop()
	contact := leaderContact{lastOK: time.Now()}
	for {
		if m.raft != nil {
			m.gossipRaftState()
			m.checkLeaderContact(&contact)
		}
		view := m.bootstrapper.view()
		for _, text := range bootstrap.Disagreements(view) {
			m.gossip.Warn(text, text)
		}
		if m.raft != nil && !m.raft.HasState() && m.bootstrapper.step(view) {
			m.gossipRaftState()
		}
		select {
		case <-ticker.C:
		case <-m.gossip.Changed():
		case <-m.wake:
		case <-m.stop:
			return
		}
	}
}

// leaderContact is the state of checkLeaderContact.
type leaderContact struct {
	lastOK time.Time // when this node last had a leader, or gossip knew of none
	warned bool
}

// checkLeaderContact warns when gossip knows of a leader from which raft hears nothing.
// Raft does not always tell a node that it has been removed.
func (m *Mesh) checkLeaderContact(contact *leaderContact) {
	wait := leaderSilence
	if !m.raft.HasServer(m.o.ID) {
		wait = time.Second // a new node may vote before it has the list of voters
	}
	leaderExists := slices.ContainsFunc(m.gossip.LiveNodes(), func(n gossip.NodeInfo) bool { return n.LeaderTerm > 0 })
	switch {
	case !m.raft.HasState() || m.raft.Leader() != "" || !leaderExists:
		*contact = leaderContact{lastOK: time.Now()}
	case !contact.warned && time.Since(contact.lastOK) > wait:
		contact.warned = true
		m.o.Logger.Warn("the leader does not contact this node; unless `troupe forget` has removed the node, open this TCP port to the other nodes",
			"port", gossip.RaftPort.Of(m.gossip.Self().Address))
	}
}

func (m *Mesh) gossipRaftState() {
	m.gossip.Update(func(n *gossip.NodeInfo) { n.HasRaftState, n.LeaderTerm = m.raft.HasState(), m.raft.LeaderTerm() })
}
