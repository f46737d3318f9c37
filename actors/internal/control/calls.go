package control

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// calls are the questions of this node that wait for an answer.
type calls struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan *wire.Answer
}

func (c *calls) open() (id uint64, answers chan *wire.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last++
	c.waiting[c.last] = make(chan *wire.Answer, 1)
	return c.last, c.waiting[c.last]
}

func (c *calls) close(id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, id)
}

func (c *calls) answer(a *wire.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case c.waiting[a.Id] <- a:
	default:
	}
}

// call sends until it has an answer, since a message may be lost and its receiver may change.
func (c *Controller) call(ctx context.Context, send func(id uint64)) ([]byte, error) {
	const soon, longest = 100 * time.Millisecond, 4 * time.Second
	again := time.Second // doubles while the receiver is silent, since it may be at work on the answer
	id, answers := c.calls.open()
	defer c.calls.close(id)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, c.withNotes(fmt.Errorf("the node that must answer has not: %w", ctx.Err()))
		case <-c.opts.Done:
			if len(answers) == 0 {
				return nil, fmt.Errorf("%w, because its run has just ended; try again", ErrUnavailable)
			}
		case <-timer.C:
			timer.Reset(again)
			again = min(2*again, longest)
			if _, running := c.node.RunningConfig(); !running {
				timer.Reset(soon)
			}
			send(id)
		case a := <-answers:
			switch a.Code {
			case wire.Answer_OK:
				return a.Value, nil
			case wire.Answer_NOT_FOUND:
				return nil, rewrap(api.ErrNotFound, a.Value)
			case wire.Answer_INVALID:
				return nil, rewrap(api.ErrInvalid, a.Value)
			case wire.Answer_FAILED:
				return nil, rewrap(message.ErrFailed, a.Value)
			}
			again = time.Second
			timer.Reset(soon)
		}
	}
}

func rewrap(kind error, text []byte) error {
	return fmt.Errorf("%w%s", kind, strings.TrimPrefix(string(text), kind.Error()))
}

// question is an Ask before it has an id and a receiver.
type question struct {
	verb    wire.Ask_Verb
	subject string
	change  []byte
}

// ask puts a question to a node. receiver picks that node anew for each try.
func ask[T any](ctx context.Context, c *Controller, q question, receiver func(heartbeat.View) string) (value T, err error) {
	if q.verb != wire.Ask_EXCLUDE && q.verb != wire.Ask_RETRY && q.verb != wire.Ask_RETRY_FAILURES {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 15*time.Second) // longer than a failover
		defer cancel()
	}
	text, err := c.call(ctx, func(id uint64) {
		ask := &wire.Ask{Node: c.opts.ID, Id: id, Verb: q.verb, Subject: q.subject, Change: q.change}
		if !c.clustered() {
			c.node.Send(message.Effect{Message: message.Question{Ask: ask}})
		} else if view, err := c.node.View(ctx); err == nil && view.Group != nil {
			c.node.Send(message.Effect{Node: receiver(view), Message: message.ForAsk(ask)})
		}
	})
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}
