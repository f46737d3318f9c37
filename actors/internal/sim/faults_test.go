package sim

import (
	"reflect"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// faults is when and how things go wrong.
type faults struct {
	endAt      time.Duration // every fault is over by then
	trigger    *trigger
	diskLostAt time.Duration
}

// trigger delays a fault until a kind of message is sent, since the moments that
// matter are too short to be hit by chance.
type trigger struct {
	kind  reflect.Type
	fault fault
}

type fault func(p *process)

func (w *world) faultsActive() bool { return w.now < w.faults.endAt }

func (w *world) anyKind() reflect.Type {
	if w.rendering && w.chance(2) {
		return reflect.TypeOf(pick[message.Message](w,
			message.RendererHello{}, message.RenderOrder{}, message.Rendered{}, message.Subrequest{}, message.SubrequestAnswer{}))
	}
	return reflect.TypeOf(pick[message.Message](w,
		message.Delivery{}, message.Receipt{}, message.Receipt{}, message.Replicate{}, message.Replicate{}, message.Applied{},
		message.Beat{}, message.Grant{}, message.Order{}, message.Result{}, message.Hello{}))
}

// scheduleFaults draws the faults. Each world has only some kinds, so that those meet each other often.
func (w *world) scheduleFaults(from time.Duration) {
	all := []fault{
		(*process).kill, (*process).kill, (*process).freeze, (*process).isolate, (*process).isolate, (*process).cutLink,
		(*process).cutKind, (*process).loseDisk, (*process).stallDisk, (*process).failGeneration, (*process).failWorker,
		(*process).failHeartbeat, (*process).blackOut, (*process).leave, (*process).leave, (*process).joinNode,
		(*process).reconfigure, (*process).pauseCrawl, (*process).addPage, (*process).failBehindFollowers, (*process).failBehindFollowers,
		(*process).loseInternet, (*process).excludePages,
	}
	if w.rendering {
		all = append(all, (*process).killBrowser, (*process).killBrowser)
	}
	if w.bucket != nil {
		all = append(all, (*process).loseStore, (*process).loseStore, (*process).loseDisk, (*process).loseDisk)
	}
	var kinds []fault
	for range 1 + w.rng.IntN(6) {
		kinds = append(kinds, pick(w, all...))
	}
	w.net.noise = pick(w, 0, 0, 100, 30, 10)
	if w.chance(3) {
		w.net.slowNode, w.net.slowKind = pick(w, w.nodes...), pick(w, w.anyKind(), reflect.TypeOf(message.Beat{}))
	}
	w.faults.endAt = from + w.between(3*time.Second, 9*time.Second)
	for range w.rng.IntN(9) {
		w.after(w.between(0, w.faults.endAt-w.now-time.Second), func() {
			if f := pick(w, kinds...); w.clustered() && w.chance(3) {
				w.faults.trigger = &trigger{w.anyKind(), f}
			} else if leader := w.raft.leader; leader != nil && w.chance(4) {
				w.inject(leader.node, f)
			} else {
				w.inject(pick(w, w.nodes...), f)
			}
		})
	}
	w.after(w.faults.endAt-w.now, w.endFaults)
}

func (w *world) inject(n *node, f fault) {
	if p := n.process; p != nil && !p.frozen && p.ended == nil && w.faultsActive() {
		f(p)
	}
}

func (w *world) fireTrigger(from, to *node, kind reflect.Type) {
	if a := w.faults.trigger; a != nil && a.kind == kind {
		w.faults.trigger = nil
		w.after(w.between(0, pick(w, 0, 10*ms)), func() { w.inject(pick(w, from, to), a.fault) })
	}
}

// duration is how long a fault lasts: too short for a failover, about enough, or ample.
func (w *world) duration() time.Duration {
	permit := w.cfg.Cluster.Permit
	return min(w.between(0, pick(w, permit/2, 2*permit, 3*permit)), w.faults.endAt-w.now)
}

func (p *process) kill() {
	p.note("crash", p.node)
	p.crash()
	p.after(p.duration(), p.start)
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
	p.after(p.duration(), func() {
		p.logf("** thaw %s", p.id)
		for _, r := range p.web.open {
			r.isExcused()
		}
		p.frozen = false
		for ; len(p.backlog) > 0 && !p.dead; p.backlog = p.backlog[1:] {
			p.backlog[0]()
		}
	})
}

func (p *process) addCut(c cut) {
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
	until, ways := p.now+p.duration(), p.rng.IntN(4)
	if ways != 0 {
		p.addCut(cut{from: p.node, until: until})
	}
	if ways != 1 {
		p.addCut(cut{to: p.node, until: until})
	}
}

func (p *process) cutLink() {
	p.addCut(cut{from: p.node, to: pick(p.world, p.nodes...), until: p.now + p.duration()})
}

func (p *process) cutKind() {
	p.addCut(cut{from: pick(p.world, p.node, nil), only: p.anyKind(), until: p.now + p.duration()})
}

// failBehindFollowers lets a node's followers fall behind, and then takes it away for long enough that they take over.
func (p *process) failBehindFollowers() {
	wait := p.between(0, p.cfg.Cluster.Permit)
	until := min(p.now+wait+2*p.cfg.Cluster.Permit, p.faults.endAt)
	p.addCut(cut{from: p.node, only: reflect.TypeOf(message.Replicate{}), until: until})
	p.after(wait, func() {
		p.inject(p.node, pick(p.world, (*process).loseDisk, func(p *process) {
			p.addCut(cut{from: p.node, only: reflect.TypeOf(message.Beat{}), until: until})
		}, func(p *process) {
			p.addCut(cut{from: p.node, until: until})
		}))
	})
}

func (p *process) stallDisk() {
	p.note("slow disk", p.node)
	p.stalledTill = p.now + p.duration()
}

func (p *process) failGeneration() {
	if p.generation == nil {
		return
	}
	p.note("Master and Frontier restart", p.node)
	if d := &p.generation.disk; len(d.jobs) > 1 && p.chance(2) {
		d.jobs = d.jobs[:1] // the store has failed
	}
	p.replaceGeneration(p.between(0, 300*ms))
}

func (p *process) failWorker() {
	gen := p.generation
	if gen == nil || len(gen.workers) == 0 {
		return
	}
	if i := p.rng.IntN(len(gen.workers)); !gen.workers[i].stopped {
		p.note("Worker restarts", p.node)
		gen.stopWorker(i)
		p.later(p.between(0, 300*ms), func() {
			if p.generation == gen {
				gen.startWorker(i)
				if p.ended != nil {
					gen.workers[i].send(message.Drain{})
				}
			}
		})
	}
}

func (p *process) failHeartbeat() {
	p.note("Heartbeat restarts", p.node)
	p.heartbeat.stop()
	p.startHeartbeat()
}

// loseDisk destroys a node, unless that would be a second failure at once.
func (p *process) loseDisk() {
	g := p.raft.group
	if g == nil || p.workerOnly || len(p.raft.members) < 3 || slices.ContainsFunc(p.nodes, func(n *node) bool {
		return n.lost && (g.Member(n.id) != nil || slices.Contains(p.raft.members, n))
	}) {
		return
	}
	// The node is trusted for half a permit more. No other may be declared dead in that time.
	for _, s := range g.Seats {
		q := p.world.node(s.ID).process
		if q == nil || s.Gone || s.Leaving || q.interrupted ||
			!q.heartbeat.machine.(*heartbeat.Heartbeat).View(q.clock().Add(p.cfg.Cluster.Permit*6/10)).Permitted {
			return
		}
	}
	for _, a := range g.Parts {
		if a.Owner == p.id && a.Follower == "" {
			return
		}
	}
	if g.Member(p.id) == nil {
		return
	}
	p.note("lost disk", p.node)
	p.crash()
	p.lost, p.faults.diskLostAt = true, p.now
	p.command(&wire.Ask{Verb: wire.Ask_FORGET, Subject: p.id}, nil)
	p.after(p.duration(), func() { p.addNode(false).start() })
}
