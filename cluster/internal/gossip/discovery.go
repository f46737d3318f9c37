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
	startupPause  = 150 * time.Millisecond
	startupPeriod = 10 * time.Second
	retryPause    = time.Second
	// idlePause follows a round in which nobody was missing.
	idlePause = 2 * time.Second
)

// JoinResult is the outcome of the last attempt to reach an entry of cluster.join.
type JoinResult struct {
	Entry    string
	Answered bool // by a node of this crawl, perhaps this one, at any of its addresses
	Problem  string
}

// Rejection describes a node that called this one and was refused.
type Rejection struct {
	Text string
	At   time.Time
}

// Discovery is the state of the search for other nodes.
type Discovery struct {
	// Complete means that every join address and remembered node has been tried once.
	Complete  bool
	Joins     []JoinResult
	Rejection Rejection
	// Excluded says why nodes that are known from gossip or from an earlier run are kept out.
	Excluded []string
}

// Discovery reports on the latest calls.
func (g *Gossip) Discovery() Discovery {
	g.mu.Lock()
	defer g.mu.Unlock()
	remembered, complete := g.joins[""]
	s := Discovery{Complete: complete, Rejection: g.rejection}
	for _, entry := range g.o.Join {
		call, tried := g.joins[entry]
		s.Complete = s.Complete && tried
		if tried {
			s.Joins = append(s.Joins, call)
		}
	}
	if remembered.Problem != "" {
		s.Excluded = append(s.Excluded, remembered.Problem)
	}
	for _, info := range g.directory.list(func(e entry) bool { return e.live && g.directory.ofOtherCrawl(e) }) {
		s.Excluded = append(s.Excluded, g.refuse(info))
	}
	return s
}

// discover repeats a round of calls until ctx ends. round reports whether every node answered.
func (g *Gossip) discover(ctx context.Context, round func() bool) {
	for began := time.Now(); ; {
		pause := retryPause
		if round() {
			pause = idlePause
		} else if time.Since(began) < startupPeriod {
			pause = startupPause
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
		g.record(JoinResult{Entry: entry, Problem: fmt.Sprintf("join address %s: %v", entry, err)})
		return false
	}
	return g.callAll(entry, addresses)
}

func (g *Gossip) callAbsent() bool {
	g.mu.Lock()
	var addresses []netip.AddrPort
	for _, info := range g.directory.list(func(e entry) bool { return !e.live && !g.directory.ofOtherCrawl(e) }) {
		addresses = append(addresses, info.Address)
	}
	g.mu.Unlock()
	slices.SortFunc(addresses, netip.AddrPort.Compare)
	return g.callAll("", slices.Compact(addresses))
}

func (g *Gossip) callAll(entry string, addresses []netip.AddrPort) (all bool) {
	outcomes := make([]JoinResult, len(addresses))
	var calls sync.WaitGroup
	for i, address := range addresses {
		if g.present(address) {
			outcomes[i].Answered = true
			continue
		}
		calls.Go(func() { outcomes[i] = g.call(address) })
	}
	calls.Wait()
	sum, all := JoinResult{Entry: entry}, true
	for _, outcome := range outcomes {
		all = all && outcome.Answered
		sum.Answered = sum.Answered || outcome.Answered
		sum.Problem = max(sum.Problem, outcome.Problem)
	}
	g.record(sum)
	return all
}

func (g *Gossip) record(call JoinResult) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if before, tried := g.joins[call.Entry]; !tried || before != call {
		g.joins[call.Entry] = call
		g.publish()
	}
}

func (g *Gossip) present(address netip.AddrPort) bool {
	g.mu.Lock()
	alias := g.aliases[address]
	g.mu.Unlock()
	return slices.ContainsFunc(g.LiveNodes(), func(c NodeInfo) bool { return c.Address == address || c.ID == alias })
}

// call asks who is at an address before it joins, so that the gossip of two crawls does not merge.
func (g *Gossip) call(address netip.AddrPort) JoinResult {
	answer, err := g.Ask(address, GetInfo)
	if errors.Is(err, secure.ErrWrongSecret) {
		text := wrongSecret("the node at " + address.String())
		g.Warn(text, text)
		return JoinResult{Problem: text}
	}
	if err != nil {
		return JoinResult{}
	}
	if problem := g.checkNode(address, answer.Node); problem != "" {
		return JoinResult{Problem: problem}
	}
	if answer.Node.ID != g.o.Self.ID {
		_, err = g.list.Join([]string{address.String()})
	}
	// A node counts as found only once gossip lists it, because bootstrap asks only the listed nodes for their votes.
	return JoinResult{Answered: err == nil && g.present(address)}
}

// checkNode returns why the node that answered at an address must not be joined, or "".
func (g *Gossip) checkNode(address netip.AddrPort, info NodeInfo) (problem string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	self := g.directory.self
	switch {
	case otherCrawl(self.Crawl, info.Crawl):
		return g.refuse(info)
	case info.ID == self.ID && info.Started != self.Started:
		problem = fmt.Sprintf("node %s has this node's id, so one state folder is a copy of the other: give one of them an empty folder", info)
	case info.ID != self.ID && info.Address == self.Address:
		problem = fmt.Sprintf("the node at %s advertises %s, as this one does: give each its own cluster.advertise", address, info.Address)
	default:
		g.aliases[address] = info.ID
		return ""
	}
	g.warn(problem, problem)
	return problem
}
