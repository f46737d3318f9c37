package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cluster/internal/forming"
	"github.com/troupe-crawler/troupe/cluster/internal/gossip"
)

const (
	meshTick = 200 * time.Millisecond
	// meshUnheard outlasts an election, and gossip's belief in a dead leader.
	meshUnheard = 4 * time.Second
)

// Waiting says what the node waits for, or "" once a leader is known.
func (m *Mesh) Waiting() string {
	if m.Leader() != "" {
		return ""
	}
	view := m.view()
	var reason string
	if m.raft != nil && m.raft.Member(m.o.ID) {
		reason = m.quorum(view.Members)
	} else {
		reason = m.plan(view).Waiting
	}
	return strings.Join(append([]string{reason}, forming.Obstacles(time.Now(), view)...), "; ")
}

func (m *Mesh) quorum(members []gossip.Card) string {
	voters := m.raft.Voters()
	var missing []string
	for _, id := range voters {
		if slices.ContainsFunc(members, func(c gossip.Card) bool { return c.ID == id }) {
			continue
		}
		if card, known := m.gossip.Find(id); known {
			id = card.String()
		}
		missing = append(missing, id)
	}
	here := len(voters) - len(missing)
	if 2*here > len(voters) {
		return "waiting for the voters to elect a leader"
	}
	slices.Sort(missing)
	return fmt.Sprintf("no majority: %d of %d voters are here; waiting for %s", here, len(voters), strings.Join(missing, ", "))
}

func (m *Mesh) view() forming.View {
	view := forming.View{Self: m.gossip.Self(), Search: m.gossip.Search()}
	view.Members = m.gossip.Members() // after the search, so that it has all whom that found
	m.mu.Lock()
	defer m.mu.Unlock()
	view.Differing = m.differing
	return view
}

func (m *Mesh) plan(view forming.View) forming.Plan {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.planner.Plan(time.Now(), view)
}

func (m *Mesh) onLead(leading bool) {
	select {
	case m.wake <- struct{}{}:
	default:
	}
	m.o.OnLead(leading)
}

// tend keeps the node's card true, founds the cluster when that falls to this
// node, and logs what an operator must mend.
func (m *Mesh) tend() {
	ticker := time.NewTicker(meshTick)
	defer ticker.Stop()
	for seat := (meshSeat{reached: time.Now()}); ; {
		if m.raft != nil {
			m.announce()
			m.watchSeat(&seat)
		}
		view := m.view()
		for _, text := range forming.Disagreements(view) {
			m.gossip.Warn(text, text)
		}
		if m.raft != nil && !m.raft.Formed() {
			m.compareSettings(view)
			if ids := m.plan(view).Found; ids != nil {
				m.found(view.Members, ids)
			}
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

// meshSeat is what was last seen of the node's place in raft.
type meshSeat struct {
	reached time.Time // when it last had no cause for doubt
	warned  bool
}

// watchSeat warns when there is a leader that leaves this node out. Raft does
// not always tell a node that it is removed.
func (m *Mesh) watchSeat(seat *meshSeat) {
	patience := meshUnheard
	if !m.raft.Member(m.o.ID) {
		patience = time.Second // a newcomer votes before it has the list of members
	}
	switch {
	case !m.raft.Formed() || m.raft.Leader() != "" || !slices.ContainsFunc(m.gossip.Members(), func(c gossip.Card) bool { return c.Leading > 0 }):
		*seat = meshSeat{reached: time.Now()}
	case !seat.warned && time.Since(seat.reached) > patience:
		seat.warned = true
		m.o.Logger.Warn("the leader does not call this node: it was removed from the cluster, or its raft port cannot be reached",
			"port", gossip.RaftPort.Of(m.gossip.Self().Address))
	}
}

func (m *Mesh) announce() {
	m.gossip.Update(func(c *gossip.Card) { c.Formed, c.Leading = m.raft.Formed(), m.raft.Reign() })
}

// compareSettings asks for the settings behind each hash that is new.
func (m *Mesh) compareSettings(view forming.View) {
	differing := map[string][]string{}
	maps.Copy(differing, view.Differing)
	for _, card := range view.Members {
		if _, known := differing[card.Settings]; known || card.Settings == view.Self.Settings || card.WorkerOnly {
			continue
		}
		if answer, err := m.gossip.Ask(card.Address, gossip.Describe); err == nil && gossip.Hash(answer.Digest) == card.Settings {
			differing[card.Settings] = forming.Differences(m.digest, answer.Digest)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.differing = differing
}

// found founds the cluster if every member promises. Rivals ask in the same
// order, by id, so that one of them gets through.
func (m *Mesh) found(members []gossip.Card, ids []string) {
	began, promised := time.Now(), 0
	for promised < len(members) && m.askMember(members[promised], gossip.Promise) {
		promised++
	}
	if promised == len(members) && time.Since(began) < forming.CollectWithin {
		err := m.raft.Found(ids)
		if err == nil {
			m.announce()
			return
		}
		m.gossip.Warn("founding", "cannot found the cluster: "+err.Error())
	}
	for _, card := range members[:promised] {
		m.askMember(card, gossip.Release)
	}
}

func (m *Mesh) askMember(card gossip.Card, request gossip.Request) bool {
	if card.ID == m.o.ID {
		return m.answerFounder(card.ID, request)
	}
	answer, err := m.gossip.Ask(card.Address, request)
	if err != nil && request == gossip.Promise {
		m.o.Logger.Debug("a node did not answer the founder", "node", card.Name, "error", err)
	}
	return err == nil && answer.Promised && answer.Card.ID == card.ID && answer.Card.Started == card.Started
}

func (m *Mesh) answerFounder(founder string, request gossip.Request) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if request == gossip.Release {
		m.pledge.Release(founder)
		return false
	}
	exists := m.raft != nil && m.raft.Formed() || slices.ContainsFunc(m.gossip.Members(), func(c gossip.Card) bool { return c.Formed })
	return !exists && m.pledge.Give(time.Now(), founder)
}
