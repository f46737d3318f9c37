package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/wire"
)

var errBusy = errors.New("the leader is not ready")

// Command takes an operator's command. It has taken effect once the group state reaches the returned version.
// After an error other than api.ErrNotFound or api.ErrInvalid, give it again.
func (l *Leader) Command(ask *wire.Ask) (version uint64, err error) {
	latest := cmp.Or(l.wanted, l.proposal, l.group)
	if l.group == nil || latest.End != nil && !l.over() && ask.Verb != wire.Ask_STOP {
		return 0, errBusy
	}
	if latest.End != nil {
		return latest.Version, nil
	}
	g := cmp.Or(l.wanted, latest.next(new(Group)))
	switch ask.Verb {
	case wire.Ask_PAUSE, wire.Ask_RESUME:
		if g.Paused = ask.Verb == wire.Ask_PAUSE; g.Paused == latest.Paused {
			return latest.Version, nil
		}
	case wire.Ask_STOP:
		g.End = &Ending{Counts: l.counts()}
	default:
		if err := g.forgetNamed(ask.Subject); err != nil {
			return 0, err
		}
	}
	l.wanted = g
	return g.Version, nil
}

func (g *Group) forgetNamed(name string) error {
	named := func(s Seat) bool { return s.Name == name || s.ID == name }
	i := slices.IndexFunc(g.Seats, func(s Seat) bool { return named(s) && s.Gone })
	switch {
	case !slices.ContainsFunc(g.Seats, named):
		return fmt.Errorf("%w: no node is called %q", api.ErrNotFound, name)
	case i < 0:
		return fmt.Errorf("%w: %s is alive; stop it first", api.ErrInvalid, name)
	case len(g.runners()) == 0:
		return fmt.Errorf("%w: no runner is alive to take the partitions of %s", api.ErrInvalid, name)
	}
	g.forget(g.Seats[i].ID)
	return nil
}
