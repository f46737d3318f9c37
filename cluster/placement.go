package cluster

import (
	"slices"

	"github.com/troupe-crawler/troupe/internal/model"
)

// assignEvenly gives every partition of a new, empty crawl an owner and a follower.
func (g *Group) assignEvenly() {
	runners, copyNodes := g.runners(), g.copyNodes()
	for p := range g.Parts {
		a := Assignment{Owner: runners[p%len(runners)], Epoch: 1}
		if others := without(copyNodes, a.Owner); len(others) > 0 {
			a.Follower = others[p/len(runners)%len(others)]
		}
		g.Parts[p] = a
	}
}

// assignAllTo gives every partition to the node that began the crawl standalone, since
// only that node has their data. Rebalancing then moves them.
func (g *Group) assignAllTo(id string) {
	for p := range g.Parts {
		g.Parts[p] = Assignment{Owner: id, Epoch: 1}
	}
}

func without(ids []string, id string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(other string) bool { return other == id })
}

// copyNodes returns the nodes that should have copies: the runners, and a backup if there is only one runner.
func (g *Group) copyNodes() []string {
	nodes, backups := g.runners(), g.backups()
	if len(nodes) == 1 && len(backups) > 0 {
		nodes = append(nodes, backups[0])
	}
	return nodes
}

// failOver takes dead nodes out of the assignments: a follower replaces a dead owner, and
// a dead follower is dropped. The surviving node must have a recent heartbeat. So if owner
// and follower die together, both stay assigned, and either can return with the data.
func (g *Group) failOver(heardRecently func(id string) bool) (changed bool) {
	if !g.hasGoneMember() {
		return false
	}
	for p := range g.Parts {
		a := &g.Parts[p]
		if !g.alive(a.Owner) {
			if g.alive(a.Follower) && heardRecently(a.Follower) {
				*a, changed = Assignment{Owner: a.Follower, Epoch: a.Epoch + 1}, true
			}
			continue
		}
		if a.Follower != "" && !g.alive(a.Follower) && heardRecently(a.Owner) {
			a.Follower, a.YieldsSince, changed = "", 0, true
		}
	}
	return changed
}

// rebalance chooses next owners until no runner will own two partitions more than another
// runner, and no other member will own any.
func (g *Group) rebalance() {
	runners := g.runners()
	load := map[string]int{} // partitions by their final owner
	for p := range g.Parts {
		a := &g.Parts[p]
		if a.Heir != "" && !slices.Contains(runners, a.Heir) {
			a.Heir, a.YieldsSince = "", 0
		}
		if g.alive(a.Owner) {
			load[a.finalOwner()]++
		}
	}
	if len(runners) == 0 {
		return
	}
	byLoad := func(a, b string) int { return load[a] - load[b] }
	lightest, heaviest := slices.MinFunc(runners, byLoad), slices.MaxFunc(runners, byLoad)
	overloaded := func(id string) bool {
		return !slices.Contains(runners, id) || load[id] == load[heaviest] && load[id] > load[lightest]+1
	}
	if !slices.ContainsFunc(g.Seats, func(s Seat) bool { return load[s.ID] > 0 && overloaded(s.ID) }) {
		return
	}
	// A move to the partition's follower needs no new copy, so those moves are chosen first.
	for _, onlyToFollower := range []bool{true, false} {
		for moved := true; moved; {
			moved = false
			for p := range g.Parts {
				a, to := &g.Parts[p], lightest
				if a.Heir != "" || !g.alive(a.Owner) || !overloaded(a.Owner) {
					continue
				}
				if slices.Contains(runners, a.Follower) && load[a.Follower] == load[to] {
					to = a.Follower
				}
				if !onlyToFollower || to == a.Follower {
					a.Heir, moved = to, true
					load[a.Owner]--
					load[to]++
					lightest, heaviest = slices.MinFunc(runners, byLoad), slices.MaxFunc(runners, byLoad)
				}
			}
		}
	}
}

// startCopies starts each partition's next step towards its wanted owner and follower. It
// names a learner or, once the next owner is the follower, tells the owner to hand over.
func (g *Group) startCopies() {
	copyNodes := g.copyNodes()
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
		if g.linkBroken(a.Owner, a.Heir) {
			a.Heir, a.YieldsSince = "", 0
		}
		learner := ""
		candidates := slices.DeleteFunc(without(copyNodes, a.Owner), func(id string) bool { return g.linkBroken(a.Owner, id) })
		switch {
		case a.Heir != "" && a.Heir != a.Follower:
			learner = a.Heir
		case a.Heir != "":
			if a.YieldsSince == 0 {
				a.YieldsSince = g.Version
			}
		case slices.Contains(candidates, a.Follower) || len(candidates) == 0:
			// The follower is in the right place, or there is no node to copy to.
		case slices.Contains(candidates, a.Learner):
			learner = a.Learner
		default:
			learner = slices.MinFunc(candidates, func(a, b string) int { return copies[a] - copies[b] })
			copies[learner]++
		}
		a.setLearner(learner, g.Version)
	}
}

func (a *Assignment) setLearner(id string, version uint64) {
	switch id {
	case a.Learner:
	case "":
		a.Learner, a.learnerSince = "", 0
	default:
		a.Learner, a.learnerSince = id, version
	}
}

// applyProgress acts on an owner's report, made at a version of the group. A learner that
// has caught up becomes the follower, and a partition that was handed over changes owner.
func (g *Group) applyProgress(owner string, version uint64, synced, handedOver []uint32) {
	for _, p := range synced {
		if a := &g.Parts[p%model.Partitions]; a.Owner == owner && version >= a.learnerSince && g.alive(a.Learner) {
			a.Follower, a.Learner, a.learnerSince = a.Learner, "", 0
		}
	}
	for _, p := range handedOver {
		if a := &g.Parts[p%model.Partitions]; a.Owner == owner && a.YieldsSince != 0 && version >= a.YieldsSince && g.alive(a.Follower) {
			*a = Assignment{Owner: a.Follower, Follower: a.Owner, Epoch: a.Epoch + 1}
		}
	}
}

// stillNeeds reports whether a leaving member owns a partition, or has a copy that is not yet replaced.
func (g *Group) stillNeeds(id string) bool {
	for _, a := range g.Parts {
		if a.Owner == id || a.Follower == id && (a.Learner != "" || !g.alive(a.Owner)) {
			return true
		}
	}
	return false
}
