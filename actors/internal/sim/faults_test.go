package sim

import (
	"reflect"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// weather is when and how things go wrong.
type weather struct {
	calmAt     time.Duration // every fault is over by then
	ambush     *ambush
	diskLostAt time.Duration
}

// ambush holds a fault back until a kind of message is sent, since the moments that
// matter are too short to be hit by chance.
type ambush struct {
	kind  reflect.Type
	fault fault
}

type fault func(p *process)

func (w *world) stormy() bool { return w.now < w.weather.calmAt }

func (w *world) anyKind() reflect.Type {
	return reflect.TypeOf(pick[core.Message](w,
		&wire.Delivery{}, &wire.Receipt{}, &wire.Receipt{}, &wire.Replicate{}, &wire.Replicate{}, &wire.Applied{},
		&wire.Beat{}, &wire.Grant{}, &wire.Order{}, &wire.Result{}, &wire.Hello{}))
}

// forecast draws the faults. Each world has only some kinds, so that those meet each other often.
func (w *world) forecast(from time.Duration) {
	all := []fault{
		(*process).kill, (*process).kill, (*process).freeze, (*process).isolate, (*process).isolate, (*process).cutLink,
		(*process).cutKind, (*process).loseDisk, (*process).stallDisk, (*process).failCrew, (*process).failWorker,
		(*process).failPulse, (*process).blackOut, (*process).leave, (*process).leave, (*process).recruit,
		(*process).reconfigure, (*process).pauseCrawl, (*process).addPage, (*process).desert, (*process).desert,
	}
	var kinds []fault
	for range 1 + w.rng.IntN(6) {
		kinds = append(kinds, pick(w, all...))
	}
	w.net.noise = pick(w, 0, 0, 100, 30, 10)
	if w.chance(3) {
		w.net.laggard, w.net.lagging = pick(w, w.nodes...), pick(w, w.anyKind(), reflect.TypeOf(&wire.Beat{}))
	}
	w.weather.calmAt = from + w.between(3*time.Second, 9*time.Second)
	for range w.rng.IntN(9) {
		w.after(w.between(0, w.weather.calmAt-time.Second), func() {
			if f := pick(w, kinds...); w.clustered() && w.chance(3) {
				w.weather.ambush = &ambush{w.anyKind(), f}
			} else if leader := w.raft.leader; leader != nil && w.chance(4) {
				w.strike(leader.node, f)
			} else {
				w.strike(pick(w, w.nodes...), f)
			}
		})
	}
	w.after(w.weather.calmAt, w.calm)
}

func (w *world) strike(n *node, f fault) {
	if p := n.process; p != nil && !p.frozen && p.ended == nil && w.stormy() {
		f(p)
	}
}

func (w *world) spring(from, to *node, kind reflect.Type) {
	if a := w.weather.ambush; a != nil && a.kind == kind {
		w.weather.ambush = nil
		w.after(w.between(0, pick(w, 0, 10*ms)), func() { w.strike(pick(w, from, to), a.fault) })
	}
}

// span is how long a fault lasts: too short for a failover, about enough, or ample.
func (w *world) span() time.Duration {
	permit := w.cfg.Cluster.Permit
	return min(w.between(0, pick(w, permit/2, 2*permit, 3*permit)), w.weather.calmAt-w.now)
}

func (p *process) kill() {
	p.note("crash", p.node)
	p.crash()
	p.after(p.span(), p.start)
}

func (p *process) blackOut() {
	for _, n := range p.nodes {
		if n.process != nil {
			n.process.kill()
		}
	}
}

func (p *process) freeze() {
	p.note("freeze", p.node)
	p.frozen = true
	p.after(p.span(), func() {
		p.logf("** thaw %s", p.id)
		for _, r := range p.web.open {
			r.isExcused()
		}
		for p.frozen = false; len(p.backlog) > 0 && !p.dead; p.backlog = p.backlog[1:] {
			p.backlog[0]()
		}
	})
}

func (p *process) sever(c cut) {
	name := func(n *node) string {
		if n == nil {
			return "all"
		}
		return n.id
	}
	p.seen["cut"]++
	p.logf("** cut from %s to %s of %v until %v", name(c.from), name(c.to), c.only, c.until)
	p.net.cuts = append(p.net.cuts, c)
}

func (p *process) isolate() {
	until, ways := p.now+p.span(), p.rng.IntN(4)
	if ways != 0 {
		p.sever(cut{from: p.node, until: until})
	}
	if ways != 1 {
		p.sever(cut{to: p.node, until: until})
	}
}

func (p *process) cutLink() {
	p.sever(cut{from: p.node, to: pick(p.world, p.nodes...), until: p.now + p.span()})
}

func (p *process) cutKind() {
	p.sever(cut{from: pick(p.world, p.node, nil), only: p.anyKind(), until: p.now + p.span()})
}

// desert lets a node's followers fall behind, and then takes it away for long enough that they take over.
func (p *process) desert() {
	wait := p.between(0, p.cfg.Cluster.Permit)
	until := min(p.now+wait+2*p.cfg.Cluster.Permit, p.weather.calmAt)
	p.sever(cut{from: p.node, only: reflect.TypeOf(&wire.Replicate{}), until: until})
	p.after(wait, func() {
		p.strike(p.node, pick(p.world, (*process).loseDisk, func(p *process) {
			p.sever(cut{from: p.node, only: reflect.TypeOf(&wire.Beat{}), until: until})
		}, func(p *process) {
			p.sever(cut{from: p.node, until: until})
		}))
	})
}

func (p *process) stallDisk() {
	p.note("slow disk", p.node)
	p.stalledTill = p.now + p.span()
}

func (p *process) failCrew() {
	if p.crew == nil {
		return
	}
	p.note("Master and Frontier restart", p.node)
	if d := &p.crew.disk; len(d.jobs) > 1 && p.chance(2) {
		d.jobs = d.jobs[:1] // the store has failed
	}
	p.replaceCrew(p.between(0, 300*ms))
}

func (p *process) failWorker() {
	c := p.crew
	if c == nil || len(c.workers) == 0 {
		return
	}
	if i := p.rng.IntN(len(c.workers)); !c.workers[i].stopped {
		p.note("Worker restarts", p.node)
		c.stopWorker(i)
		p.later(p.between(0, 300*ms), func() {
			if p.crew == c {
				if c.startWorker(i); p.ended != nil {
					c.workers[i].send(core.Drain{})
				}
			}
		})
	}
}

func (p *process) failPulse() {
	p.note("Heartbeat restarts", p.node)
	p.pulse.stop()
	p.startPulse()
}

// loseDisk destroys a node, unless that would be a second failure at once.
func (p *process) loseDisk() {
	g := p.raft.group
	if g == nil || p.workerOnly || len(p.raft.members) < 3 || slices.ContainsFunc(p.nodes, func(n *node) bool {
		return n.lost && (g.Seat(n.id) != nil || slices.Contains(p.raft.members, n))
	}) {
		return
	}
	// The node is trusted for half a permit more. No other may be declared dead in that time.
	for _, s := range g.Seats {
		q := p.world.node(s.ID).process
		if q == nil || s.Gone || s.Leaving || q.interrupted ||
			!q.pulse.machine.(*core.Pulse).View(q.clock().Add(p.cfg.Cluster.Permit*6/10)).Permitted {
			return
		}
	}
	for _, a := range g.Parts {
		if a.Owner == p.id && a.Follower == "" {
			return
		}
	}
	if g.Seat(p.id) == nil {
		return
	}
	p.note("lost disk", p.node)
	p.crash()
	p.lost, p.weather.diskLostAt = true, p.now
	p.command(&wire.Ask{Verb: wire.Ask_FORGET, Subject: p.id}, nil)
	p.after(p.span(), func() { p.addNode(false).start() })
}
