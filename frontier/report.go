package frontier

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Totals are a Frontier's counts, cheap enough for every heartbeat.
type Totals struct {
	status.Counts
	Pages  int64 // outcomes that count towards max_pages
	Spent  int64 // those of them since New: the unit of Allow
	Outbox int64
}

// Totals sums the owned partitions.
func (f *Frontier) Totals() Totals {
	t := Totals{Spent: f.spent}
	for s := range f.shards {
		status.AddCounts(&t.Counts, &s.counts)
		t.Pages += s.pages
		t.Outbox += s.outbox.Len()
	}
	for _, l := range f.leases {
		t.InFlight++
		if l.entry.Kind == model.KindTask {
			t.Tasks.Processing++
			t.Tasks.Queued--
		}
	}
	return t
}

// Stranded counts the URLs that wait on hosts that have stopped answering, and says
// whether GiveUp would end any. It walks every host.
func (f *Frontier) Stranded() (urls int64, hopeless bool) {
	for h := range f.hosts {
		for _, o := range h.origins {
			if (o.parkedAt != 0 || o.askedAt != 0) && !h.blocked && f.budget(h) > 0 {
				urls += o.queued()
				hopeless = hopeless || o.hopeless()
			}
		}
	}
	return urls, hopeless
}

// survey is what takes a walk over every host to find out.
type survey struct {
	until                     instant
	hosts                     status.HostCounts
	busiest, slowest, failing []status.HostInfo
	left                      time.Duration
}

// Report fills in the part of a status that comes from this Frontier.
func (f *Frontier) Report(now time.Time) status.Status {
	f.tick(now)
	if f.now >= f.survey.until {
		f.survey = f.walk()
	}
	return status.Status{
		Counts: f.Totals().Counts, Hosts: maps.Clone(f.survey.hosts), SecondsLeft: f.survey.left.Seconds(),
		Busiest: f.survey.busiest, Slowest: f.survey.slowest, Failing: f.survey.failing,
		RecentErrors: slices.Clone(f.recent),
	}
}

func (f *Frontier) walk() survey {
	s := survey{until: f.now, hosts: status.HostCounts{}}
	var busiest, slowest, failing ranking
	for h := range f.hosts {
		// A survey is kept so long that walking takes a fixed small share of the time.
		s.until = s.until.add(100 * time.Microsecond)
		state, queued := f.state(h), h.queued()
		s.hosts[state]++
		busiest.offer(h, queued)
		slowest.offer(h, int64(h.latency))
		if state == status.HostParked {
			failing.offer(h, h.errors+queued)
		} else {
			failing.offer(h, h.errors)
		}
		if h.active {
			each := (f.delay(h) + h.latency) / time.Duration(h.concurrency())
			s.left = max(s.left, each*time.Duration(max(0, min(queued, f.budget(h)))))
		}
	}
	s.busiest, s.slowest, s.failing = f.describeAll(busiest), f.describeAll(slowest), f.describeAll(failing)
	return s
}

// ranking keeps the hosts with the highest scores, highest first.
type ranking []ranked

type ranked struct {
	host  *host
	score int64
}

func (r *ranking) offer(h *host, score int64) {
	if score == 0 || len(*r) == status.TopHosts && score <= (*r)[status.TopHosts-1].score {
		return
	}
	i, _ := slices.BinarySearchFunc(*r, score, func(e ranked, score int64) int { return cmp.Compare(score, e.score) })
	*r = slices.Insert(*r, i, ranked{h, score})
	*r = (*r)[:min(len(*r), status.TopHosts)]
}

func (f *Frontier) describeAll(r ranking) (infos []status.HostInfo) {
	for _, e := range r {
		infos = append(infos, f.describeHost(e.host))
	}
	return infos
}

func (h *host) queued() (n int64) {
	for _, o := range h.origins {
		n += o.queued()
	}
	return n
}

func (f *Frontier) state(h *host) status.HostState {
	switch {
	case h.blocked:
		return status.HostBlocked
	case h.leased > 0:
		return status.HostFetching
	case h.active && h.wake <= f.now:
		return status.HostReady
	case h.active:
		return status.HostWaiting
	case h.queued() == 0:
		return status.HostIdle
	case f.budget(h) <= 0:
		return status.HostSpent
	case slices.ContainsFunc(h.origins, func(o *origin) bool { return o.parkedAt != 0 }):
		return status.HostParked
	}
	return status.HostWaiting
}

func (f *Frontier) describeHost(h *host) status.HostInfo {
	info := status.HostInfo{
		Name: h.name, State: f.state(h), Node: f.opts.Node, Queued: h.queued(), Pages: h.pages, Errors: h.errors,
		DelayMS: f.delay(h).Milliseconds(), LatencyMS: h.latency.Milliseconds(),
	}
	if h.wake != never && h.wake > f.now {
		info.NextAt = f.time(h.wake).UTC()
	}
	for _, o := range h.origins {
		info.LastError = cmp.Or(info.LastError, o.lastError)
	}
	return info
}
