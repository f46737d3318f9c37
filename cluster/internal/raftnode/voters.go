package raftnode

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

const (
	maxVoters = 5
	// catchUpWait is how long SetVoters waits for a new server to catch up, so that it can vote.
	catchUpWait = time.Second
	catchUpPoll = 10 * time.Millisecond
	// maxLag is how many entries a server may be behind when it gets a vote.
	maxLag = 4
)

func firstConfiguration(ids []string) raft.Configuration {
	var configuration raft.Configuration
	for i, id := range ids {
		server := raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(id), Suffrage: raft.Voter}
		if i >= maxVoters {
			server.Suffrage = raft.Nonvoter
		}
		configuration.Servers = append(configuration.Servers, server)
	}
	return configuration
}

func (n *Node) servers() []raft.Server { return n.raft.GetConfiguration().Configuration().Servers }

// HasServer reports whether a node is in raft's configuration, as far as this node knows.
func (n *Node) HasServer(id string) bool {
	return slices.ContainsFunc(n.servers(), func(s raft.Server) bool { return string(s.ID) == id })
}

// Voters gives the servers that vote, as far as this node knows.
func (n *Node) Voters() []string {
	var ids []string
	for _, server := range n.servers() {
		if server.Suffrage == raft.Voter {
			ids = append(ids, string(server.ID))
		}
	}
	return ids
}

// SetVoters makes the servers exactly ids, of which up to maxVoters vote. No step costs the
// cluster its majority: a new server votes only once it has caught up, which tickLeader goes
// on checking, and a removal that would leave too few live voters is refused.
func (n *Node) SetVoters(ids []string) error {
	n.changingVoters.Lock()
	defer n.changingVoters.Unlock()
	if n.raft.State() != raft.Leader {
		return ErrNotLeader
	}
	if len(ids) == 0 || slices.Contains(ids, "") {
		return errors.New("a cluster needs members, each with an id")
	}
	var added []string
	for _, id := range ids {
		if n.HasServer(id) {
			continue
		}
		err := n.await(func() raft.Future {
			return n.raft.AddNonvoter(raft.ServerID(id), raft.ServerAddress(id), 0, enqueueTimeout)
		})
		if err != nil {
			return fmt.Errorf("adding node %s: %w", id, err)
		}
		added = append(added, id)
	}
	n.awaitCatchUp(added)
	leaving := n.serversToRemove(ids)
	for _, id := range leaving {
		if err := n.promote(leaving); err != nil {
			return err
		}
		if err := n.remove(id); err != nil {
			return fmt.Errorf("removing node %s: %w", id, err)
		}
	}
	return n.promote(nil)
}

func (n *Node) awaitCatchUp(ids []string) {
	for began := time.Now(); time.Since(began) < catchUpWait && n.raft.State() == raft.Leader; time.Sleep(catchUpPoll) {
		ids = slices.DeleteFunc(ids, n.caughtUp)
		if len(ids) == 0 {
			return
		}
	}
}

func (n *Node) caughtUp(id string) bool {
	c := n.transport.contact(raft.ServerID(id), n.raft.CurrentTerm())
	return time.Since(c.sentAt) < leaderTimeout && c.index > 0 && c.index+maxLag >= n.raft.CommitIndex()
}

// serversToRemove gives the servers that are not in ids: the longest silent first, and this node last.
func (n *Node) serversToRemove(ids []string) []string {
	var leaving []string
	heard := map[string]time.Time{}
	for _, server := range n.servers() {
		if id := string(server.ID); !slices.Contains(ids, id) {
			leaving = append(leaving, id)
			heard[id] = n.transport.contact(server.ID, n.raft.CurrentTerm()).sentAt
		}
	}
	heard[n.o.ID] = time.Now()
	slices.SortFunc(leaving, func(a, b string) int { return heard[a].Compare(heard[b]) })
	return leaving
}

func (n *Node) remove(id string) error {
	rest := slices.DeleteFunc(n.Voters(), func(voter string) bool { return voter == id })
	if !n.majoritySince(time.Now().Add(-leaderTimeout), n.raft.CurrentTerm(), rest) {
		return errors.New("too few of the remaining voters answer to make a majority")
	}
	return n.await(func() raft.Future { return n.raft.RemoveServer(raft.ServerID(id), 0, enqueueTimeout) })
}

// promote fills the vacant votes with servers that have caught up. The caller has locked changingVoters.
func (n *Node) promote(except []string) error {
	for _, server := range n.servers() {
		id := string(server.ID)
		if server.Suffrage == raft.Voter || n.raft.State() != raft.Leader || len(n.Voters()) >= maxVoters ||
			slices.Contains(except, id) || !n.caughtUp(id) {
			continue
		}
		if err := n.await(func() raft.Future { return n.raft.AddVoter(server.ID, server.Address, 0, enqueueTimeout) }); err != nil {
			return fmt.Errorf("giving node %s a vote: %w", id, err)
		}
	}
	return nil
}
