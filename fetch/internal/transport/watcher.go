package transport

import (
	"context"
	"sync"
)

// watcher closes a connection when the context of its request ends. One context
// serves many requests, so the watcher subscribes to each context only once.
type watcher struct {
	mu      sync.Mutex
	watches map[<-chan struct{}]*watch
}

type watch struct {
	conns []*Conn // conns[c.watchIndex] is c
	fired bool    // the context has ended, and conns have been closed
	stop  func() bool
}

func (w *watcher) add(ctx context.Context, c *Conn) {
	done := ctx.Done()
	if done == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	c.watch = w.watches[done]
	if c.watch == nil {
		c.watch = w.subscribe(ctx)
	}
	c.watchIndex = len(c.watch.conns)
	c.watch.conns = append(c.watch.conns, c)
}

func (w *watcher) subscribe(ctx context.Context) *watch {
	if w.watches == nil {
		w.watches = map[<-chan struct{}]*watch{}
	}
	one := &watch{}
	w.watches[ctx.Done()] = one
	one.stop = context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		one.fired = true
		delete(w.watches, ctx.Done())
		for _, c := range one.conns {
			c.abort()
		}
	})
	return one
}

// remove reports whether c has been closed.
func (w *watcher) remove(c *Conn) (aborted bool) {
	one := c.watch
	if one == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(one.conns) - 1
	moved := one.conns[last]
	one.conns[c.watchIndex], moved.watchIndex = moved, c.watchIndex
	one.conns[last] = nil
	one.conns, c.watch = one.conns[:last], nil
	return one.fired
}

// close unsubscribes from the contexts that have no request open.
func (w *watcher) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for done, one := range w.watches {
		if len(one.conns) == 0 {
			one.stop()
			delete(w.watches, done)
		}
	}
}
