package cluster

import (
	"slices"

	"github.com/troupe-crawler/troupe/internal/status"
)

// maxDeadWorkers bounds the seats kept for the status, since workers come and go.
const maxDeadWorkers = 20

func (s *Seat) backs() bool {
	return s.Role == status.PrimaryBackup || s.Role == status.SecondaryBackup
}

// stays reports whether a node can be given partitions or copies.
func (s *Seat) stays() bool { return !s.Gone && !s.Leaving && s.Role != status.Worker }

func (g *Group) staying(keep func(*Seat) bool) (ids []string) {
	for i := range g.Seats {
		if s := &g.Seats[i]; s.stays() && keep(s) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (g *Group) runners() []string {
	return g.staying(func(s *Seat) bool { return s.Role == status.Runner })
}

func (g *Group) backups() []string { return g.staying((*Seat).backs) }

// seat gives a node that joins or returns a vacant backup place, or else lets it run.
func (g *Group) seat(s Seat, workerOnly bool) {
	g.Seats = slices.DeleteFunc(g.Seats, func(old Seat) bool { return old.ID == s.ID })
	switch owns, _ := g.Holds(s.ID); {
	case workerOnly:
		s.Role = status.Worker
	case owns == 0 && len(g.runners()) > 0 && len(g.backups()) < g.wants.Backups:
		s.Role = status.SecondaryBackup
	default:
		s.Role = status.Runner
	}
	g.Seats = append(g.Seats, s)
	g.wants.Runners = max(g.wants.Runners, len(g.runners()))
	g.namePrimary()
}

func (g *Group) namePrimary() {
	if backups := g.backups(); len(backups) > 0 {
		g.Seat(backups[0]).Role = status.PrimaryBackup
	}
}

// stepUp fills the place of a node that has just stopped staying.
func (g *Group) stepUp(was status.Role) {
	if backups := g.backups(); was == status.Runner && len(backups) > 0 {
		g.Seat(backups[0]).Role = status.Runner
	}
	g.namePrimary()
}

func (g *Group) startLeaving(s *Seat) {
	was := s.Role
	if s.Leaving = true; was == status.PrimaryBackup {
		s.Role = status.SecondaryBackup
	}
	g.stepUp(was)
}

// bury marks a node as gone: dead, or left in good order.
func (g *Group) bury(s *Seat, left bool) {
	was, replaced := s.Role, s.Leaving
	s.Gone, s.Leaving = true, left
	if s.backs() {
		s.Role = status.DeadBackup
	} else if was == status.Runner {
		s.Role = status.DeadRunner
	}
	if !replaced {
		g.stepUp(was)
	}
}

func (g *Group) pruneWorkers() {
	dead := 0
	for i := len(g.Seats) - 1; i >= 0; i-- {
		if s := g.Seats[i]; s.Role == status.Worker && s.Gone {
			if dead++; dead > maxDeadWorkers {
				g.Seats = slices.Delete(g.Seats, i, i+1)
			}
		}
	}
}

// forget removes a seat. A partition of which it had the last copy starts again on a runner.
func (g *Group) forget(id string) {
	if g.Seat(id).Role == status.DeadRunner {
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
func (g *Group) Headcount() *status.GroupCounts {
	counts := &status.GroupCounts{Runners: status.RoleCounts{Wanted: g.wants.Runners}, Backups: status.RoleCounts{Wanted: g.wants.Backups}}
	for _, seat := range g.Seats {
		role := &counts.Backups
		switch seat.Role {
		case status.Runner, status.DeadRunner:
			role = &counts.Runners
		case status.Worker:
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
