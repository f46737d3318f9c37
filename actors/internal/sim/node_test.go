package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/frontieractor"
	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/master"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/worker"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// node is a machine with its clock and disk.
type node struct {
	*world
	id             string
	workerOnly     bool
	rate           float64 // of its clock
	store          *memstore.Store
	files          outputFiles // only with uploads
	committedState []byte      // the last state that its raft has applied
	lastNumber     uint64
	stalledTill    time.Duration // its disk finishes nothing before
	offlineUntil   time.Duration // it reaches no site before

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

func (n *node) newIncarnation() uint64 {
	n.lastNumber = max(n.lastNumber+1, uint64(n.clock().UnixNano()))
	return n.lastNumber
}

// process is one run of the program. It does what the supervisor tree does.
type process struct {
	*node
	file       settings.Config
	running    settings.Config // the file's, or the group's
	options    heartbeat.Options
	seeds      []*wire.LinkBatch
	heartbeat  *actor
	generation *generation // nil between two
	masters    message.Masters
	permit     cluster.Permit
	working    *disk // the one that has a job in hand

	term   uint64 // in which it believes that it leads
	leader string // as far as it knows

	dead, frozen bool
	backlog      []func()
	interrupted  bool
	ended        *message.Ended
	undrained    int
}

// generation is a Master, a Frontier and Workers, which start and end together.
type generation struct {
	*process
	master, frontier *actor
	workers          []*actor
	browser          *browser // with its Renderer; nil without one
	disk             disk
	uploads          storage.Uploads // as last told to the Frontier
	pending          map[pendingReceipt][]byte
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
		p.seeds = n.web.seeds()
		if n.operator.remoteOnly {
			p.file.Workers.Count = 0
		}
	}
	p.running = p.file
	folder := p.startGeneration(false)
	p.options = heartbeat.Options{
		Node: n.id, Incarnation: n.newIncarnation(), Start: n.clock(), Config: p.file, Crawl: folder.Crawl, Peers: p.peers, LastConfirmed: p.lastConfirmed,
		Revisit: n.operator.revisit,
	}
	p.startHeartbeat()
}

func (p *process) startHeartbeat() {
	p.heartbeat = p.spawn("heartbeat", nil, heartbeat.New(p.clock(), p.options))
	if p.clustered() {
		p.announce()
	}
	p.passInterrupt()
}

func (p *process) startGeneration(restarted bool) frontieractor.Folder {
	folder, err := frontieractor.ReadFolder(p.store)
	p.must(err)
	machine, err := frontieractor.New(p.clock(), frontieractor.Options{
		Node: p.id, Incarnation: p.newIncarnation(), Folder: folder, Seeds: p.seeds, Restarted: restarted, MaxLag: p.maxLag,
		Frontier: frontier.Options{Config: p.running, Node: p.id, ResidentHosts: p.residentHosts, Random: rand.NewChaCha8([32]byte{byte(p.rng.Uint32())})}, KeepOpen: func() bool { return p.operator.keepOpen },
	})
	p.must(err)
	gen := &generation{process: p, pending: map[pendingReceipt][]byte{}, workers: make([]*actor, p.file.Workers.Count)}
	gen.disk.generation, p.generation = gen, gen
	gen.master = p.spawn("master", gen, master.New(p.id, p.newIncarnation()))
	gen.startRenderer()
	gen.frontier = p.spawn("frontier", gen, machine)
	for i := range gen.workers {
		gen.startWorker(i)
	}
	if p.bucket != nil && !p.workerOnly {
		p.files.lastSerial, p.files.lastSeal = folder.Serial, 0
		gen.upload()
	}
	return folder
}

func (gen *generation) startWorker(i int) {
	masters := message.Masters{gen.id}
	if gen.workerOnly {
		masters = gen.masters
	}
	gen.workers[i] = gen.spawn(fmt.Sprint("worker-", i), gen, worker.New(gen.clock(), worker.Options{
		Node: gen.id, Name: fmt.Sprint(gen.id, "/", i), Number: uint32(i), Incarnation: gen.newIncarnation(), Masters: masters,
		Slots: gen.file.Workers.Slots, Window: settings.Window(gen.file.Workers), Interval: gen.file.Cluster.Heartbeat,
	}))
}

