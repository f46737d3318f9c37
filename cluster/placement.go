package cluster

import "slices"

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
func (g *Group) repair(fresh func(id string) bool) {
	for p := range g.Parts {
		a := &g.Parts[p]
		if !g.alive(a.Owner) {
			if g.alive(a.Follower) && fresh(a.Follower) {
				*a = Assignment{Owner: a.Follower, Epoch: a.Epoch + 1}
			}
			continue
		}
		if a.Follower != "" && !g.alive(a.Follower) && fresh(a.Owner) {
			a.Follower, a.YieldsSince = "", 0
		}
	}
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
	// A partition whose follower is to have it moves without a copy, so those go first.
	for _, cheapOnly := range []bool{true, false} {
		for moved := true; moved; {
			moved = false
			for p := range g.Parts {
				a := &g.Parts[p]
				from, to := a.Owner, slices.MinFunc(runners, byLoad)
				if slices.Contains(runners, a.Follower) && load[a.Follower] == load[to] {
					to = a.Follower
				}
				heaviest := load[slices.MaxFunc(runners, byLoad)]
				gives := !slices.Contains(runners, from) || load[from] == heaviest && heaviest > load[to]+1
				if gives && a.Heir == "" && g.alive(from) && (!cheapOnly || to == a.Follower) {
					a.Heir, moved = to, true
					load[from]--
					load[to]++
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
		switch others := without(holders, a.Owner); {
		case a.Heir != "" && a.Heir != a.Follower:
			learner = a.Heir
		case a.Heir != "":
			if a.YieldsSince == 0 {
				a.YieldsSince = g.Version
			}
		case len(others) == 0 || slices.Contains(others, a.Follower):
		case slices.Contains(others, a.Learner):
			learner = a.Learner
		default:
			learner = slices.MinFunc(others, func(a, b string) int { return copies[a] - copies[b] })
			copies[learner]++
		}
		if learner != a.Learner {
			if a.Learner, a.LearnsSince = learner, g.Version; learner == "" {
				a.LearnsSince = 0
			}
		}
	}
}

// advance takes an owner's word, as of a version, that learners have caught up and partitions are let go.
func (g *Group) advance(owner string, version uint64, synced, yielded []uint32) {
	for p := range g.Parts {
		switch a := &g.Parts[p]; {
		case a.Owner != owner:
		case a.Learner != "" && version >= a.LearnsSince && g.alive(a.Learner) && slices.Contains(synced, uint32(p)):
			a.Follower, a.Learner, a.LearnsSince = a.Learner, "", 0
		case a.YieldsSince != 0 && version >= a.YieldsSince && g.alive(a.Follower) && slices.Contains(yielded, uint32(p)):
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
