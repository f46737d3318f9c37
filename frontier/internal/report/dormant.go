package report

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// dormantHosts is what the status says of one partition's dormant hosts. The counts are exact.
// A ranking loses the hosts that return, and is filled up again by the next sweep.
type dormantHosts struct {
	counts     [partition.BudgetStates]status.HostCounts
	failedURLs int64
	backlog    status.Backlog
	rankings   [rankingKinds]describedRanking
}

// describedRanking is a ranking that keeps no host in memory.
type describedRanking []described

type described struct {
	info  status.HostInfo
	score int64
}

// Outlooks are a dormant host's, for each state of the node's budget.
type Outlooks = [partition.BudgetStates]scheduler.Outlook

// ForgetDormant empties the figures about a partition's dormant hosts.
func (r *Hosts) ForgetDormant(p model.Partition) { r.dormant[p] = nil }

func (r *Hosts) dormantOf(p model.Partition) *dormantHosts {
	if r.dormant[p] == nil {
		r.dormant[p] = &dormantHosts{counts: [...]status.HostCounts{{}, {}}}
	}
	return r.dormant[p]
}

// CountDormant adds a dormant host to the counts, or with sign -1 takes it out of the counts and the rankings.
func (r *Hosts) CountDormant(h *partition.Host, outlooks *Outlooks, sign int64) {
	d := r.dormantOf(h.Partition.ID)
	for budget := range outlooks {
		d.counts[budget][dormantState(h, &outlooks[budget])] += sign
	}
	d.failedURLs += sign * h.Errors
	addToBacklog(&d.backlog, h, r.Scheduler.URLsLeft(h), failuresInARow(h) > 1, sign)
	for kind := 0; sign < 0 && kind < len(d.rankings); kind++ {
		d.rankings[kind] = slices.DeleteFunc(d.rankings[kind], func(e described) bool { return e.info.Name == h.Name })
	}
}

// RankDormant offers a dormant host to the rankings.
func (r *Hosts) RankDormant(h *partition.Host, outlooks *Outlooks) {
	d, outlook := r.dormantOf(h.Partition.ID), &outlooks[r.Scheduler.BudgetState()]
	for kind, score := range r.scores(h, r.Scheduler.URLsLeft(h), outlook.Work.ActiveHosts > 0) {
		top := &d.rankings[kind]
		if top.admits(score) && !slices.ContainsFunc(*top, func(e described) bool { return e.info.Name == h.Name }) {
			top.insert(described{r.describe(h, dormantState(h, outlook), outlook.WakeAt), score})
		}
	}
}

// dormantState never says that a host is ready: a dormant host that is due waits to be read.
func dormantState(h *partition.Host, outlook *scheduler.Outlook) status.HostState {
	switch {
	case h.Blocked:
		return status.HostBlocked
	case outlook.Work.ActiveHosts > 0:
		return status.HostWaiting
	}
	return inactiveState(h, outlook.HasBudget)
}

func (top describedRanking) admits(score int64) bool {
	return score != 0 && (len(top) < status.TopHosts || score > top[status.TopHosts-1].score)
}

func (top *describedRanking) insert(e described) {
	i := slices.IndexFunc(*top, func(other described) bool { return other.score < e.score })
	if i < 0 {
		i = len(*top)
	}
	*top = slices.Insert(*top, i, e)
	*top = (*top)[:min(len(*top), status.TopHosts)]
}

func (top describedRanking) infos() (infos []status.HostInfo) {
	for _, e := range top {
		infos = append(infos, e.info)
	}
	return infos
}

// addTo adds the dormant hosts to a survey, and to its rankings.
func (d *dormantHosts) addTo(s *survey, rankings *[rankingKinds]describedRanking, budget partition.BudgetState) {
	for state, n := range d.counts[budget] {
		if n != 0 {
			s.counts[state] += n
		}
	}
	s.failedURLs += d.failedURLs
	s.backlog.Blocked += d.backlog.Blocked
	s.backlog.Failing += d.backlog.Failing
	s.backlog.FailingHosts += d.backlog.FailingHosts
	for kind, top := range d.rankings {
		for _, e := range top {
			if kind == longest && budget == partition.BudgetLeft {
				s.timeLeft = max(s.timeLeft, time.Duration(e.score))
			} else if rankings[kind].admits(e.score) {
				rankings[kind].insert(e)
			}
		}
	}
}
