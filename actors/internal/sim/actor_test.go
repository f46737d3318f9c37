package sim

import (
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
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
	own     *crew // nil for the Heartbeat
	machine core.Machine
	stopped bool

	waiting int
	lastAt  time.Duration // when its newest message is due
	armed   time.Time
	busy    int // slots, of a Worker
}

func (p *process) spawn(name string, c *crew, m core.Machine) *actor {
	a := &actor{process: p, name: name, own: c, machine: m}
	a.send(core.Tick{})
	return a
}

func (a *actor) stop() {
	a.stopped = true
	a.web.hangUp(func(r *request) bool { return r.worker == a })
}

// send keeps the order of one mailbox, but lets actors overtake each other.
func (a *actor) send(m core.Message) {
	if a.stopped {
		return
	}
	wait := a.between(10*time.Microsecond, 300*time.Microsecond)
	// A Worker that is late to cancel its requests is as good as frozen, which is a fault of its own.
	if _, worker := a.machine.(*core.Worker); !worker && a.chance(100) {
		wait = a.between(0, 30*ms)
	}
	if a.waiting++; a.waiting > maxMailbox {
		a.fail("bounded", "%d messages wait for the %s of %s", a.waiting, a.name, a.id)
	}
	a.lastAt = max(a.lastAt, a.now+wait)
	a.schedule(a.lastAt, a.process, func() {
		a.waiting--
		a.step(m)
	})
}

func (a *actor) step(m core.Message) {
	if a.stopped {
		return
	}
	c := a.own
	if c == nil {
		c = a.crew
	}
	if _, tick := m.(core.Tick); a.trace != nil && !tick {
		a.logf("%s %s < %s", a.id, a.name, describe(m))
	}
	switch m := m.(type) {
	case *wire.Result:
		if a == c.keeper {
			a.web.reported(c, m)
		}
	case *wire.Delivery:
		c.delivered(m)
	case core.Permitted:
		a.permit = m.Permit
		a.ledger.checkRights()
	}
	effects := a.machine.Step(a.clock(), m)
	a.checkBounds(effects)
	for _, e := range effects {
		if r, ok := e.Message.(*wire.Receipt); ok {
			c.checkReceipt(e.To.Node, r)
		}
		if e.To.Part == core.ToSlots {
			a.perform(e.Message)
		} else {
			a.route(c, e)
		}
	}
	if at := a.machine.WakeAt(); !at.IsZero() && (a.armed.IsZero() || at.Before(a.armed)) {
		a.armed = at
		a.schedule(a.when(at), a.process, func() {
			if a.armed.Equal(at) {
				a.armed = time.Time{}
				a.send(core.Tick{})
			}
		})
	}
}

func (a *actor) checkBounds(effects []core.Effect) {
	switch m := a.machine.(type) {
	case *core.Master:
		m.Depths(func(worker string, depth int) {
			if window := settings.Window(a.file.Workers); depth > window {
				a.fail("bounded", "%s has %d leases from %s, and a window of %d", worker, depth, a.id, window)
			}
		})
	case *core.Keeper:
		lag := int64(0)
		for _, e := range effects {
			if r, ok := e.Message.(*wire.Report); ok && a.maxLag > 0 && r.Lag > a.maxLag {
				lag = r.Lag
				a.seen["fetching waits for a follower"]++
			} else if _, ok := e.Message.(core.Leases); ok && lag > 0 {
				a.fail("bounded", "%s goes on fetching with a lag of %d bytes", a.id, lag)
			}
		}
	}
}

// disk runs a crew's jobs in order. A job takes effect at the end of its time.
type disk struct {
	crew        *crew
	jobs        []core.DiskJob
	added, done int
	idle        func()
	epochs      [model.Partitions]uint64 // in which it last wrote as the owner
}

func (d *disk) add(job core.DiskJob) {
	d.jobs = append(d.jobs, job)
	if d.added++; len(d.jobs) > maxDiskQueue {
		d.crew.fail("bounded", "%d jobs wait for the disk of %s", len(d.jobs), d.crew.id)
	}
	if len(d.jobs) == 1 {
		d.begin(d.crew.between(0, 5*ms))
	}
}

func (d *disk) begin(takes time.Duration) {
	c := d.crew
	c.working = d
	c.later(max(takes, c.stalledTill-c.now), func() {
		c.working = nil
		if m := d.run(); m != nil {
			c.keeper.send(m)
		}
		if len(d.jobs) > 0 {
			d.begin(c.between(0, ms))
		} else if d.idle != nil {
			d.idle()
		}
	})
}

func (d *disk) run() core.Message {
	job := d.jobs[0]
	d.jobs = d.jobs[1:]
	m, err := job.Run(watched{d.crew.store, d})
	d.crew.must(err)
	d.done++
	return m
}

// then calls idle once no job is left.
func (d *disk) then(idle func()) {
	if d.idle = idle; len(d.jobs) == 0 {
		idle()
	}
}

// watched shows each commit to the ledger.
type watched struct {
	storage.Store
	disk *disk
}

func (s watched) Commit(c storage.Commit) error {
	s.disk.crew.ledger.committed(s.disk, c)
	return s.Store.Commit(c)
}
