package frontieractor

import (
	"encoding/json"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// questions answers what an operator asks about this node's partitions.
type questions struct {
	frontier   *frontier.Frontier
	partitions *partitions
	committer  *committer
	out        *message.Effects
	lookUps    lookUps

	// retry is the last request for a retry. Its caller repeats it, and that must not start another.
	retry         *wire.Ask
	retryAnswered bool
}

// ready is false while partitions are loading, or too many answers wait for a commit.
func (q *questions) ready() bool {
	const maxWaiters = 1000
	return len(q.committer.waiters) <= maxWaiters && q.partitions.allLoaded
}

// answer waits for the host that a question is about, if that is dormant.
func (q *questions) answer(now time.Time, ask *wire.Ask) {
	var host string
	switch ask.Verb {
	case wire.Ask_WHY:
		host = urls.Split(ask.Subject).Host
	case wire.Ask_HOST, wire.Ask_SET_HOST:
		host = ask.Subject
	default:
		q.answerNow(now, ask)
		return
	}
	q.frontier.WithHost(now, host, func(now time.Time, owned bool) {
		if owned {
			q.answerNow(now, ask)
		} else {
			q.out.Add(message.Refuse(ask, message.ErrElsewhere))
		}
	})
}

func (q *questions) answerNow(now time.Time, ask *wire.Ask) {
	switch verb := ask.Verb; {
	case verb == wire.Ask_WHY && q.partitions.answersFor(urls.Split(ask.Subject).Host):
		q.lookUps.start(lookUpJob(ask, q.frontier.Why(now, ask.Subject)))
	case (verb == wire.Ask_HOST || verb == wire.Ask_SET_HOST) && q.partitions.answersFor(ask.Subject):
		q.answerHost(now, ask)
	case verb == wire.Ask_TASK:
		if finish, err := q.frontier.Task(ask.Subject); err == nil {
			q.lookUps.start(lookUpJob(ask, finish))
		} else {
			q.out.Add(message.Refuse(ask, err))
		}
	case verb == wire.Ask_RETRY || verb == wire.Ask_RETRY_FAILURES:
		q.startRetry(ask)
	case verb == wire.Ask_FAILURES:
		q.listFailures(ask)
	case verb == wire.Ask_KNOWN:
		q.countKnown(ask)
	default:
		q.out.Add(message.Refuse(ask, message.ErrElsewhere))
	}
}

// confirm sends the answer to a change once the change is replicated.
func (q *questions) confirm(answer message.Effect) {
	q.committer.afterReplicated(func() { q.out.Add(answer) })
}

func (q *questions) answerHost(now time.Time, ask *wire.Ask) {
	var change api.HostChange
	if ask.Verb == wire.Ask_SET_HOST && json.Unmarshal(ask.Change, &change) == nil {
		q.confirm(message.Reply(ask, q.frontier.SetHost(now, ask.Subject, change), nil))
		return
	}
	info, err := q.frontier.Host(now, ask.Subject)
	q.out.Add(message.Reply(ask, info, err))
}

func (q *questions) startRetry(ask *wire.Ask) {
	switch {
	case q.retry != nil && q.retry.Node == ask.Node && q.retry.Id == ask.Id:
		q.retryAnswered = false // the answer may have been lost
	case ask.Verb == wire.Ask_RETRY && q.frontier.Retry(ask.Subject), ask.Verb == wire.Ask_RETRY_FAILURES && q.retryFailures(ask):
		q.retry, q.retryAnswered = ask, false
	default:
		q.out.Add(message.Refuse(ask, message.ErrElsewhere))
	}
}

func (q *questions) finishRetry() {
	if q.retry == nil || q.retryAnswered {
		return
	}
	if n, done := q.frontier.Retried(); done {
		q.retryAnswered = true
		q.confirm(message.Reply(q.retry, n, nil))
	}
}
