package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Reply addresses the answer to an Ask: a value, or an error that the operator should read.
func Reply[T any](ask *wire.Ask, value T, err error) Effect {
	answer := &wire.Answer{Id: ask.Id}
	switch {
	case errors.Is(err, api.ErrNotFound):
		answer.Code, answer.Value = wire.Answer_NOT_FOUND, []byte(err.Error())
	case errors.Is(err, api.ErrInvalid):
		answer.Code, answer.Value = wire.Answer_INVALID, []byte(err.Error())
	case err != nil:
		answer.Code = wire.Answer_ELSEWHERE
	default:
		answer.Value, _ = json.Marshal(value) // the model's plain values
	}
	return Effect{Address{Part: ToCaller, Node: ask.Node}, answer}
}

var errElsewhere = errors.New("not here")

func refuse(ask *wire.Ask, err error) Effect { return Reply(ask, false, err) }

// lookUpJob completes an answer from the store.
type lookUpJob[T any] struct {
	ask    *wire.Ask
	finish func(storage.Reader) (T, error)
}

func (j lookUpJob[T]) Run(store storage.Store) (Message, error) {
	value, err := j.finish(store)
	return Reply(j.ask, value, nil), err
}

func (k *Keeper) lookUp(job DiskJob) {
	k.waiters = append(k.waiters, waiter{ticket: k.frontier.Ticket(), local: true, then: func() { k.out.local(ToDisk, job) }})
}

func (k *Keeper) answerWhenSecured(answer Effect) {
	k.waiters = append(k.waiters, waiter{ticket: k.frontier.Ticket(), then: func() { k.out = append(k.out, answer) }})
}

func (k *Keeper) has(host string) bool {
	h := &k.parts[urls.PartitionOf(host)]
	return h.loaded && !h.gate.Frozen
}

func (k *Keeper) ask(now time.Time, ask *wire.Ask) {
	const maxWaiters = 1000
	switch verb := ask.Verb; {
	case len(k.waiters) > maxWaiters || !k.loaded:
		k.out = append(k.out, refuse(ask, errElsewhere))
	case IsCommand(verb) && k.solo():
		k.command(now, ask)
	case verb == wire.Ask_WHY && k.has(urls.Split(ask.Subject).Host):
		k.lookUp(lookUpJob[api.Why]{ask, k.frontier.Why(now, ask.Subject)})
	case (verb == wire.Ask_HOST || verb == wire.Ask_SET_HOST) && k.has(ask.Subject):
		k.askHost(now, ask)
	case verb == wire.Ask_TASK:
		if finish, err := k.frontier.Task(ask.Subject); err == nil {
			k.lookUp(lookUpJob[model.TaskInfo]{ask, finish})
		} else {
			k.out = append(k.out, refuse(ask, err))
		}
	case verb == wire.Ask_RETRY:
		k.askRetry(ask)
	default:
		k.out = append(k.out, refuse(ask, errElsewhere))
	}
}

func (k *Keeper) command(now time.Time, ask *wire.Ask) {
	switch ask.Verb {
	case wire.Ask_STOP:
		k.beginStop(now, Ended{})
		k.out = append(k.out, Reply(ask, true, nil))
	case wire.Ask_FORGET:
		k.out = append(k.out, refuse(ask, fmt.Errorf("%w: this crawl has only one node", api.ErrInvalid)))
	default:
		k.setPaused(ask.Verb == wire.Ask_PAUSE, Reply(ask, true, nil))
	}
}

func (k *Keeper) askHost(now time.Time, ask *wire.Ask) {
	var change api.HostChange
	if ask.Verb == wire.Ask_SET_HOST && json.Unmarshal(ask.Change, &change) == nil {
		k.answerWhenSecured(Reply(ask, k.frontier.SetHost(now, ask.Subject, change), nil))
		return
	}
	info, err := k.frontier.Host(now, ask.Subject)
	k.out = append(k.out, Reply(ask, info, err))
}

// retrying is the last retry that was asked for. A repeat of its Ask must not start another.
type retrying struct {
	ask  *wire.Ask
	done bool
}

func (k *Keeper) askRetry(ask *wire.Ask) {
	switch last := k.retry.ask; {
	case last != nil && last.Node == ask.Node && last.Id == ask.Id:
		k.retry.done = false
	case k.frontier.Retry(ask.Subject):
		k.retry = retrying{ask: ask}
	default:
		k.out = append(k.out, refuse(ask, errElsewhere))
	}
}

func (k *Keeper) finishRetry() {
	if k.retry.ask == nil || k.retry.done {
		return
	}
	if n, done := k.frontier.Retried(); done {
		k.retry.done = true
		k.answerWhenSecured(Reply(k.retry.ask, n, nil))
	}
}
