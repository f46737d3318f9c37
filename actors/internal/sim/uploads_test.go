package sim

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// In these worlds the output goes to a bucket, and a lost disk takes the rest of it along. Most have
// the usual faults, a third only lose a node, and in a few the store is away when the crawl ends.
func TestSeedsWithUploads(t *testing.T) {
	seen := coverage{}
	for seed := *first; seed <= *first+*seeds/10; seed++ {
		w := newWorld(seed, traceOutput())
		w.bucket = &bucket{world: w, written: map[*page][]*writtenOutcome{}}
		w.lastingFault = []func(*world){nil, nil, (*world).loseOneNode}[seed%3]
		if seed%15 == 4 {
			w.lastingFault = (*world).awayAtTheEnd
		}
		if _, err := w.run(); err != nil {
			t.Errorf("seed %d: %v\nreplay: go test ./actors/internal/sim -run Uploads -args -first %[1]d -seeds 1 -trace", seed, err)
		}
		maps.Copy(seen, w.seen)
	}
	for _, what := range []string{"lost disk", "lost with some of its output uploaded", "fetched again for the bucket", "the store is away", "the last uploads fail"} {
		if seen[what] == 0 && *seeds >= defaultSeeds {
			t.Errorf("no world had this: %s", what)
		}
	}
}

// bucket is the store, and what the checker knows of it.
type bucket struct {
	*world
	awayUntil time.Duration
	written   map[*page][]*writtenOutcome // in the order of checker.outcomes, and then those that were fetched again
	// quiet says that no message is lost, so that the owners learn of each upload in good time.
	quiet bool
}

type writtenOutcome struct {
	commit     commitID
	writer     *node
	uploadedAt time.Duration // 0 until it is in the bucket
	abandoned  bool          // its writer was gone while the owners may not have known it to be uploaded
}

// outputFiles stands in for a node's output folder and its uploader. It outlives the processes.
type outputFiles struct {
	open       *outputFile
	sealed     []*outputFile // and not yet uploaded
	lastSerial storage.Serial
	lastSeal   uint64
}

type outputFile struct {
	first    storage.Serial
	outcomes []*writtenOutcome
}

func (f *outputFiles) seal() {
	if f.open != nil {
		f.open, f.sealed = nil, append(f.sealed, f.open)
	}
}

// write adds an outcome to its node's open file. If an earlier one may rightly be fetched again, the checker forgets that.
func (b *bucket) write(n *node, p *page, commit commitID, serial storage.Serial) {
	for _, earlier := range b.written[p] {
		if i := slices.Index(b.checker.outcomes[p], earlier.commit); i >= 0 && earlier.abandoned && !b.checker.undone(earlier.commit) {
			b.checker.outcomes[p] = slices.Delete(b.checker.outcomes[p], i, i+1)
			b.seen["fetched again for the bucket"]++
		}
	}
	outcome := &writtenOutcome{commit: commit, writer: n, abandoned: b.isGone(b.raft.group, n)}
	b.written[p] = append(b.written[p], outcome)
	if n.files.open == nil {
		n.files.open = &outputFile{first: serial}
	}
	n.files.open.outcomes = append(n.files.open.outcomes, outcome)
}

func (b *bucket) committed(gen *generation, c storage.Commit) {
	files := &gen.files
	if c.FirstSerial > 0 {
		files.lastSerial = c.FirstSerial + storage.Serial(len(c.Records)) - 1
	}
	if c.Seal > 0 {
		files.lastSeal = c.Seal
		files.seal()
	}
}

