package scheduler

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	maxFaultWait = 30 * time.Second // between a host's tries, within model.OutageLimit
	// After model.OutageLimit, tries are rare. A request that was sent costs the site something, so it is rarer still.
	unsentProbeWait = time.Minute
	sentProbeWait   = time.Hour
	// outageGap is how long after the next try was due an own fault counts as a new outage, as after a pause.
	outageGap = 3 * time.Minute
)

// outage tracks own faults (see model.OwnFault). They cost no tries, so something else must
// keep them from going on for ever: after model.OutageLimit, the URLs that they affect stay
// queued but no longer keep the run going. That happens to one host when all its results
// have been own faults for so long, and to every host when all of the node's have.
type outage struct {
	// hosts has the hosts in memory that have Faults.
	hosts map[*partition.Host]bool
	// node is zero if the last result of any host, cancellations aside, was no own fault.
	node faultRun
	// resumeAt is when leases go out again, once node is over the limit. The pause lets the node become idle.
	resumeAt clock.Instant
	cause    string // of the last own fault
}

func (o *outage) add(h *partition.Host) {
	if o.hosts == nil {
		o.hosts = map[*partition.Host]bool{}
	}
	o.hosts[h] = true
}

// faultRun is a host's run of faults, or the whole node's, whose NextTry is its Last.
type faultRun partition.FaultRun

func (r faultRun) length() time.Duration { return time.Duration(r.Last - r.First) }
func (r faultRun) overLimit() bool       { return r.length() >= model.OutageLimit }

// endedBy reports whether a fault at now is the start of a new outage.
func (r faultRun) endedBy(now clock.Instant) bool {
	return !r.overLimit() && now > r.NextTry.Add(outageGap)
}

func (r faultRun) extend(now clock.Instant) faultRun {
	if r.First == 0 {
		return faultRun{now, now, now}
	}
	return faultRun{r.First, now, now}
}

// note takes every result, and makes its host wait if it is an own fault.
func (o *outage) note(now clock.Instant, h *partition.Host, r *wire.Result) {
	if r.OwnFault == "" {
		if !r.Cancelled {
			o.node, o.resumeAt, h.Faults = faultRun{}, 0, nil
			delete(o.hosts, h)
		}
		return
	}
	if o.node.endedBy(now) {
		o.node = faultRun{}
	}
	o.node, o.cause = o.node.extend(now), model.OwnFault(r.OwnFault).Describe(r.Error)
	if o.node.overLimit() {
		o.resumeAt = now.Add(unsentProbeWait)
	}
	var run faultRun
	// After a request that was sent, the gap may be one long download.
	if h.Faults != nil && (!r.Unsent || !faultRun(*h.Faults).endedBy(now)) {
		run = faultRun(*h.Faults)
	}
	run = run.extend(now)
	h.ReadyAt = max(h.ReadyAt, now.Add(run.wait(r.Unsent)))
	run.NextTry = h.ReadyAt
	h.Faults = new(partition.FaultRun(run))
	o.add(h)
}

// wait is how long a host waits after the last fault of r. One try falls on the limit itself.
func (r faultRun) wait(unsent bool) time.Duration {
	left := model.OutageLimit - r.length()
	switch {
	case left <= 0 && unsent:
		return unsentProbeWait
	case left <= 0:
		return sentProbeWait
	case unsent:
		return min(max(r.length()/4, time.Second), maxFaultWait, left)
	}
	return min(max(2*r.length(), 5*time.Second), left)
}

// setAside reports whether own faults have lasted so long that h no longer keeps the run going.
func setAside(h *partition.Host) bool { return h.Faults != nil && faultRun(*h.Faults).overLimit() }

// InLongOutage reports whether own faults have lasted so long that h's URLs, or all, no longer keep the run going.
func (s *Scheduler) InLongOutage(h *partition.Host) bool {
	return s.outage.node.overLimit() || setAside(h)
}

// Outage describes the last own fault, or returns "" if no host is waiting because of one.
func (s *Scheduler) Outage() string {
	if s.outage.node.overLimit() || s.outage.cause != "" && s.dormantWork().FaultyHosts > 0 {
		return s.outage.cause
	}
	for h := range s.outage.hosts {
		if h.Leased > 0 || h.Schedule.WakeAt != clock.Never { // its last URL may have been excluded, or have been a task
			return s.outage.cause
		}
	}
	return ""
}

// InOutage reports whether the node's last result was an own fault, and the host of such a result still waits.
func (s *Scheduler) InOutage() bool { return s.outage.node.First != 0 && s.Outage() != "" }
