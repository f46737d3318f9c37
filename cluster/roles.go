package cluster

import (
	"slices"

	"github.com/troupe-crawler/troupe/internal/status"
)

// maxDeadWorkers bounds how many dead worker-only members are kept for the status, since workers come and go.
const maxDeadWorkers = 20

func (s *Seat) isBackup() bool {
	return s.Role == status.PrimaryBackup || s.Role == status.SecondaryBackup
}

// assignable reports whether a member can be given partitions or copies.
func (s *Seat) assignable() bool { return !s.Gone && !s.Leaving && s.Role != status.Worker }

func (g *Group) assignableIDs(match func(*Seat) bool) (ids []string) {
	for i := range g.Seats {
		if s := &g.Seats[i]; s.assignable() && match(s) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (g *Group) runners() []string {
	return g.assignableIDs(func(s *Seat) bool { return s.Role == status.Runner })
}

func (g *Group) backups() []string { return g.assignableIDs((*Seat).isBackup) }

// addMember adds a node that joins or returns: as a backup if there are too few backups, else as a runner.
func (g *Group) addMember(s Seat, workerOnly bool) {
	g.Seats = slices.DeleteFunc(g.Seats, func(old Seat) bool { return old.ID == s.ID })
	switch owns, _ := g.PartitionCounts(s.ID); {
	case workerOnly:
		s.Role = status.Worker
	case owns == 0 && len(g.runners()) > 0 && len(g.backups()) < g.wanted.Backups:
		s.Role = status.SecondaryBackup
	default:
		s.Role = status.Runner
	}
	g.Seats = append(g.Seats, s)
	g.wanted.Runners = max(g.wanted.Runners, len(g.runners()))
	g.choosePrimaryBackup()
}

func (g *Group) choosePrimaryBackup() {
	if backups := g.backups(); len(backups) > 0 {
		g.Member(backups[0]).Role = status.PrimaryBackup
	}
}

// promoteBackup fills the role of a member that has just died or started to leave.
func (g *Group) promoteBackup(vacant status.Role) {
	if backups := g.backups(); vacant == status.Runner && len(backups) > 0 {
		g.Member(backups[0]).Role = status.Runner
	}
	g.choosePrimaryBackup()
}

func (g *Group) startLeaving(s *Seat) {
	role := s.Role
	s.Leaving = true
	if role == status.PrimaryBackup {
		s.Role = status.SecondaryBackup
	}
	g.promoteBackup(role)
}

// markDead records that a member's permit has expired without a heartbeat.
func (g *Group) markDead(s *Seat) {
	role, replaced := s.Role, s.Leaving // startLeaving has already promoted a backup
	s.Leaving = false
	s.markGone()
	if !replaced {
		g.promoteBackup(role)
	}
}

func (s *Seat) markGone() {
	s.Gone = true
	if s.isBackup() {
		s.Role = status.DeadBackup
	} else if s.Role == status.Runner {
		s.Role = status.DeadRunner
	}
}

// pruneWorkers removes the oldest dead worker-only members beyond maxDeadWorkers.
func (g *Group) pruneWorkers() {
	dead := 0
	for i := len(g.Seats) - 1; i >= 0; i-- {
		if s := g.Seats[i]; s.Role == status.Worker && s.Gone && !g.hasBrokenLink(s.ID) {
			dead++
			if dead > maxDeadWorkers {
				g.Seats = slices.Delete(g.Seats, i, i+1)
			}
		}
	}
}

// forget removes a member. A partition of which it had the last copy starts again on a
// runner, so the group must have one.
func (g *Group) forget(id string) {
	if g.Member(id).Role == status.DeadRunner {
		g.wanted.Runners = max(len(g.runners()), g.wanted.Runners-1)
	}
	g.Seats = slices.DeleteFunc(g.Seats, func(s Seat) bool { return s.ID == id })
	g.dropLinks(func(l status.BrokenLink) bool { return l.A == id || l.B == id })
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

// Headcount counts the members by role.
func (g *Group) Headcount() *status.GroupCounts {
	counts := &status.GroupCounts{Runners: status.RoleCounts{Wanted: g.wanted.Runners}, Backups: status.RoleCounts{Wanted: g.wanted.Backups}}
	for _, member := range g.Seats {
		role := &counts.Backups
		switch member.Role {
		case status.Runner, status.DeadRunner:
			role = &counts.Runners
		case status.Worker:
			role = &counts.Workers
		}
		if member.Gone {
			role.Dead++
		} else {
			role.Alive++
		}
	}
	counts.Workers.Wanted = counts.Workers.Alive
	return counts
}
