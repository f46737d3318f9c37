package candidates

import (
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Commits wait behind a read, and results behind what is done with it. These keep each to some milliseconds.
const (
	gatherBytes = 2 << 20
	lookUpBytes = 4 << 20
	admitBytes  = 512 << 10
	admitAtOnce = 16_000
)

// stage is how far a batch has come.
type stage uint8

const (
	gathering stage = iota // the candidates are read for their fingerprints
	lookingUp              // the runs are read for those
	lookedUp
	confirmed // the candidates are read again, and admitted
)

// batch checks and admits the oldest candidates of one list. It is its own [reads.Read],
// asked for again and again. Until it is confirmed, it changes nothing but itself.
type batch struct {
	checker *Checker
	list    *List
	size    int64 // the most candidates that it may take

	reading   bool
	admitting bool

	// While reading is set, these belong to Do.
	stage   stage
	preview *queue.Preview
	ask     func(*queue.Entry, *sieve.Check)
	check   *sieve.Check
	left    int64 // candidates that are gathered and not yet admitted
	span    queue.Span
	missing bool // span is to be read
	chunks  [][]byte
}

func (c *Checker) beginBatch(l *List) {
	l.batch = &batch{
		checker: c, list: l, size: min(l.Len(), c.maxBatch),
		preview: l.lane.Lane().Preview(), ask: c.opts.Asker(l.state), check: l.set.BeginCheck(),
	}
	l.dueAt = 0
	c.forgetJoined(l)
	l.batch.advance()
}

// advance asks for the next read. It asks even if there is nothing to read, since
// the batch takes its next step only when a read comes back.
func (b *batch) advance() {
	if b.reading || b.stage == confirmed && b.checker.opts.Commit.Full() {
		return
	}
	if b.stage == confirmed {
		lane := b.list.lane.Lane()
		b.span, _ = lane.Missing()
		b.missing = !lane.Loaded()
	}
	b.reading = true
	b.checker.opts.Reads.Add(b)
}

func (b *batch) Do(store storage.Reader) (err error) {
	id, prefix := b.list.state.ID, []byte{partition.KeyCandidates}
	if b.stage == gathering {
		if b.left == 0 {
			b.check.Expect(int(b.size))
		}
		more, err := b.preview.Next(store, id, prefix, gatherBytes, b.gather)
		if more || err != nil {
			return err
		}
		b.stage, b.preview = lookingUp, nil
	}
	if b.stage == lookingUp {
		done, err := b.check.Do(store, id, lookUpBytes)
		if done {
			b.stage = lookedUp
		}
		return err
	}
	if b.missing {
		b.chunks, err = b.span.Read(store, id, prefix, admitBytes)
	}
	return err
}

func (b *batch) gather(e *queue.Entry) (more bool) {
	b.ask(e, b.check)
	b.left++
	return b.left < b.size && int64(b.check.Asked()) < b.checker.maxBatch
}

func (b *batch) Apply() {
	l, chunks := b.list, b.chunks
	b.reading, b.chunks = false, nil
	b.checker.noteEvent()
	if l.state.Released || l.state.Gate.Frozen || b.stage < lookedUp {
		return
	}
	if b.stage == lookedUp {
		l.set.Confirm()
		b.stage = confirmed
	}
	lane := l.lane.Lane()
	if chunks != nil {
		lane.Fill(b.span, chunks)
	}
	b.admit(lane)
	if b.left == 0 {
		b.end(lane)
	}
}

func (b *batch) admit(lane *queue.Lane) {
	c, l := b.checker, b.list
	var e queue.Entry
	b.admitting = true
	for n := 0; n < admitAtOnce && b.left > 0 && lane.Loaded(); n++ {
		e = l.pop(lane)
		b.left--
		c.count--
		c.opts.Admit(l.state, &e)
	}
	b.admitting = false
	if l.changed {
		c.opts.Commit.TouchPartition(l.state)
	}
}

func (b *batch) end(lane *queue.Lane) {
	l := b.list
	l.set.EndCheck()
	l.batch = nil
	lane.Evict()
	if l.Len() > 0 && (l.dueAt == 0 || l.Has(Urgent) || l.Has(Task)) {
		l.dueAt = b.checker.opts.Clock.Now() // the batch had no room for them, or they cannot wait
	}
}
