// Package report describes a frontier to its operator: its hosts, and what became of a
// URL or a task. It changes nothing that is stored.
package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Hosts describes the hosts of the owned partitions. Its exported fields are set once, before use.
type Hosts struct {
	Node      string // this node's name
	Clock     *clock.Clock
	Table     *partition.Table
	Scheduler *scheduler.Scheduler

	survey  survey
	dormant [model.Partitions]*dormantHosts
}

// survey is what takes a walk over every host to find out.
type survey struct {
	expires                   clock.Instant
	counts                    status.HostCounts
	busiest, slowest, failing []status.HostInfo
	failedURLs                int64
	backlog                   status.Backlog
	timeLeft                  time.Duration
}

// Status returns a status that has only the figures about hosts.
func (r *Hosts) Status() status.Status {
	if r.Clock.Now() >= r.survey.expires {
		r.survey = r.walk()
	}
	return status.Status{
		Hosts: maps.Clone(r.survey.counts), SecondsLeft: r.survey.timeLeft.Seconds(),
		FailedURLs: r.survey.failedURLs, Backlog: r.survey.backlog, Busiest: r.survey.busiest, Slowest: r.survey.slowest, Failing: r.survey.failing,
	}
}

// Invalidate makes the next Status look at the hosts again.
func (r *Hosts) Invalidate() { r.survey = survey{} }

func (r *Hosts) walk() survey {
	s := survey{expires: r.Clock.Now(), counts: status.HostCounts{}}
	var resident [rankingKinds]ranking
	for h := range r.Table.Hosts {
		// The more hosts, the longer a survey is kept, so that walking takes a fixed small share of the time.
		s.expires = s.expires.Add(100 * time.Microsecond)
		s.counts[r.state(h)]++
		s.failedURLs += h.Errors
		queued, inARow := r.Scheduler.URLsLeft(h), failuresInARow(h)
		addToBacklog(&s.backlog, h, queued, inARow > 1 || inARow == 1 && h.BackOffUntil > r.Clock.Now(), 1) // one bad page is no outage
		scores := r.scores(h, queued, h.Schedule.Active)
		s.timeLeft = max(s.timeLeft, time.Duration(scores[longest]))
		for kind := range longest {
			resident[kind].offer(h, scores[kind])
		}
	}
	var all [rankingKinds]describedRanking
	for kind, top := range resident {
		for _, e := range top {
			all[kind] = append(all[kind], described{r.Describe(e.host), e.score})
		}
	}
	for _, d := range &r.dormant {
		if d != nil {
			d.addTo(&s, &all, r.Scheduler.BudgetState())
		}
	}
	s.busiest, s.slowest, s.failing = all[busiest].infos(), all[slowest].infos(), all[failing].infos()
	return s
}

// The kinds of ranking.
const (
	busiest = iota
	slowest
	failing
	longest // by the time that its queue will take
	rankingKinds
)

// scores gives h's score in each kind of ranking.
func (r *Hosts) scores(h *partition.Host, queued int64, active bool) (scores [rankingKinds]int64) {
	scores[busiest], scores[slowest] = queued, int64(h.Latency)
	scores[failing] = status.FailingRank(failuresInARow(h), queued+int64(h.Leased), h.Errors)
	if active {
		each := (r.Scheduler.Delay(h) + h.Latency) / time.Duration(h.Concurrency())
		scores[longest] = int64(each) * max(0, min(queued, r.Scheduler.PagesLeft(h)))
	}
	return scores
}

// addToBacklog adds a host that has that many URLs queued, or with sign -1 takes it out.
func addToBacklog(b *status.Backlog, h *partition.Host, queued int64, isFailing bool, sign int64) {
	switch waiting := queued + int64(h.Leased); {
	case h.Blocked:
		b.Blocked += sign * queued
	case waiting > 0 && isFailing:
		b.FailingHosts += sign
		b.Failing += sign * waiting
	}
}

// failuresInARow is the longest run of failed tries among the host's origins.
func failuresInARow(h *partition.Host) (most int64) {
	for _, o := range h.Origins {
		if len(h.Origins) > 1 && o.Queued() == 0 && len(o.Leases) == 0 {
			continue // a stray link to a closed port says nothing of the host
		}
		most = max(most, int64(o.Health.FailedTries), int64(o.Health.Failures))
		if o.Health.Parked() {
			most = max(most, 2) // a restart forgets the tries at robots.txt that parked it
		}
	}
	return most
}

// ranking keeps the hosts with the highest scores, highest first.
type ranking []ranked

type ranked struct {
	host  *partition.Host
	score int64
}

func (r *ranking) offer(h *partition.Host, score int64) {
	if score == 0 || len(*r) == status.TopHosts && score <= (*r)[status.TopHosts-1].score {
		return
	}
	i, _ := slices.BinarySearchFunc(*r, score, func(e ranked, score int64) int { return cmp.Compare(score, e.score) })
	*r = slices.Insert(*r, i, ranked{h, score})
	*r = (*r)[:min(len(*r), status.TopHosts)]
}

func (r *Hosts) state(h *partition.Host) status.HostState {
	switch {
	case h.Blocked:
		return status.HostBlocked
	case h.Leased > 0:
		return status.HostFetching
	case h.Schedule.Active && h.Schedule.WakeAt <= r.Clock.Now():
		return status.HostReady
	case h.Schedule.Active:
		return status.HostWaiting
	}
	return inactiveState(h, r.Scheduler.PagesLeft(h) > 0)
}

// inactiveState is the state of a host that does not keep the run going, and is not blocked.
func inactiveState(h *partition.Host, hasBudget bool) status.HostState {
	switch {
	case h.Queued() == 0:
		return status.HostIdle
	case !hasBudget:
		return status.HostSpent
	case slices.ContainsFunc(h.Origins, func(o *partition.Origin) bool { return o.Health.Parked() }):
		return status.HostParked
	}
	return status.HostWaiting
}

// Describe describes one host.
func (r *Hosts) Describe(h *partition.Host) status.HostInfo {
	return r.describe(h, r.state(h), h.Schedule.WakeAt)
}

func (r *Hosts) describe(h *partition.Host, state status.HostState, wakeAt clock.Instant) status.HostInfo {
	info := status.HostInfo{
		Name: h.Name, State: state, Node: r.Node, Queued: r.Scheduler.URLsLeft(h), Pages: h.Pages, Errors: h.Errors,
		DelayMS: r.Scheduler.Delay(h).Milliseconds(), LatencyMS: h.Latency.Milliseconds(),
	}
	if wakeAt != clock.Never && wakeAt > r.Clock.Now() {
		info.NextAt = r.Clock.Time(wakeAt).UTC()
	}
	info.FailuresInARow = failuresInARow(h)
	if delay := r.Scheduler.Delay(h); delay.Milliseconds() > r.Scheduler.ChosenDelay(h).Milliseconds() {
		info.DelayRaisedBy = status.ByLatency
		if slices.ContainsFunc(h.Origins, func(o *partition.Origin) bool { return o.Robots.CrawlDelay == delay }) {
			info.DelayRaisedBy = status.ByCrawlDelay
		}
	}
	for _, o := range h.Origins {
		info.LastError = cmp.Or(info.LastError, o.Health.LastError)
	}
	return info
}
