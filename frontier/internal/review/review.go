// Package review makes a change of the rules hold for the whole crawl. For each partition
// it passes over the queues, and takes out what the rules now keep out; then over what was
// turned away, and queues what they now allow.
//
// A review takes each entry from the front of its lane and, if it stays, puts it at the
// back, in one commit. So a crash loses nothing, and the review simply starts again. It
// works a few hundred kilobytes at a time, while the other hosts are fetched from.
package review

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/outcomes"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	stepBytes   = 256 << 10
	stepEntries = 8000
	atOnce      = 16 // partitions with a read open

	// A review that only a new seed or a shorter way asks for waits until there is nothing
	// else to do, or for this long, so that many such events share one.
	staleWait         = time.Minute
	staleWaitPerEntry = time.Millisecond
	lookEvery         = 10 * time.Millisecond
)

// Reviewer runs the reviews of the owned partitions. Its exported fields are set once, before use.
type Reviewer struct {
	Clock     *clock.Clock
	Table     *partition.Table
	Scheduler *scheduler.Scheduler
	Admission *admission.Admission
	Outcomes  *outcomes.Recorder
	Commit    *commit.Builder
	Reads     *reads.Queue
	// InstallHosts brings dormant hosts into memory.
	InstallHosts func(*partition.Lookup)

	running  [model.Partitions]*review
	started  int // how many of running are set
	reading  int
	nextLook clock.Instant // for reviews to start, while there is other work and none is running
	// awaited says that an operator waits for the reviews, so they run although gates are closed.
	awaited bool
}

// review is how far one partition's review has come.
type review struct {
	reviewer *Reviewer
	state    *partition.State
	stage    stage
	reading  bool

	hosts hostList        // whose lanes are yet to be passed over
	host  *partition.Host // whose lanes are being passed over; it is not served meanwhile
	lanes []pass          // what is left of that host's lanes, or of the turned-away lane
}

type stage uint8

const (
	stageQueues stage = iota
	stageTurnedAway
)

// pass goes once over the entries that a lane had when the pass began.
type pass struct {
	lane   *queue.Lane
	prefix []byte
	left   int64
	origin *partition.Origin // nil for the turned-away lane
	rank   partition.Rank
}

// Restart is called when the rules have changed. The reviews then run even while gates are closed.
func (r *Reviewer) Restart() {
	r.awaited = true
	for id := range r.running {
		r.Release(model.Partition(id))
	}
}

// Release ends a partition's review, if it has one.
func (r *Reviewer) Release(id model.Partition) {
	if v := r.running[id]; v != nil {
		v.resumeHost()
		v.hosts.clear()
		r.running[id] = nil
		r.started--
	}
}

// Pending reports whether any partition still needs a review.
func (r *Reviewer) Pending() bool { return r.Admission.Unreviewed() > 0 }

// Advance starts the reviews that are due, and asks for each one's next read.
func (r *Reviewer) Advance() {
	if !r.Pending() {
		r.awaited = false
		return
	}
	if r.started == 0 && !r.awaited && !r.idle() && r.Clock.Now() < r.nextLook {
		return
	}
	r.nextLook = r.Clock.Now().Add(lookEvery)
	for s := range r.Table.All {
		if r.reading >= atOnce || r.Commit.Full() {
			return
		}
		if s.Review.Need == partition.NoReview || s.Gate.Frozen || !s.Gate.Fetch && !r.awaited {
			continue
		}
		if r.running[s.ID] == nil && r.due(s) {
			r.running[s.ID] = &review{reviewer: r, state: s, hosts: newHostList(s)}
			r.started++
		}
		if v := r.running[s.ID]; v != nil && !v.reading {
			v.read()
		}
	}
}

func (r *Reviewer) due(s *partition.State) bool {
	wait := max(staleWait, time.Duration(r.Admission.Of(s).TurnedAwayLen())*staleWaitPerEntry)
	return s.Review.Need == partition.ReviewAll || r.awaited || r.idle() || r.Clock.Now() >= s.Review.Since.Add(wait)
}

func (r *Reviewer) idle() bool { return r.Scheduler.Active() == 0 && r.Scheduler.Leased() == 0 }