// stopWorker ends a Worker's requests, and then says so to its Masters.
func (gen *generation) stopWorker(i int) {
	a := gen.workers[i]
	if a.stopped {
		return
	}
	a.stop()
	for _, e := range a.machine.(*worker.Worker).Goodbyes() {
		gen.route(gen, e)
	}
}

// replaceGeneration starts a new generation once the disk is done with the old one's jobs.
func (p *process) replaceGeneration(wait time.Duration) {
	gen := p.generation
	p.generation = nil
	gen.master.stop()
	gen.frontier.stop()
	if gen.browser != nil {
		gen.browser.stop()
	}
	for i := range gen.workers {
		gen.stopWorker(i)
	}
	gen.disk.then(func() {
		p.later(wait, func() {
			p.startGeneration(true)
			p.passInterrupt()
		})
	})
}

func (p *process) later(d time.Duration, do func()) { p.schedule(p.now+d, p, do) }

func (p *process) passInterrupt() {
	if p.interrupted && p.clustered() {
		p.heartbeat.send(message.Leave{})
	} else if p.interrupted && p.generation != nil {
		p.generation.frontier.send(message.Stop{})
	}
}

// supervise takes the messages for the node.
func (p *process) supervise(m message.Message) {
	switch m := m.(type) {
	case message.Seeded:
		p.seeds = nil
	case message.MastersChanged:
		p.masters = message.Masters(m)
		p.tellWorkers(p.masters)
	case message.Drained:
		p.undrained--
	case message.Ended:
		p.end(m)
	}
	if p.ended != nil && p.undrained <= 0 {
		p.exit()
	}
}

func (p *process) end(m message.Ended) {
	switch {
	case p.ended != nil || p.generation == nil:
	case m.OtherCrawl:
		p.fail("ends", "%s takes its own folder for another crawl's", p.id)
	case m.Settings != nil && !p.interrupted:
		var err error
		p.running, err = m.Settings.Apply(p.file)
		p.must(err)
		p.note("takes the group's settings", p.node)
		p.replaceGeneration(0)
	default:
		p.ended = &m
		if p.workerOnly && !m.Finished {
			p.undrained = len(p.generation.workers)
			p.tellWorkers(message.Drain{})
		}
	}
}

func (p *process) tellWorkers(m message.Message) {
	if p.generation != nil {
		for _, a := range p.generation.workers {
			a.send(m)
		}
	}
}

func (p *process) exit() {
	p.note("exit", p.node)
	p.finished = p.ended.Finished
	if p.finished && !p.clustered() {
		p.checker.complete(p.ended.Ending)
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

// route delivers an effect. Messages stay within the sender's generation, gen.
func (p *process) route(gen *generation, e message.Effect) {
	switch to := message.ReceiverOf(e.Message); {
	case e.Node != "" && e.Node != p.id:
		p.transmit(e.Node, e.Message)
	case to == message.ToHeartbeat:
		p.heartbeat.send(e.Message)
	case to == message.ToSupervisor:
		p.later(0, func() { p.supervise(e.Message) })
	case to == message.ToControl:
		p.answered(e.Message.(message.Answer).Answer)
	case to == message.ToRaft:
		p.toRaft(e.Message)
	case gen == nil:
	case to == message.ToMaster:
		gen.master.send(e.Message)
	case to == message.ToFrontier:
		gen.frontier.send(e.Message)
	case to == message.ToRenderer:
		if gen.browser != nil {
			gen.browser.send(e.Message)
		}
	case to == message.ToDisk:
		gen.disk.add(e.Message.(message.DiskJob))
	default:
		if order := e.Message.(message.Order); int(order.Worker) < len(gen.workers) {
			gen.workers[order.Worker].send(order)
		}
	}
}
