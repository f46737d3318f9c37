package cluster

import (
	"slices"

	"github.com/troupe-crawler/troupe/internal/model"
)

// deal gives out the partitions of a new group. A node that brings a crawl of its
// own keeps them all at first, and rebalancing moves them.
func (g *Group) deal(bringer string) {
	runners, holders := g.runners(), g.holders()
	for p := range g.Parts {
		a := Assignment{Owner: bringer, Epoch: 1}
		if bringer == "" {
			a.Owner = runners[p%len(runners)]
			if others := without(holders, a.Owner); len(others) > 0 {
				a.Follower = others[p/len(runners)%len(others)]
			}
		}
		g.Parts[p] = a
	}
}

func without(ids []string, id string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(other string) bool { return other == id })
}

// holders are the nodes that should have copies: the runners, helped by a backup if there is only one.
func (g *Group) holders() []string {
	holders, backups := g.runners(), g.backups()
	if len(holders) == 1 && len(backups) > 0 {
		holders = append(holders, backups[0])
	}
	return holders
}

// repair takes dead nodes out of the assignments. It trusts only nodes that are
// fresh, so that two that die together both keep their claim.
func (g *Group) repair(fresh func(id string) bool) (changed bool) {
	if !g.orphans() {
		return false
	}
	for p := range g.Parts {
		a := &g.Parts[p]
		if !g.alive(a.Owner) {
			if g.alive(a.Follower) && fresh(a.Follower) {
				*a, changed = Assignment{Owner: a.Follower, Epoch: a.Epoch + 1}, true
			}
			continue
		}
		if a.Follower != "" && !g.alive(a.Follower) && fresh(a.Owner) {
			a.Follower, a.YieldsSince, changed = "", 0, true
		}
	}
	return changed
}

// balance names heirs until no runner has two partitions more than another, and nobody else has any.
func (g *Group) balance() {
	runners := g.runners()
	load := map[string]int{}
	for p := range g.Parts {
		a := &g.Parts[p]
		if a.Heir != "" && !slices.Contains(runners, a.Heir) {
			a.Heir, a.YieldsSince = "", 0
		}
		if g.alive(a.Owner) {
			load[a.destined()]++
		}
	}
	if len(runners) == 0 {
		return
	}
	byLoad := func(a, b string) int { return load[a] - load[b] }
	lightest, heaviest := slices.MinFunc(runners, byLoad), slices.MaxFunc(runners, byLoad)
	gives := func(from string) bool {
		return !slices.Contains(runners, from) || load[from] == load[heaviest] && load[from] > load[lightest]+1
	}
	if !slices.ContainsFunc(g.Seats, func(s Seat) bool { return load[s.ID] > 0 && gives(s.ID) }) {
		return
	}
	// A partition whose follower is to have it moves without a copy, so those go first.
	for _, cheapOnly := range []bool{true, false} {
		for moved := true; moved; {
			moved = false
			for p := range g.Parts {
				a, to := &g.Parts[p], lightest
				if a.Heir != "" || !g.alive(a.Owner) || !gives(a.Owner) {
					continue
				}
				if slices.Contains(runners, a.Follower) && load[a.Follower] == load[to] {
					to = a.Follower
				}
				if !cheapOnly || to == a.Follower {
					a.Heir, moved = to, true
					load[a.Owner]--
					load[to]++
					lightest, heaviest = slices.MinFunc(runners, byLoad), slices.MaxFunc(runners, byLoad)
				}
			}
		}
	}
}

func (a *Assignment) destined() string {
	if a.Heir != "" {
		return a.Heir
	}
	return a.Owner
}

// copyOut starts the next step towards each partition's wanted owner and follower:
// add a learner, or, once the heir follows, tell the owner to let go.
func (g *Group) copyOut() {
	holders := g.holders()
	copies := map[string]int{}
	for _, a := range g.Parts {
		copies[a.Follower]++
		copies[a.Learner]++
	}
	for p := range g.Parts {
		a := &g.Parts[p]
		if !g.alive(a.Owner) {
			continue
		}
		learner := ""
		switch {
		case a.Heir != "" && a.Heir != a.Follower:
			learner = a.Heir
		case a.Heir != "":
			if a.YieldsSince == 0 {
				a.YieldsSince = g.Version
			}
		case slices.Contains(holders, a.Follower) || len(holders) == 0 || len(holders) == 1 && holders[0] == a.Owner:
		case slices.Contains(holders, a.Learner):
			learner = a.Learner
		default:
			learner = slices.MinFunc(without(holders, a.Owner), func(a, b string) int { return copies[a] - copies[b] })
			copies[learner]++
		}
		if learner != a.Learner {
			if a.Learner, a.learnsSince = learner, g.Version; learner == "" {
				a.learnsSince = 0
			}
		}
	}
}

// advance takes an owner's word, as of a version, that learners have caught up and partitions are let go.
func (g *Group) advance(owner string, version uint64, synced, yielded []uint32) {
	for _, p := range synced {
		if a := &g.Parts[p%model.Partitions]; a.Owner == owner && version >= a.learnsSince && g.alive(a.Learner) {
			a.Follower, a.Learner, a.learnsSince = a.Learner, "", 0
		}
	}
	for _, p := range yielded {
		if a := &g.Parts[p%model.Partitions]; a.Owner == owner && a.YieldsSince != 0 && version >= a.YieldsSince && g.alive(a.Follower) {
			*a = Assignment{Owner: a.Follower, Follower: a.Owner, Epoch: a.Epoch + 1}
		}
	}
}

// needs reports whether a leaving node still has something that another must take first.
func (g *Group) needs(id string) bool {
	for _, a := range g.Parts {
		if a.Owner == id || a.Follower == id && (a.Learner != "" || !g.alive(a.Owner)) {
			return true
		}
	}
	return false
}
