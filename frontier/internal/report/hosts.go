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
	"github.com/troupe-crawler/troupe/internal/status"
)

// Hosts describes the hosts of the owned partitions. Its exported fields are set once, before use.
type Hosts struct {
	Node      string // this node's name
	Clock     *clock.Clock
	Table     *partition.Table
	Scheduler *scheduler.Scheduler

	survey survey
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
	var busiest, slowest, failing ranking
	for h := range r.Table.Hosts {
		// The more hosts, the longer a survey is kept, so that walking takes a fixed small share of the time.
		s.expires = s.expires.Add(100 * time.Microsecond)
		state, queued := r.state(h), r.Scheduler.URLsLeft(h)
		s.counts[state]++
		s.failedURLs += h.Errors
		busiest.offer(h, queued)
		slowest.offer(h, int64(h.Latency))
		inARow, waiting := failuresInARow(h), queued+int64(h.Leased)
		failing.offer(h, status.FailingRank(inARow, waiting, h.Errors))
		switch {
		case h.Blocked:
			s.backlog.Blocked += queued
		case waiting > 0 && (inARow > 1 || inARow == 1 && h.BackOffUntil > r.Clock.Now()): // one bad page is no outage
			s.backlog.FailingHosts++
			s.backlog.Failing += waiting
		}
		if h.Schedule.Active {
			each := (r.Scheduler.Delay(h) + h.Latency) / time.Duration(h.Concurrency())
			s.timeLeft = max(s.timeLeft, each*time.Duration(max(0, min(queued, r.Scheduler.PagesLeft(h)))))
		}
	}
	s.busiest, s.slowest, s.failing = r.describeAll(busiest), r.describeAll(slowest), r.describeAll(failing)
	return s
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

func (r *Hosts) describeAll(top ranking) (infos []status.HostInfo) {
	for _, e := range top {
		infos = append(infos, r.Describe(e.host))
	}
	return infos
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
	case h.Queued() == 0:
		return status.HostIdle
	case r.Scheduler.PagesLeft(h) <= 0:
		return status.HostSpent
	case slices.ContainsFunc(h.Origins, func(o *partition.Origin) bool { return o.Health.Parked() }):
		return status.HostParked
	}
	return status.HostWaiting
}

// Describe describes one host.
func (r *Hosts) Describe(h *partition.Host) status.HostInfo {
	info := status.HostInfo{
		Name: h.Name, State: r.state(h), Node: r.Node, Queued: r.Scheduler.URLsLeft(h), Pages: h.Pages, Errors: h.Errors,
		DelayMS: r.Scheduler.Delay(h).Milliseconds(), LatencyMS: h.Latency.Milliseconds(),
	}
	if at := h.Schedule.WakeAt; at != clock.Never && at > r.Clock.Now() {
		info.NextAt = r.Clock.Time(at).UTC()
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
