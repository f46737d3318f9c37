package frontier

import (
	"errors"
	"fmt"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/cache"
	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/logingate"
	"github.com/troupe-crawler/troupe/frontier/internal/outbox"
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/recordlog"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Shard is one partition's state, as [Load] reads it for [Frontier.Adopt].
type Shard struct {
	state     *partition.State
	admission *admission.Partition
	outbox    *outbox.Queue
	history   *history.Partition
	logins    logingate.Records
}

// Load reads a partition. It touches no Frontier, so it may run on any goroutine.
func Load(store storage.Reader, p model.Partition) (*Shard, error) {
	loaded, err := load(store, p)
	if err != nil {
		return nil, fmt.Errorf("reading partition %d: %w", p, err)
	}
	return loaded, nil
}

func load(store storage.Reader, p model.Partition) (*Shard, error) {
	value, err := store.Get(p, []byte{partition.KeyMeta})
	if err != nil {
		return nil, err
	}
	s, m := partition.New(p), meta{}
	if value != nil {
		if err := m.read(value, s); err != nil {
			return nil, err
		}
		if err := errors.Join(s.LoadHosts(store), s.LoadWriters(store), s.Selectors.Load(store, p), s.LoadPass(store)); err != nil {
			return nil, err
		}
	}
	known, err := admission.Load(store, s, m.admission)
	if err != nil {
		return nil, err
	}
	loaded := &Shard{s, known, outbox.NewQueue(s, m.outbox), history.NewPartition(s, m.log), nil}
	if value != nil {
		loaded.logins, err = logingate.Load(store, p)
		if err != nil {
			return nil, err
		}
	}
	if s.HasFailures("") {
		if err := loaded.history.LoadLatest(store); err != nil {
			return nil, err
		}
	}
	if m.admission.OldSeen > 0 && m.format < 3 {
		err = known.RecoverFacts(func(visit func(*queue.Entry)) error {
			return errors.Join(s.EachQueued(store, visit), loaded.history.Each(store, func(r *history.Record) { visit(&r.Entry) }))
		})
	}
	return loaded, err
}

// meta is what a partition's meta record has beside its totals: the sizes and cursors of its parts.
type meta struct {
	format    int64 // 0 for formats 1 and 2
	admission admission.Meta
	outbox    queue.Lane
	log       recordlog.Log
}

// read is the inverse of appendMeta. The totals go into s.
func (m *meta) read(value []byte, s *partition.State) error {
	r := pack.Reader{Rest: value}
	// Formats 1 and 2 begin with the size of their seen set. Later ones begin with their
	// number, negated, which makes a node of the first release refuse the partition.
	if first := r.Int(); first >= 0 {
		m.admission.OldSeen = int(first)
	} else {
		m.format = -first
	}
	if m.format > storage.Format {
		return storage.Fatal(fmt.Errorf("it has format %d, and this troupe reads format %d; upgrade this node", m.format, storage.Format))
	}
	s.Pages, s.Unscheduled, m.outbox = r.Int(), r.Bool(), queue.ReadCursor(&r)
	numbers := status.Numbers(&s.Counts)
	for i := range r.Count() {
		if n := r.Int(); i < len(numbers) { // a release may add some at the end
			*numbers[i] = n
		}
	}
	if len(r.Rest) > 0 { // format 1 has no log of records
		m.log = recordlog.ReadCursor(&r)
	}
	if m.format > 0 {
		m.admission = admission.ReadMeta(&r)
	}
	return r.Err
}

func (p *Shard) appendMeta(b []byte) []byte {
	b = pack.Int(b, -storage.Format)
	b = p.outbox.AppendCursor(pack.Bool(pack.Int(b, p.state.Pages), p.state.Unscheduled))
	numbers := status.Numbers(&p.state.Counts)
	b = pack.Int(b, int64(len(numbers)))
	for _, n := range numbers {
		b = pack.Int(b, *n)
	}
	return p.admission.AppendMeta(p.history.AppendCursor(b))
}

// encoder turns the changes of the owned partitions into operations on the store.
type encoder struct {
	cache      *cache.Cache
	partitions [model.Partitions]*Shard
	buffer     []byte
}

func (e *encoder) encode(s *partition.State) storage.Ops {
	p, ops := e.partitions[s.ID], s.Unflushed.Ops
	for _, h := range s.Unflushed.Hosts {
		ops = h.Flush(ops, e.cache.HeadSize(), &e.buffer)
		e.cache.Account(h)
	}
	ops = p.admission.Flush(ops)
	ops = p.history.Flush(ops)
	ops = p.outbox.Flush(ops)
	ops = s.FlushWriters(ops)
	ops = s.Dormancy.Arrivals.Flush(ops)
	ops = s.Selectors.Flush(ops)
	e.buffer = p.appendMeta(e.buffer[:0])
	return ops.Put([]byte{partition.KeyMeta}, e.buffer)
}
