package sim

import (
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
)

const (
	ms = time.Millisecond
	// finishWithin covers a cold start's wait for a node that never returns, and the crawl after it.
	finishWithin = 150 * time.Second
	// maxEvents is far above any run's, and stops machines that keep each other busy in no time.
	maxEvents = 1_000_000
)

// world is one run. Its time is the true time since the start, which no node knows.
type world struct {
	rng    *rand.Rand
	now    time.Duration
	events eventQueue
	count  uint64
	trace  io.Writer // may be nil
	seen   coverage
	done   bool
	// lastingFault, if set, replaces the usual faults of this world.
	lastingFault func(*world)
	// restored is the node whose folder has been replaced with a backup, if any.
	restored *node

	bucket    *bucket // nil without uploads
	rendering bool    // most pages need a browser
	offline   bool    // no node ever reaches a site

	login         bool // the first site has one
	wrongPassword bool // for that login

	// residentHosts is so low in most worlds that hosts become dormant and return all the time.
	residentHosts int

	cfg      settings.Config // what every node's file starts from
	maxLag   int64
	nodes    []*node
	web      *web
	net      network
	raft     raft
	checker  checker
	faults   faults
	operator operator
}

// coverage counts what happened, so that a test can tell when worlds have become too tame.
type coverage map[string]int

// violation is a broken promise.
type violation struct{ promise, text string }

func (v violation) Error() string { return v.promise + ": " + v.text }

func (w *world) fail(promise, format string, args ...any) {
	panic(violation{promise, fmt.Sprintf("at %v, ", w.now) + fmt.Sprintf(format, args...)})
}

func (w *world) must(err error) {
	if err != nil {
		w.fail("no errors", "%v", err)
	}
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.6f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) note(what string, n *node) {
	w.seen[what]++
	w.logf("** %s %s", what, n.id)
}

// simulate runs one seed to its end.
func simulate(seed uint64, trace io.Writer) (coverage, error) { return newWorld(seed, trace).run() }

func newWorld(seed uint64, trace io.Writer) *world {
	return &world{rng: rand.New(rand.NewPCG(seed, 0)), trace: trace, seen: coverage{}}
}

func (w *world) run() (seen coverage, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case violation:
			err = r
		default:
			err = fmt.Errorf("panic: at %v, %v\n%s", w.now, r, debug.Stack())
		}
	}()
	w.create()
	for !w.done {
		e := heap.Pop(&w.events).(*event)
		w.now = e.at
		if w.count > maxEvents {
			w.fail("bounded", "the nodes have not come to rest in %d events", maxEvents)
		}
		switch p := e.process; {
		case p != nil && p.dead:
		case p != nil && p.frozen:
			p.backlog = append(p.backlog, e.do)
		default:
			e.do()
		}
	}
	return w.seen, nil
}

// create draws the settings, the web and the nodes.
func (w *world) create() {
	w.cfg = settings.Default()
	cfg := &w.cfg
	cfg.Crawl.Scope, cfg.Crawl.Sitemaps = settings.ScopeAny, false
	cfg.Politeness.Delay, cfg.Politeness.LatencyFactor = pick(w, 0, 100*ms, 250*ms, 400*ms), pick(w, 0, 0, 0.5)
	cfg.Fetch.RetryWait = 50 * ms
	cfg.Workers = settings.Workers{Count: pick(w, 1, 1, 2), Slots: pick(w, 1, 2, 4)}
	cfg.Cluster.Heartbeat = pick(w, 250*ms, 350*ms, 500*ms)
	cfg.Cluster.Permit = pick(w, 3*cfg.Cluster.Heartbeat, 4*cfg.Cluster.Heartbeat)
	cfg.Cluster.Size, cfg.Cluster.Backups = pick(w, 3, 3, 3, 3, 4, 5), pick(w, 0, 0, 0, 1, 2)
	if w.chance(8) {
		cfg.Crawl.MaxPages = 3 + w.rng.Int64N(15)
	}
	if w.bucket != nil {
		cfg.Output.Upload = "s3://simulated"
	}
	w.maxLag = pick[int64](w, 0, 0, 3000)
	cfg.Limits.SeenMemory = pick(w, cfg.Limits.SeenMemory, 0, 0, 100) // five URLs at most, so that the seen set spills all the time
	w.residentHosts = pick(w, 0, 1, 1, 2)
	w.web = newWeb(w)
	if w.rendering {
		w.web.addScripts()
	}
	if w.login {
		w.web.addClub()
	}
	w.checker = newChecker(w)
	w.operator.keepOpen = w.chance(3)
	w.logf("delay %v, workers %+v, max_pages %d, cluster %+v", cfg.Politeness.Delay, cfg.Workers, cfg.Crawl.MaxPages, cfg.Cluster)

	if w.lastingFault != nil {
		w.form()
		w.lastingFault(w)
		return
	}
	began := time.Duration(0)
	switch w.rng.IntN(10) {
	case 0:
		w.addNode(false).start()
		w.seen["one node"]++
	case 1:
		w.addNode(false).start()
		began = w.between(0, 2*time.Second)
		w.after(began, w.grow)
	default:
		w.form()
	}
	w.scheduleFaults(began)
}

// grow goes on as a cluster with the crawl of one node.
func (w *world) grow() {
	first := w.nodes[0]
	if first.process != nil {
		first.process.crash()
	}
	w.note("one node becomes a cluster", first)
	w.form()
}

func (w *world) form() {
	w.cfg.Cluster.Listen = "simulated"
	for len(w.nodes) < w.cfg.Cluster.Size {
		w.addNode(false)
	}
	w.raft.bootstrap(w)
	if w.chance(4) || w.rendering && w.chance(2) {
		w.addNode(true)
		w.operator.remoteOnly = w.chance(2)
	}
	for _, n := range w.nodes {
		n.finished = false
		w.after(w.between(0, 200*ms), n.start)
	}
}

func (w *world) clustered() bool { return w.cfg.Cluster.Listen != "" }

func (w *world) chance(oneIn int) bool { return w.rng.IntN(oneIn) == 0 }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.rng.Int64N(int64(most-least)+1))
}

func pick[T any](w *world, from ...T) T { return from[w.rng.IntN(len(from))] }

type event struct {
	at      time.Duration
	number  uint64
	process *process // if set, the event dies with it and waits while it is frozen
	do      func()
}

func (w *world) after(d time.Duration, do func()) { w.schedule(w.now+d, nil, do) }

func (w *world) schedule(at time.Duration, p *process, do func()) {
	w.count++
	heap.Push(&w.events, &event{max(at, w.now), w.count, p, do})
}

type eventQueue []*event

func (a eventQueue) Len() int      { return len(a) }
func (a eventQueue) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *eventQueue) Push(x any)   { *a = append(*a, x.(*event)) }

func (a eventQueue) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].number < a[j].number
}

func (a *eventQueue) Pop() any {
	last := len(*a) - 1
	e := (*a)[last]
	*a = (*a)[:last]
	return e
}
