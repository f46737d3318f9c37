package sim

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/frontieractor"
	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// operator is whoever runs the nodes and gives them commands.
type operator struct {
	keepOpen   bool // a program may still add seeds, until the faults stop
	remoteOnly bool // runners have no Workers of their own
	revisit    bool // nodes start with --revisit
	pausing    bool
	excluded   excludes.List
	calls      []*call
	reruns     int
	rerunAt    time.Duration
}

// call is repeated until it is answered. Its id is its place in calls, from 1.
type call struct {
	answered bool
	then     func()
}

func (w *world) call(send func(p *process, id uint64), then func()) {
	c := &call{then: then}
	w.operator.calls = append(w.operator.calls, c)
	id := uint64(len(w.operator.calls))
	var try func()
	try = func() {
		if c.answered {
			return
		}
		if p := pick(w, w.nodes...).process; p != nil && !p.frozen && p.generation != nil {
			send(p, id)
		}
		w.after(300*ms, try)
	}
	try()
}

func (w *world) answered(a *wire.Answer) {
	if c := w.operator.calls[a.Id-1]; !c.answered && (a.Code == wire.Answer_OK || a.Code == wire.Answer_NOT_FOUND) {
		c.answered = true
		if c.then != nil {
			c.then()
		}
	}
}

func (w *world) command(ask *wire.Ask, then func()) {
	w.call(func(p *process, id uint64) {
		addressed := &wire.Ask{Node: p.id, Id: id, Verb: ask.Verb, Subject: ask.Subject}
		e := message.Effect{Message: message.Question{Ask: addressed}}
		if w.clustered() {
			e = message.Effect{Node: p.heartbeat.machine.(*heartbeat.Heartbeat).View(p.clock()).Leader, Message: message.Command{Ask: addressed}}
		}
		p.route(p.generation, e)
	}, then)
}

func (p *process) pauseCrawl() {
	if w := p.world; !w.operator.pausing {
		w.operator.pausing = true
		w.command(&wire.Ask{Verb: wire.Ask_PAUSE}, func() { w.note("pause", p.node) })
		pause := w.operator.calls[len(w.operator.calls)-1]
		w.after(w.duration(), func() { pause.answered = true })
	}
}

func (p *process) addPage() {
	w, added := p.world, pick(p.world, p.web.unlinked...)
	w.call(func(p *process, id uint64) {
		if !p.workerOnly && w.operator.keepOpen {
			p.generation.frontier.send(message.AddSeeds{ID: id, Batches: w.web.batches(added)})
		}
	}, func() {
		if w.note("page added", p.node); !slices.Contains(w.checker.promised, added) {
			w.checker.promised = append(w.checker.promised, added)
		}
	})
}

func (p *process) leave() {
	// A node that leaves just after a disk is lost may take the last copy with it.
	if lostAt := p.faults.diskLostAt; lostAt > 0 && p.now < lostAt+p.cfg.Cluster.Permit {
		return
	}
	leavers := []*node{p.node}
	if p.chance(6) {
		leavers = p.nodes
	}
	for _, n := range leavers {
		if q := n.process; q != nil {
			p.note("leave", n)
			q.interrupted = true
			q.passInterrupt()
			p.after(min(p.duration()+time.Second, p.faults.endAt-p.now), n.start)
		}
	}
}

func (p *process) joinNode() {
	if p.raft.group != nil && len(p.nodes) < 6 {
		n := p.addNode(p.chance(3))
		p.note("join", n)
		n.start()
	}
}

// reconfigure edits the file. Nodes read it when they start, and the group follows once all have.
func (p *process) reconfigure() {
	if p.raft.group != nil {
		p.cfg.Crawl.MaxDepth = 99
		pick(p.world, (*process).kill, (*process).blackOut)(p)
	}
}

// endFaults ends the faults. From here on the crawl must come to its end on every node.
func (w *world) endFaults() {
	w.logf("** the faults end")
	w.net.noise = 0
	w.undoExcludes(w.letCrawlEnd)
	w.awaitEnd()
}

func (w *world) letCrawlEnd() {
	w.operator.keepOpen = false
	for _, n := range w.nodes {
		if n.process != nil && n.process.generation != nil {
			n.process.generation.frontier.send(message.Recheck{})
		}
	}
}

func (w *world) awaitEnd() {
	w.after(500*ms, w.awaitEnd)
	if w.operator.pausing && w.paused() {
		w.command(&wire.Ask{Verb: wire.Ask_RESUME}, nil)
	}
	var waiting, finished []*node
	undisturbed := w.faults.endAt + 2*w.cfg.Cluster.Permit // late messages have arrived
	for _, n := range w.nodes {
		switch undisturbed = max(undisturbed, n.startedAt+w.cfg.Cluster.Permit); {
		case n.lost:
		case n.finished:
			finished = append(finished, n)
		default:
			waiting = append(waiting, n)
			n.start()
		}
	}
	switch {
	case len(waiting) == 0:
		w.done = true
	case w.now > w.faults.endAt+finishWithin+w.outageWait():
		w.fail("ends", "%s is still running %v after the last fault", waiting[0].id, finishWithin)
	case len(finished) == 0 || w.now < max(w.checker.endedAt, w.operator.rerunAt)+3*time.Second:
	case w.checker.endedAt > undisturbed || w.operator.reruns == 3:
		w.fail("ends", "%s has not heard that the crawl is finished", waiting[0].id)
	default:
		// A node that was away at the end has nobody left to tell it, so the cluster is run again.
		w.note("second run", waiting[0])
		w.operator.reruns, w.operator.rerunAt = w.operator.reruns+1, w.now
		for _, n := range finished {
			n.start()
		}
	}
}

func (w *world) paused() bool {
	if w.clustered() {
		return w.raft.group != nil && w.raft.group.Paused
	}
	folder, err := frontieractor.ReadFolder(w.nodes[0].store)
	w.must(err)
	return folder.Paused
}