// work takes one step: it reviews what is in memory, up to stepEntries.
func (v *review) work() {
	for budget := stepEntries; budget > 0 && !v.reviewer.Commit.Full(); budget-- {
		if len(v.lanes) == 0 {
			v.resumeHost()
			if v.hosts.needsRead() {
				return
			}
			if !v.nextLanes() {
				v.reviewer.Admission.EndReview(v.state)
				v.reviewer.Release(v.state.ID)
				return
			}
			continue
		}
		switch p := &v.lanes[0]; {
		case p.left == 0:
			v.lanes = v.lanes[1:]
		case !p.lane.Loaded():
			return
		default:
			p.left--
			v.take(p, p.lane.Pop())
		}
	}
}

// nextLanes moves on to the next host, or to the turned-away lane, and reports whether there was one.
func (v *review) nextLanes() bool {
	switch {
	case v.stage == stageTurnedAway:
		return false
	case len(v.hosts.pinned) > 0:
		v.beginHost(v.hosts.take())
	default:
		lane := v.reviewer.Admission.BeginReconsidering(v.state)
		v.stage, v.lanes = stageTurnedAway, []pass{{lane: lane, prefix: []byte{partition.KeyTurnedAway}, left: lane.Len()}}
	}
	return true
}

// beginHost leaves out the lanes of revisits: those must stay in order of time, so each
// revisit is judged only when it is due.
func (v *review) beginHost(h *partition.Host) {
	for _, o := range h.Origins {
		front := o.Front
		o.Front = nil
		for i := range front {
			if !v.reviewer.Outcomes.DequeueIfKeptOut(h, &front[i]) {
				o.Front = append(o.Front, front[i])
			}
		}
		for _, l := range o.Lanes {
			if l.Rank > partition.RankRevisit && l.Rank != partition.RankRobots && l.Len() > 0 {
				v.lanes = append(v.lanes, pass{lane: &l.Lane, prefix: partition.LanePrefix(nil, o, l), left: l.Len(), origin: o, rank: l.Rank})
			}
		}
	}
	v.host, h.InReview = h, true
	v.reviewer.Scheduler.Update(h)
}

func (v *review) resumeHost() {
	if h := v.host; h != nil {
		v.host, h.InReview = nil, false
		h.Residence.Pins--
		v.reviewer.Scheduler.Update(h)
	}
}

func (v *review) take(p *pass, e queue.Entry) {
	if p.origin == nil {
		v.reviewer.Admission.Reconsider(v.state, &e)
	} else if !v.reviewer.Outcomes.DequeueIfKeptOut(v.host, &e) {
		v.reviewer.Scheduler.Push(v.host, p.origin, p.rank, &e)
	}
}

// read asks for the next chunks of the current lane. It asks even if there are none,
// since the review takes its next step only when a read comes back.
func (v *review) read() {
	r := &chunkRead{review: v}
	if len(v.lanes) > 0 && v.lanes[0].left > 0 && !v.lanes[0].lane.Loaded() {
		r.lane, r.prefix = v.lanes[0].lane, v.lanes[0].prefix
		r.span, _ = r.lane.Missing()
	} else if v.hosts.needsRead() {
		r.hosts = v.hosts.nextRead(v.state)
	}
	v.reading = true
	v.reviewer.reading++
	v.reviewer.Reads.Add(r)
}

type chunkRead struct {
	review *review
	lane   *queue.Lane // nil if nothing is to be read
	prefix []byte
	span   queue.Span
	chunks [][]byte
	hosts  *hostsRead // nil unless the review needs more hosts
}

func (r *chunkRead) Do(store storage.Reader) (err error) {
	if r.hosts != nil {
		return r.hosts.do(store)
	}
	if r.lane != nil {
		r.chunks, err = r.span.Read(store, r.review.state.ID, r.prefix, stepBytes)
	}
	return err
}

func (r *chunkRead) Apply() {
	v := r.review
	v.reading = false
	v.reviewer.reading--
	if v.reviewer.running[v.state.ID] != v || v.state.Gate.Frozen {
		return
	}
	if r.lane != nil {
		r.lane.Fill(r.span, r.chunks)
	}
	if r.hosts != nil {
		v.reviewer.InstallHosts(&r.hosts.lookup)
		v.hosts.add(r.hosts)
	}
	v.work()
}
