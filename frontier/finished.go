package frontier

import (
	"encoding/binary"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/ledger"
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// packsAtOnce bounds what packing adds to one commit.
const packsAtOnce = 4

// finished is the small record that each URL leaves, for why, retry and recrawl.
//
// Invariant: a URL is in the ledger at most once, with its first outcome. Any later
// record has a key of its own, which overrules the ledger and is overwritten in place;
// an empty one says that the URL is queued again. Tasks have only such keys, since
// programs poll for them.
type finished struct {
	entry     queue.Entry
	status    int
	at        int64
	node      string
	errorKind model.ErrorKind
	error     string
	scheduled bool   // a revisit is queued
	outcome   []byte // a task's, as JSON
}

// withheld reports that the request was left out by choice: it is no failure, and no page of a budget.
func (d *finished) withheld() bool {
	return d.errorKind == model.ErrRobots || d.errorKind == model.ErrSkipped
}

func (d *finished) failed() bool { return d.status >= 400 || d.errorKind != "" && !d.withheld() }

// tally adds d to the totals n times.
func (d *finished) tally(c *status.Counts, n int64) {
	if d.entry.Kind == model.KindTask {
		if d.failed() || d.status == 0 {
			c.Tasks.Error += n
		} else {
			c.Tasks.Done += n
		}
	}
	class := &c.Outcomes.ServerError
	switch {
	case d.errorKind == model.ErrRobots:
		c.Skipped.Robots += n
		return
	case d.errorKind == model.ErrSkipped:
		c.Skipped.Pipeline += n
		return
	case d.status == 0:
		class = &c.Outcomes.NoAnswer
	case d.status < 300 || d.status == 304:
		class = &c.Outcomes.Success
	case d.status < 400:
		class = &c.Outcomes.Redirect
	case d.status < 500:
		class = &c.Outcomes.ClientError
	}
	*class += n
	c.Done += n
}

func (d *finished) append(b []byte) []byte {
	b = new(queue.Codec).Append(b, &d.entry)
	b = pack.Bool(pack.Int(pack.Int(b, int64(d.status)), d.at), d.scheduled)
	return pack.Text(pack.Text(pack.Text(pack.Text(b, d.node), string(d.errorKind)), d.error), d.outcome)
}

func readFinished(value []byte) (finished, error) {
	r := pack.Reader{Rest: value}
	d := finished{
		entry: new(queue.Codec).Read(&r), status: int(r.Int()), at: r.Int(), scheduled: r.Bool(),
		node: r.Text(), errorKind: model.ErrorKind(r.Text()), error: r.Text(), outcome: slices.Clone(r.Bytes()),
	}
	return d, r.Err
}

func doneKey(fingerprint uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), keyDone), fingerprint)
}

// remember stores the record of a visit that has just ended.
func (f *Frontier) remember(s *Shard, d *finished) {
	e := &d.entry
	f.buffer = d.append(f.buffer[:0])
	if e.Kind == model.KindTask || e.Flags&(queue.Again|queue.Single) != 0 || e.Extra().Visits > 0 {
		f.put(s, doneKey(fingerprint(e)), f.buffer)
		return
	}
	s.ops = s.ledger.Add(s.ops, fingerprint(e), f.buffer)
	f.pending += len(f.buffer)
	f.touchShard(s)
}

// recall gives a URL's latest record, or nil if it has none. Without a ledger it reads only the URL's own key.
func recall(store storage.Reader, p model.Partition, first *ledger.Cursor, fingerprint uint64) (*finished, error) {
	value, err := store.Get(p, doneKey(fingerprint))
	if value == nil && err == nil && first != nil {
		value, err = first.Find(store, p, fingerprint)
	}
	if len(value) == 0 || err != nil {
		return nil, err
	}
	d, err := readFinished(value)
	return &d, err
}

// startPacking asks for full segments of the ledgers. It runs right after a flush, when the store has all of them.
func (f *Frontier) startPacking() {
	for s := range f.shards {
		if s.ledger.Full() && !s.packing && !s.gate.Frozen && f.packing < packsAtOnce {
			s.packing = true
			f.packing++
			f.read(&packRead{shard: s, cursor: s.ledger.Cursor})
		}
	}
}

type packRead struct {
	shard   *Shard
	cursor  ledger.Cursor
	packing ledger.Packing
}

func (r *packRead) Do(store storage.Reader) (err error) {
	r.packing, err = r.cursor.Pack(store, r.shard.id)
	return err
}

func (r *packRead) apply(f *Frontier) {
	s := r.shard
	f.packing--
	if s.packing = false; s.released || s.gate.Frozen {
		return
	}
	ops := s.ledger.Apply(r.packing)
	s.ops = append(s.ops, ops...)
	f.pending += len(ops)
	f.touchShard(s)
}
