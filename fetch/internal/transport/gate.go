package transport

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// ErrCrowded means that the address has no room for another request just now.
var ErrCrowded = errors.New("too many requests wait for this address")

// Whoever waits holds a Worker's slot, so few may, and not for long. Otherwise the
// names of one slow server would fill every slot.
const (
	waitersPerPlace = 4
	gatePatience    = time.Second
)

// gate lets a few requests at a time go to each address, in the order of their coming.
type gate struct {
	limit int

	mu    sync.Mutex
	lines map[netip.Addr]line // only the addresses in use
}

type line struct {
	inside  int
	waiting []chan struct{}
}

func (g *gate) enter(ctx context.Context, addr netip.Addr) error {
	g.mu.Lock()
	if g.lines == nil {
		g.lines = map[netip.Addr]line{}
	}
	l := g.lines[addr]
	if l.inside < g.limit {
		l.inside++
		g.lines[addr] = l
		g.mu.Unlock()
		return nil
	}
	if len(l.waiting) >= waitersPerPlace*g.limit {
		g.mu.Unlock()
		return ErrCrowded
	}
	turn := make(chan struct{})
	l.waiting = append(l.waiting, turn)
	g.lines[addr] = l
	g.mu.Unlock()
	select {
	case <-turn:
		return nil
	case <-time.After(gatePatience):
		if g.withdraw(addr, turn) {
			return ErrCrowded
		}
		return nil
	case <-ctx.Done():
		if !g.withdraw(addr, turn) {
			g.leave(addr)
		}
		return ctx.Err()
	}
}

// withdraw fails if the turn has just been given.
func (g *gate) withdraw(addr netip.Addr, turn chan struct{}) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lines[addr]
	i := slices.Index(l.waiting, turn)
	if i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
		g.lines[addr] = l
	}
	return i >= 0
}

func (g *gate) leave(addr netip.Addr) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lines[addr]
	if len(l.waiting) > 0 {
		close(l.waiting[0])
		l.waiting = l.waiting[1:]
	} else if l.inside--; l.inside == 0 {
		delete(g.lines, addr)
		return
	}
	g.lines[addr] = l
}
