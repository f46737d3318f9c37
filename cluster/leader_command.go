package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/wire"
)

var errNotReady = errors.New("the leader is not ready")

// Command takes an operator's command. It has taken effect once the group state reaches the returned version.
// After an error other than api.ErrNotFound or api.ErrInvalid, the caller should try again.
func (l *Leader) Command(ask *wire.Ask) (version uint64, err error) {
	latest := cmp.Or(l.state.commanded, l.state.proposed, l.state.committed)
	if l.state.committed == nil || latest.End != nil && !l.runEnded() && ask.Verb != wire.Ask_STOP {
		return 0, errNotReady
	}
	if latest.End != nil {
		return latest.Version, nil
	}
	g := cmp.Or(l.state.commanded, latest.next(new(Group)))
	switch ask.Verb {
	case wire.Ask_PAUSE, wire.Ask_RESUME:
		g.Paused = ask.Verb == wire.Ask_PAUSE
		if g.Paused == latest.Paused {
			return latest.Version, nil
		}
	case wire.Ask_STOP:
		g.End = l.tracker.ending(l.state.committed)
	default:
		if err := g.forgetNamed(ask.Subject); err != nil {
			return 0, err
		}
	}
	l.state.commanded = g
	return g.Version, nil
}

func (g *Group) forgetNamed(name string) error {
	named := func(s Seat) bool { return s.Name == name || s.ID == name }
	i := slices.IndexFunc(g.Seats, func(s Seat) bool { return named(s) && s.Gone })
	switch {
	case !slices.ContainsFunc(g.Seats, named):
		return fmt.Errorf("%w: no node is called %q", api.ErrNotFound, name)
	case i < 0:
		return fmt.Errorf("%w: %s is alive, or does not count as dead yet; stop it, and wait until `troupe status` shows it as dead or left, "+
			"which takes a minute if the whole cluster has just started", api.ErrInvalid, name)
	case len(g.runners()) == 0:
		return fmt.Errorf("%w: no runner is alive to take the partitions of %s", api.ErrInvalid, name)
	}
	g.forget(g.Seats[i].ID)
	return nil
}
