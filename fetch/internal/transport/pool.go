package transport

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	idleLife      = time.Minute
	maxDistrusted = 4096
)

// pool keeps idle connections, and counts all open ones.
type pool struct {
	room *semaphore.Weighted // one for each connection that is open or being dialled

	mu             sync.Mutex
	idle           map[string]*Conn // by origin, newest first
	oldest, newest *Conn
	distrusted     map[string]bool // origins whose next request must dial
	waiting        int             // for room; while any do, nothing is kept idle
	reaper         *time.Timer     // runs while anything is idle
	closed         bool
}

func newPool(most int) *pool {
	return &pool{room: semaphore.NewWeighted(int64(most)), idle: map[string]*Conn{}, distrusted: map[string]bool{}}
}

func (p *pool) take(origin string, way route) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.distrusted[origin] {
		delete(p.distrusted, origin)
		return nil
	}
	for c := p.idle[origin]; c != nil; c = c.sibling {
		if c.route == way {
			p.unlink(c)
			return c
		}
	}
	return nil
}

// reserve makes room for a new connection, at the cost of the longest idle.
func (p *pool) reserve(ctx context.Context) error {
	p.mu.Lock()
	if p.room.TryAcquire(1) {
		p.mu.Unlock()
		return nil
	}
	if c := p.oldest; c != nil {
		p.unlink(c)
		p.mu.Unlock()
		c.socket.Close()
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
	if c.socket.Conn != nil {
		c.socket.Close()
	}
	p.room.Release(1)
}

func (p *pool) put(c *Conn, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.waiting > 0 {
		p.discard(c)
		return
	}
	c.idleSince, c.sibling, c.older = now, p.idle[c.origin], p.newest
	if p.newest != nil {
		p.newest.newer = c
	} else {
		p.oldest = c
	}
	p.idle[c.origin], p.newest = c, c
	if p.reaper == nil {
		p.reaper = time.AfterFunc(idleLife, func() { p.reap(time.Now()) })
	}
}

func (p *pool) unlink(c *Conn) {
	switch first := p.idle[c.origin]; {
	case first != c:
		for first.sibling != c {
			first = first.sibling
		}
		first.sibling = c.sibling
	case c.sibling != nil:
		p.idle[c.origin] = c.sibling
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
	c.older, c.newer, c.sibling = nil, nil, nil
}

func (p *pool) evict(c *Conn) {
	p.unlink(c)
	p.discard(c)
}

// reap closes what has been idle for too long.
func (p *pool) reap(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.oldest != nil && now.Sub(p.oldest.idleSince) >= idleLife {
		p.evict(p.oldest)
	}
	if p.oldest == nil {
		p.reaper = nil
	} else {
		p.reaper.Reset(idleLife / 4)
	}
}

func (p *pool) distrust(origin string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.idle[origin] != nil {
		p.evict(p.idle[origin])
	}
	if len(p.distrusted) >= maxDistrusted {
		clear(p.distrusted)
	}
	p.distrusted[origin] = true
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for p.oldest != nil {
		p.evict(p.oldest)
	}
	if p.reaper != nil {
		p.reaper.Stop()
	}
}
