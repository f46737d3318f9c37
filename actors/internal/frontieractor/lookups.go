package frontieractor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxLookUps bounds the look-ups that wait or run. The callers of any more ask again.
const maxLookUps = 256

// lookUps are the questions whose answers need the store.
type lookUps struct {
	partitions *partitions
	committer  *committer
	out        *message.Effects

	// open are those that wait or run. A caller repeats its question until it has the
	// answer, and a repeat must not read the store again.
	open []*wire.Ask
}

func lookUpJob[T any](ask *wire.Ask, finish func(storage.Reader) (T, error)) message.LookUp {
	return message.LookUp{Ask: ask, Complete: func(store storage.Reader) message.Effect {
		value, err := finish(store)
		if err != nil && !errors.Is(err, api.ErrNotFound) {
			err = fmt.Errorf("%w: %w", message.ErrFailed, err)
		}
		return message.Reply(ask, value, err)
	}}
}

// start runs a job once the store has all that memory knows now.
func (l *lookUps) start(job message.LookUp) {
	switch {
	case slices.ContainsFunc(l.open, func(ask *wire.Ask) bool { return ask.Node == job.Ask.Node && ask.Id == job.Ask.Id }):
	case len(l.open) >= maxLookUps:
		l.out.Add(message.Refuse(job.Ask, message.ErrElsewhere))
	default:
		l.open = append(l.open, job.Ask)
		l.committer.afterDurable(func() { l.out.Send(job) })
	}
}

func (l *lookUps) finish(done message.LookedUp) {
	l.open = slices.DeleteFunc(l.open, func(ask *wire.Ask) bool { return ask == done.Ask })
	if done.Ask.Verb == wire.Ask_WHY && !l.partitions.answersFor(urls.Split(done.Ask.Subject).Host) {
		done.Answer = message.Refuse(done.Ask, message.ErrElsewhere) // the partition may have been dropped during the read
	}
	l.out.Add(done.Answer)
}