// upload runs for as long as the generation does.
func (gen *generation) upload() {
	if gen.generation != gen {
		return
	}
	files, away := &gen.files, gen.now < gen.bucket.awayUntil
	if gen.chance(5) {
		files.seal()
	}
	if len(files.sealed) > 0 && !away {
		for _, outcome := range files.sealed[0].outcomes {
			outcome.uploadedAt = gen.now
		}
		files.sealed = files.sealed[1:]
	}
	state := storage.Uploads{Through: files.lastSerial, Sealed: files.lastSeal}
	for _, f := range append(slices.Clip(files.sealed), files.open) {
		if f != nil {
			state.Through, state.Files = min(state.Through, f.first-1), state.Files+1
		}
	}
	if away && len(files.sealed) > 0 {
		state.Problem = "the store is away"
	}
	if state != gen.uploads {
		gen.uploads = state
		gen.frontier.send(message.UploadsChanged(state))
	}
	gen.later(gen.between(20*ms, 300*ms), gen.upload)
}

func (b *bucket) isGone(g *cluster.Group, n *node) bool {
	return g != nil && (g.Member(n.id) == nil || g.Member(n.id).Gone)
}

// groupCommitted notes which outcomes may be fetched again.
func (b *bucket) groupCommitted(g *cluster.Group) {
	for _, outcomes := range b.written {
		for _, o := range outcomes {
			o.abandoned = o.abandoned || b.isGone(g, o.writer) && !b.isKnownAt(o, b.faults.diskLostAt)
		}
	}
	if g.End != nil && g.End.UploadFailure != "" {
		b.seen["the last uploads fail"]++
	}
}

// checkComplete looks at a crawl that says that it is finished. A POST is never sent again, so it may be missing.
func (b *bucket) checkComplete() {
	for p, outcomes := range b.written {
		uploaded := slices.ContainsFunc(outcomes, func(o *writtenOutcome) bool { return o.uploadedAt > 0 })
		excused := (p.post || b.cfg.Crawl.MaxPages > 0) && !slices.ContainsFunc(outcomes, func(o *writtenOutcome) bool { return !o.abandoned })
		if !uploaded && !excused {
			b.fail("nothing lost", "the crawl is finished, and the bucket lacks %s, which %s wrote", p.url, outcomes[0].writer.id)
		}
	}
}

func (p *process) loseStore() {
	p.note("the store is away", p.node)
	p.bucket.awayUntil = p.now + p.duration()
}

// loseOneNode has no other fault, so only the pages that the node had not uploaded may be fetched again. It waits
// until the node has pages of both kinds in one partition. Nobody forgets the node or replaces it.
func (w *world) loseOneNode() {
	w.bucket.quiet, w.cfg.Politeness.Delay, w.faults.endAt = true, 400*ms, 8*time.Second
	var look func()
	look = func() {
		if i := slices.IndexFunc(w.nodes, w.bucket.isPartlyUploaded); i >= 0 {
			w.note("lost with some of its output uploaded", w.nodes[i])
			w.nodes[i].process.crash()
			w.nodes[i].lost, w.faults.diskLostAt = true, w.now
		} else if w.faultsActive() {
			w.after(50*ms, look)
		}
	}
	look()
	w.after(w.faults.endAt, w.endFaults)
}

func (b *bucket) isPartlyUploaded(n *node) bool {
	var uploaded, pending [model.Partitions]bool
	both := false
	for _, outcomes := range b.written {
		if o, p := outcomes[0], outcomes[0].commit.partition; o.writer == n {
			uploaded[p], pending[p] = uploaded[p] || b.isKnownAt(o, b.now), pending[p] || o.uploadedAt == 0
			both = both || uploaded[p] && pending[p]
		}
	}
	return both && n.process != nil
}

// isKnownAt reports whether the other nodes must have heard of an outcome's upload by then.
func (b *bucket) isKnownAt(o *writtenOutcome, at time.Duration) bool {
	return b.quiet && o.uploadedAt > 0 && o.uploadedAt < at-b.cfg.Cluster.Heartbeat
}

// awayAtTheEnd keeps the store away for longer than a run waits for it.
func (w *world) awayAtTheEnd() {
	w.bucket.awayUntil, w.faults.endAt = 45*time.Second, time.Second
	w.after(w.faults.endAt, w.endFaults)
}
