package sim

import (
	"fmt"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// node is a machine with its clock and disk.
type node struct {
	*world
	id          string
	workerOnly  bool
	rate        float64 // of its clock
	store       *memstore.Store
	agreed      []byte // the last state that its raft has applied
	lastNumber  uint64
	stalledTill time.Duration // its disk finishes nothing before

	process   *process // nil while it is down
	startedAt time.Duration
	lost      bool // with its disk, for good
	finished  bool // its last process exited at the end of the crawl
}

func (w *world) addNode(workerOnly bool) *node {
	n := &node{world: w, id: fmt.Sprintf("n%d", len(w.nodes)+1), workerOnly: workerOnly, store: memstore.New()}
	n.rate = pick(w, 0.99, 1, 1.01, 0.99+w.rng.Float64()/50)
	w.nodes = append(w.nodes, n)
	return n
}

func (w *world) node(id string) *node {
	for _, n := range w.nodes {
		if n.id == id {
			return n
		}
	}
	return nil
}

const firstSecond = 1_800_000_000

func (n *node) clock() time.Time { return time.Unix(firstSecond, int64(float64(n.now)*n.rate)) }

// when is the true time at which the node's clock has reached t.
func (n *node) when(t time.Time) time.Duration {
	return time.Duration(float64(t.Sub(time.Unix(firstSecond, 0)))/n.rate) + 2
}

func (n *node) fresh() uint64 {
	n.lastNumber = max(n.lastNumber+1, uint64(n.clock().UnixNano()))
	return n.lastNumber
}

// process is one run of the program. It does what the supervisor tree does.
type process struct {
	*node
	file    settings.Config
	running settings.Config // the file's, or the group's
	options core.PulseOptions
	seeds   []*wire.LinkBatch
	pulse   *actor
	crew    *crew // nil between two
	masters core.Masters
	permit  cluster.Permit
	working *disk // the one that has a job in hand

	reign  uint64 // in which it believes that it leads
	leader string // as far as it knows

	dead, frozen bool
	backlog      []func()
	interrupted  bool
	ended        *core.Ended
	undrained    int
}

// crew is a Master, a Frontier and Workers, which start and end together.
type crew struct {
	*process
	master, keeper *actor
	workers        []*actor
	disk           disk
	owed           map[debt][]byte
}

func (n *node) start() {
	if n.process != nil || n.lost {
		return
	}
	n.note("start", n)
	p := &process{node: n, file: n.cfg}
	n.process, n.startedAt, n.finished = p, n.now, false
	p.file.Cluster.Name, p.file.Cluster.WorkerOnly = n.id, n.workerOnly
	if !n.workerOnly {
		if p.seeds = n.web.seeds(); n.staff.remoteOnly {
			p.file.Workers.Count = 0
		}
	}
	p.running = p.file
	folder := p.muster(false)
	p.options = core.PulseOptions{
		Node: n.id, Incarnation: n.fresh(), Start: n.clock(), Config: p.file, Crawl: folder.Crawl, Peers: p.peers,
	}
	p.startPulse()
}

func (p *process) startPulse() {
	p.pulse = p.spawn("heartbeat", nil, core.NewPulse(p.clock(), p.options))
	if p.clustered() {
		p.announce()
	}
	p.passInterrupt()
}

func (p *process) muster(restarted bool) core.Folder {
	folder, err := core.ReadFolder(p.store)
	p.must(err)
	keeper, err := core.NewKeeper(p.clock(), core.KeeperOptions{
		Node: p.id, Incarnation: p.fresh(), Folder: folder, Seeds: p.seeds, Restarted: restarted, MaxLag: p.maxLag,
		Frontier: frontier.Options{Config: p.running, Node: p.id}, Held: func() bool { return p.staff.held },
	})
	p.must(err)
	c := &crew{process: p, owed: map[debt][]byte{}, workers: make([]*actor, p.file.Workers.Count)}
	c.disk.crew, p.crew = c, c
	c.master = p.spawn("master", c, core.NewMaster(p.id, p.fresh()))
	c.keeper = p.spawn("frontier", c, keeper)
	for i := range c.workers {
		c.startWorker(i)
	}
	return folder
}

func (c *crew) startWorker(i int) {
	masters := core.Masters{c.id}
	if c.workerOnly {
		masters = c.masters
	}
	c.workers[i] = c.spawn(fmt.Sprint("worker-", i), c, core.NewWorker(c.clock(), core.WorkerOptions{
		Node: c.id, Name: fmt.Sprint(c.id, "/", i), Number: uint32(i), Incarnation: c.fresh(), Masters: masters,
		Slots: c.file.Workers.Slots, Window: settings.Window(c.file.Workers), Interval: c.file.Cluster.Heartbeat,
	}))
}

// stopWorker ends a Worker's requests, and then says so to its Masters.
func (c *crew) stopWorker(i int) {
	a := c.workers[i]
	if a.stopped {
		return
	}
	a.stop()
	for _, e := range a.machine.(*core.Worker).Farewells() {
		c.route(c, e)
	}
}

// replaceCrew starts a new crew once the disk is done with the old one's jobs.
func (p *process) replaceCrew(wait time.Duration) {
	c := p.crew
	p.crew = nil
	c.master.stop()
	c.keeper.stop()
	for i := range c.workers {
		c.stopWorker(i)
	}
	c.disk.then(func() {
		p.later(wait, func() {
			p.muster(true)
			p.passInterrupt()
		})
	})
}

func (p *process) later(d time.Duration, do func()) { p.schedule(p.now+d, p, do) }

func (p *process) passInterrupt() {
	if p.interrupted && p.clustered() {
		p.pulse.send(core.Leave{})
	} else if p.interrupted && p.crew != nil {
		p.crew.keeper.send(core.Stop{})
	}
}

// supervise takes the messages for the node.
func (p *process) supervise(m core.Message) {
	switch m := m.(type) {
	case core.Seeded:
		p.seeds = nil
	case core.Masters:
		p.masters = m
		p.tellWorkers(m)
	case core.Drained:
		p.undrained--
	case core.Ended:
		p.end(m)
	}
	if p.ended != nil && p.undrained <= 0 {
		p.exit()
	}
}

func (p *process) end(m core.Ended) {
	switch {
	case p.ended != nil || p.crew == nil:
	case m.Strange:
		p.fail("ends", "%s takes its own folder for another crawl's", p.id)
	case m.Settings != nil && !p.interrupted:
		var err error
		p.running, err = m.Settings.Apply(p.file)
		p.must(err)
		p.note("takes the group's settings", p.node)
		p.replaceCrew(0)
	default:
		if p.ended = &m; p.workerOnly && !m.Finished {
			p.undrained = len(p.crew.workers)
			p.tellWorkers(core.Drain{})
		}
	}
}

func (p *process) tellWorkers(m core.Message) {
	if p.crew != nil {
		for _, a := range p.crew.workers {
			a.send(m)
		}
	}
}

func (p *process) exit() {
	p.note("exit", p.node)
	if p.finished = p.ended.Finished; p.finished && !p.clustered() {
		p.ledger.complete()
	}
	if p.interrupted && p.raft.leader == p {
		p.raft.depose()
	}
	p.crash()
}

// crash ends the process at once. The job that its disk has in hand may yet land.
func (p *process) crash() {
	p.dead, p.process = true, nil
	p.web.hangUp(func(r *request) bool { return r.worker.process == p })
	if d := p.working; d != nil && p.chance(2) {
		d.run()
	}
}

// route delivers an effect. Those for a crew go to the sender's own.
func (p *process) route(c *crew, e core.Effect) {
	switch to := e.To; {
	case to.Node != "" && to.Node != p.id:
		p.transmit(to.Node, e.Message)
	case to.Part == core.ToHeartbeat:
		p.pulse.send(e.Message)
	case to.Part == core.ToNode:
		p.later(0, func() { p.supervise(e.Message) })
	case to.Part == core.ToCaller:
		p.answered(e.Message.(*wire.Answer))
	case to.Part == core.ToRaft:
		p.consult(e.Message)
	case c == nil:
	case to.Part == core.ToMaster:
		c.master.send(e.Message)
	case to.Part == core.ToFrontier:
		c.keeper.send(e.Message)
	case to.Part == core.ToDisk:
		c.disk.add(e.Message.(core.DiskJob))
	case int(to.Worker) < len(c.workers):
		c.workers[to.Worker].send(e.Message)
	}
}
