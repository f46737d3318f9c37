package transport

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	maxIdleTime = time.Minute
	maxMustDial = 4096
)

// pool keeps idle connections, and counts all open ones.
type pool struct {
	room *semaphore.Weighted // one for each connection that is open or being dialled

	mu             sync.Mutex
	idle           map[string]*Conn // by origin, newest first
	oldest, newest *Conn
	mustDial       map[string]bool // origins whose next request must dial
	waiting        int             // requests that wait for room; while there are any, no connection is kept idle
	expiry         *time.Timer     // runs while anything is idle
	closed         bool
}

func newPool(most int) *pool {
	return &pool{room: semaphore.NewWeighted(int64(most)), idle: map[string]*Conn{}, mustDial: map[string]bool{}}
}

func (p *pool) take(origin string, via route) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mustDial[origin] {
		delete(p.mustDial, origin)
		return nil
	}
	for c := p.idle[origin]; c != nil; c = c.nextOfOrigin {
		if c.route == via {
			p.unlink(c)
			return c
		}
	}
	return nil
}

// reserve makes room for a new connection, if need be by closing the connection that has been idle longest.
func (p *pool) reserve(ctx context.Context) error {
	p.mu.Lock()
	if p.room.TryAcquire(1) {
		p.mu.Unlock()
		return nil
	}
	if c := p.oldest; c != nil {
		p.unlink(c)
		p.mu.Unlock()
		c.close()
		return nil
	}
	p.waiting++
	p.mu.Unlock()
	err := p.room.Acquire(ctx, 1)
	p.mu.Lock()
	p.waiting--
	p.mu.Unlock()
	return err
}

// discard closes c, if it was ever opened, and frees its room.
func (p *pool) discard(c *Conn) {
	c.close()
	p.room.Release(1)
}

func (p *pool) put(c *Conn, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.waiting > 0 {
		p.discard(c)
		return
	}
	c.idleSince, c.nextOfOrigin, c.older = now, p.idle[c.origin], p.newest
	if p.newest != nil {
		p.newest.newer = c
	} else {
		p.oldest = c
	}
	p.idle[c.origin], p.newest = c, c
	if p.expiry == nil {
		p.expiry = time.AfterFunc(maxIdleTime, func() { p.closeExpired(time.Now()) })
	}
}

func (p *pool) unlink(c *Conn) {
	switch first := p.idle[c.origin]; {
	case first != c:
		for first.nextOfOrigin != c {
			first = first.nextOfOrigin
		}
		first.nextOfOrigin = c.nextOfOrigin
	case c.nextOfOrigin != nil:
		p.idle[c.origin] = c.nextOfOrigin
	default:
		delete(p.idle, c.origin)
	}
	if c.older != nil {
		c.older.newer = c.newer
	} else {
		p.oldest = c.newer
	}
	if c.newer != nil {
		c.newer.older = c.older
	} else {
		p.newest = c.older
	}
	c.older, c.newer, c.nextOfOrigin = nil, nil, nil
}

func (p *pool) evict(c *Conn) {
	p.unlink(c)
	p.discard(c)
}

// closeExpired closes the connections that have been idle for too long.
func (p *pool) closeExpired(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.oldest != nil && now.Sub(p.oldest.idleSince) >= maxIdleTime {
		p.evict(p.oldest)
	}
	if p.oldest == nil {
		p.expiry = nil
	} else {
		p.expiry.Reset(maxIdleTime / 4)
	}
}

// markStale closes the origin's idle connections, and makes its next request dial.
func (p *pool) markStale(origin string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.idle[origin] != nil {
		p.evict(p.idle[origin])
	}
	if len(p.mustDial) >= maxMustDial {
		clear(p.mustDial)
	}
	p.mustDial[origin] = true
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for p.oldest != nil {
		p.evict(p.oldest)
	}
	if p.expiry != nil {
		p.expiry.Stop()
	}
}
