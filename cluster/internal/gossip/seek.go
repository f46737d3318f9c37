package gossip

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
)

// Memberlist never calls a node that it has dropped, so a split heals only
// through the calls made here.
const (
	briskPause = 150 * time.Millisecond
	briskFor   = 10 * time.Second
	calmPause  = time.Second
	// restPause follows a round in which nobody was missing.
	restPause = 2 * time.Second
)

// Call is the outcome of the last attempt to reach an entry of cluster.join.
type Call struct {
	Entry    string
	Answered bool // by a node of this crawl, perhaps this one, at any of its addresses
	Problem  string
}

// Complaint is about a node that called this one and was refused.
type Complaint struct {
	Text string
	At   time.Time
}

// Search is how looking for other nodes goes.
type Search struct {
	// Complete means that every join address and remembered node has been tried once.
	Complete  bool
	Calls     []Call
	Complaint Complaint
	// Strangers says why nodes that gossip or memory knows of are kept out.
	Strangers []string
}

// Search reports on the latest calls.
func (g *Gossip) Search() Search {
	g.mu.Lock()
	defer g.mu.Unlock()
	remembered, complete := g.calls[""]
	s := Search{Complete: complete, Complaint: g.complaint}
	for _, entry := range g.o.Join {
		call, tried := g.calls[entry]
		s.Complete = s.Complete && tried
		if tried {
			s.Calls = append(s.Calls, call)
		}
	}
	if remembered.Problem != "" {
		s.Strangers = append(s.Strangers, remembered.Problem)
	}
	for _, card := range g.book.list(func(e entry) bool { return e.live && g.book.foreign(e) }) {
		s.Strangers = append(s.Strangers, g.refuse(card))
	}
	return s
}

// seek repeats a round of calls, which reports whether nobody is missing.
func (g *Gossip) seek(ctx context.Context, round func() bool) {
	for began := time.Now(); ; {
		pause := calmPause
		if round() {
			pause = restPause
		} else if time.Since(began) < briskFor {
			pause = briskPause
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (g *Gossip) callEntry(ctx context.Context, entry string) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, err := resolve(ctx, entry, g.o.Bind.Port())
	if err != nil {
		g.record(Call{Entry: entry, Problem: fmt.Sprintf("join address %s: %v", entry, err)})
		return false
	}
	return g.callAll(entry, addresses)
}

func (g *Gossip) callAbsent() bool {
	g.mu.Lock()
	var addresses []netip.AddrPort
	for _, card := range g.book.list(func(e entry) bool { return !e.live && !g.book.foreign(e) }) {
		addresses = append(addresses, card.Address)
	}
	g.mu.Unlock()
	slices.SortFunc(addresses, netip.AddrPort.Compare)
	return g.callAll("", slices.Compact(addresses))
}

func (g *Gossip) callAll(entry string, addresses []netip.AddrPort) (all bool) {
	outcomes := make([]Call, len(addresses))
	var calls sync.WaitGroup
	for i, address := range addresses {
		if g.present(address) {
			outcomes[i].Answered = true
			continue
		}
		calls.Go(func() { outcomes[i] = g.call(address) })
	}
	calls.Wait()
	sum, all := Call{Entry: entry}, true
	for _, outcome := range outcomes {
		all = all && outcome.Answered
		sum.Answered = sum.Answered || outcome.Answered
		sum.Problem = max(sum.Problem, outcome.Problem)
	}
	g.record(sum)
	return all
}

func (g *Gossip) record(call Call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if before, tried := g.calls[call.Entry]; !tried || before != call {
		g.calls[call.Entry] = call
		g.publish()
	}
}

func (g *Gossip) present(address netip.AddrPort) bool {
	g.mu.Lock()
	alias := g.aliases[address]
	g.mu.Unlock()
	return slices.ContainsFunc(g.Members(), func(c Card) bool { return c.Address == address || c.ID == alias })
}

// call asks who is at an address before it joins, so that the gossip of two crawls does not merge.
func (g *Gossip) call(address netip.AddrPort) Call {
	answer, err := g.Ask(address, Introduce)
	if errors.Is(err, secure.ErrWrongSecret) {
		text := wrongSecret("the node at " + address.String())
		g.Warn(text, text)
		return Call{Problem: text}
	}
	if err != nil {
		return Call{}
	}
	if problem := g.meet(address, answer.Card); problem != "" {
		return Call{Problem: problem}
	}
	if answer.Card.ID != g.o.Self.ID {
		_, err = g.list.Join([]string{address.String()})
	}
	// A node counts as found only once it is a member, for members are who must promise.
	return Call{Answered: err == nil && g.present(address)}
}

func (g *Gossip) meet(address netip.AddrPort, card Card) (problem string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	self := g.book.self
	switch {
	case otherCrawl(self.Crawl, card.Crawl):
		return g.refuse(card)
	case card.ID == self.ID && card.Started != self.Started:
		problem = fmt.Sprintf("node %s has this node's id, so one state folder is a copy of the other: give one of them an empty folder", card)
	case card.ID != self.ID && card.Address == self.Address:
		problem = fmt.Sprintf("the node at %s advertises %s, as this one does: give each its own cluster.advertise", address, card.Address)
	default:
		g.aliases[address] = card.ID
		return ""
	}
	g.warn(problem, problem)
	return problem
}
