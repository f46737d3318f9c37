package sim

import (
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/frontieractor"
	"github.com/troupe-crawler/troupe/actors/internal/master"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/worker"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// A few nodes with a few leases each have no reason to queue more than this anywhere.
const (
	maxMailbox   = 200
	maxDiskQueue = 200
)

// actor is a machine with its mailbox and its one timer.
type actor struct {
	*process
	name    string
	own     *generation // nil for the Heartbeat
	machine message.Machine
	stopped bool

	waiting int
	lastAt  time.Duration // when its newest message is due
	timerAt time.Time
	busy    int // slots, of a Worker

	proposal *cluster.Group // that a Heartbeat has made, and has no answer to
}

func (p *process) spawn(name string, gen *generation, m message.Machine) *actor {
	a := &actor{process: p, name: name, own: gen, machine: m}
	a.send(message.Tick{})
	return a
}

func (a *actor) stop() {
	a.stopped = true
	a.web.hangUp(func(r *request) bool { return r.worker == a })
}

// send keeps the order of one mailbox, but lets actors overtake each other.
func (a *actor) send(m message.Message) {
	if a.stopped {
		return
	}
	wait := a.between(10*time.Microsecond, 300*time.Microsecond)
	// A Worker that is late to cancel its requests is as good as frozen, which is a fault of its own.
	if _, isWorker := a.machine.(*worker.Worker); !isWorker && a.chance(100) {
		wait = a.between(0, 30*ms)
	}
	a.waiting++
	if a.waiting > maxMailbox {
		a.fail("bounded", "%d messages wait for the %s of %s", a.waiting, a.name, a.id)
	}
	a.lastAt = max(a.lastAt, a.now+wait)
	a.schedule(a.lastAt, a.process, func() {
		a.waiting--
		a.step(m)
	})
}

func (a *actor) step(m message.Message) {
	if a.stopped {
		return
	}
	gen := a.own
	if gen == nil {
		gen = a.generation
	}
	if _, tick := m.(message.Tick); a.trace != nil && !tick {
		a.logf("%s %s < %s", a.id, a.name, describe(m))
	}
	switch m := m.(type) {
	case message.LeaseEnded:
		a.web.reported(gen, m.Result)
	case message.Delivery:
		gen.delivered(m.Delivery)
	case message.Proposed, message.Leadership:
		a.proposal = nil
	case message.Permitted:
		a.permit = m.Permit
		a.checker.checkPermits()
	}
	effects := a.machine.Step(a.clock(), m)
	a.checkBounds(effects)
	for _, e := range effects {
		a.checkEffect(gen, e)
		a.checkRenderingEffect(e)
		switch message.ReceiverOf(e.Message) {
		case message.ToSlots:
			a.toSlots(e.Message)
		case message.ToTabs:
			gen.browser.receive(e.Message)
		default:
			a.route(gen, e)
		}
	}
	if at := a.machine.WakeAt(); !at.IsZero() && (a.timerAt.IsZero() || at.Before(a.timerAt)) {
		a.timerAt = at
		a.schedule(a.when(at), a.process, func() {
			if a.timerAt.Equal(at) {
				a.timerAt = time.Time{}
				a.send(message.Tick{})
			}
		})
	}
}

func (a *actor) checkBounds(effects []message.Effect) {
	switch m := a.machine.(type) {
	case *master.Master:
		m.Depths(func(name string, depth int) {
			if window := settings.Window(a.file.Workers); depth > window {
				a.fail("bounded", "%s has %d leases from %s, and a window of %d", name, depth, a.id, window)
			}
		})
	case *frontieractor.Actor:
		lag := int64(0)
		for _, e := range effects {
			if r, ok := e.Message.(message.Report); ok && a.maxLag > 0 && r.Lag > a.maxLag {
				lag = r.Lag
				a.seen["fetching waits for a follower"]++
			} else if _, ok := e.Message.(message.Leases); ok && lag > 0 {
				a.fail("bounded", "%s goes on fetching with a lag of %d bytes", a.id, lag)
			}
		}
	}
}

// disk runs a generation's jobs in order. A job takes effect at the end of its time.
type disk struct {
	generation  *generation
	jobs        []message.DiskJob
	added, done int
	idle        func()
	epochs      [model.Partitions]uint64 // in which it last wrote as the owner
}

func (d *disk) add(job message.DiskJob) {
	d.jobs = append(d.jobs, job)
	d.added++
	if len(d.jobs) > maxDiskQueue {
		d.generation.fail("bounded", "%d jobs wait for the disk of %s", len(d.jobs), d.generation.id)
	}
	if len(d.jobs) == 1 {
		d.begin(d.generation.between(0, 5*ms))
	}
}

func (d *disk) begin(takes time.Duration) {
	gen := d.generation
	gen.working = d
	gen.later(max(takes, gen.stalledTill-gen.now), func() {
		gen.working = nil
		if m := d.run(); m != nil {
			gen.frontier.send(m)
		}
		if len(d.jobs) > 0 {
			d.begin(gen.between(0, ms))
		} else if d.idle != nil {
			d.idle()
		}
	})
}

func (d *disk) run() message.Message {
	job := d.jobs[0]
	d.jobs = d.jobs[1:]
	m, err := job.Run(watched{d.generation.store, d})
	d.generation.must(err)
	d.done++
	return m
}

// then calls idle once no job is left.
func (d *disk) then(idle func()) {
	d.idle = idle
	if len(d.jobs) == 0 {
		idle()
	}
}

// watched shows each commit to the checker.
type watched struct {
	storage.Store
	disk *disk
}

func (s watched) Commit(c storage.Commit) error {
	s.disk.generation.checker.committed(s.disk, c)
	return s.Store.Commit(c)
}

func (s watched) Scan(p model.Partition, prefix, from []byte, visit func(key, value []byte) bool) error {
	if string(prefix) == "h" && from != nil { // a load reads the hosts' records from the start
		s.disk.generation.seen["sweep of dormant hosts"]++
	}
	if string(prefix) == "n" {
		s.disk.generation.seen["read of a spilled seen set"]++
	}
	return s.Store.Scan(p, prefix, from, visit)
}
