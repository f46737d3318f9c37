package cluster

import (
	"slices"

	"github.com/troupe-crawler/troupe/internal/model"
)

// maxDeadWorkers bounds the seats kept for the status, since workers come and go.
const maxDeadWorkers = 20

func (s *Seat) backs() bool {
	return s.Role == model.PrimaryBackup || s.Role == model.SecondaryBackup
}

// stays reports whether a node can be given partitions or copies.
func (s *Seat) stays() bool { return !s.Gone && !s.Leaving && s.Role != model.Worker }

func (g *Group) staying(keep func(*Seat) bool) (ids []string) {
	for i := range g.Seats {
		if s := &g.Seats[i]; s.stays() && keep(s) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (g *Group) runners() []string {
	return g.staying(func(s *Seat) bool { return s.Role == model.Runner })
}

func (g *Group) backups() []string { return g.staying((*Seat).backs) }

// seat gives a node that joins or returns a vacant backup place, or else lets it run.
func (g *Group) seat(s Seat, workerOnly bool) {
	g.Seats = slices.DeleteFunc(g.Seats, func(old Seat) bool { return old.ID == s.ID })
	switch owns, _ := g.Holds(s.ID); {
	case workerOnly:
		s.Role = model.Worker
	case owns == 0 && len(g.runners()) > 0 && len(g.backups()) < g.wants.Backups:
		s.Role = model.SecondaryBackup
	default:
		s.Role = model.Runner
	}
	g.Seats = append(g.Seats, s)
	g.wants.Runners = max(g.wants.Runners, len(g.runners()))
	g.namePrimary()
}

func (g *Group) namePrimary() {
	if backups := g.backups(); len(backups) > 0 {
		g.Seat(backups[0]).Role = model.PrimaryBackup
	}
}

// stepUp fills the place of a node that has just stopped staying.
func (g *Group) stepUp(was model.Role) {
	if backups := g.backups(); was == model.Runner && len(backups) > 0 {
		g.Seat(backups[0]).Role = model.Runner
	}
	g.namePrimary()
}

func (g *Group) startLeaving(s *Seat) {
	was := s.Role
	if s.Leaving = true; was == model.PrimaryBackup {
		s.Role = model.SecondaryBackup
	}
	g.stepUp(was)
}

// bury marks a node as gone: dead, or left in good order.
func (g *Group) bury(s *Seat, left bool) {
	was, replaced := s.Role, s.Leaving
	s.Gone, s.Leaving = true, left
	if s.backs() {
		s.Role = model.DeadBackup
	} else if was == model.Runner {
		s.Role = model.DeadRunner
	}
	if !replaced {
		g.stepUp(was)
	}
}

func (g *Group) pruneWorkers() {
	dead := 0
	for i := len(g.Seats) - 1; i >= 0; i-- {
		if s := g.Seats[i]; s.Role == model.Worker && s.Gone {
			if dead++; dead > maxDeadWorkers {
				g.Seats = slices.Delete(g.Seats, i, i+1)
			}
		}
	}
}

// forget removes a seat. A partition of which it had the last copy starts again on a runner.
func (g *Group) forget(id string) {
	if g.Seat(id).Role == model.DeadRunner {
		g.wants.Runners = max(len(g.runners()), g.wants.Runners-1)
	}
	g.Seats = slices.DeleteFunc(g.Seats, func(s Seat) bool { return s.ID == id })
	runners := g.runners()
	for p := range g.Parts {
		switch a := &g.Parts[p]; {
		case a.Follower == id:
			a.Follower, a.YieldsSince = "", 0
		case a.Owner == id && a.Follower != "":
			*a = Assignment{Owner: a.Follower, Epoch: a.Epoch + 1}
		case a.Owner == id:
			*a = Assignment{Owner: runners[p%len(runners)], Epoch: a.Epoch + 1}
		}
	}
}

// Headcount counts the nodes by role.
func (g *Group) Headcount() *model.GroupCounts {
	counts := &model.GroupCounts{Runners: model.RoleCounts{Wanted: g.wants.Runners}, Backups: model.RoleCounts{Wanted: g.wants.Backups}}
	for _, seat := range g.Seats {
		role := &counts.Backups
		switch seat.Role {
		case model.Runner, model.DeadRunner:
			role = &counts.Runners
		case model.Worker:
			role = &counts.Workers
		}
		if seat.Gone {
			role.Dead++
		} else {
			role.Alive++
		}
	}
	counts.Workers.Wanted = counts.Workers.Alive
	return counts
}
