package frontier

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/ledger"
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/frontier/internal/seen"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// The first byte of each key in a partition. The ledger has i, l and p, and replication the upper-case letters.
const (
	keyCookies = 'c' // + domain
	keyDone    = 'd' // + fingerprint
	keyHost    = 'h' // + name
	keyMeta    = 'm'
	keyOutbox  = 'o' // + chunk number
	keyQueue   = 'q' // + origin, 0, rank, chunk number
	keyRobots  = 'r' // + origin
	keySeen    = 's' // + segment number
)

// Shard is one partition's state in memory.
type Shard struct {
	id        model.Partition
	epoch     uint64
	gate      Gate
	released  bool
	quietFrom instant // when it was taken over, if anyone may have fetched for it before

	seen    seen.Set
	hosts   []*host
	byName  map[string]*host
	domains map[string]*domain
	leased  int

	outbox        queue.Lane
	readingOutbox bool

	ledger  ledger.Ledger
	packing bool
	sweep   *sweep

	counts      status.Counts
	pages       int64 // outcomes that count towards max_pages
	unscheduled bool  // some URLs finished while recrawl was off

	dirty      bool
	dirtyHosts []*host
	ops        storage.Ops
}

// Load reads a partition. It touches no Frontier, so it may run on any goroutine.
func Load(store storage.Reader, p model.Partition) (*Shard, error) {
	s := &Shard{id: p, byName: map[string]*host{}, domains: map[string]*domain{}}
	if err := s.load(store); err != nil {
		return nil, fmt.Errorf("reading partition %d: %w", p, err)
	}
	return s, nil
}

func (s *Shard) load(store storage.Reader) error {
	meta, err := store.Get(s.id, []byte{keyMeta})
	if err != nil || meta == nil {
		return err
	}
	r := pack.Reader{Rest: meta}
	size := int(r.Int())
	s.pages, s.unscheduled, s.outbox = r.Int(), r.Bool(), queue.ReadCursor(&r)
	numbers := status.Numbers(&s.counts)
	for i := range r.Count() {
		if n := r.Int(); i < len(numbers) { // a release may add some at the end
			*numbers[i] = n
		}
	}
	if len(r.Rest) > 0 { // format 1 has no ledger
		s.ledger = ledger.ReadCursor(&r)
	}
	if s.seen, err = seen.Load(store, s.id, keySeen, size); err != nil || r.Err != nil {
		return errors.Join(err, r.Err)
	}
	if s.seen.Len() != size {
		return fmt.Errorf("the seen set has %d of its %d members", s.seen.Len(), size)
	}
	err = store.Scan(s.id, []byte{keyHost}, nil, func(key, value []byte) bool {
		r = pack.Reader{Rest: value}
		s.addHost(string(key[1:])).read(&r)
		return r.Err == nil
	})
	return errors.Join(err, r.Err, store.Scan(s.id, []byte{keyCookies}, nil, func(key, _ []byte) bool {
		if d := s.domains[string(key[1:])]; d != nil {
			d.stored = true
		}
		return true
	}))
}

func (s *Shard) appendMeta(b []byte) []byte {
	b = s.outbox.AppendCursor(pack.Bool(pack.Int(pack.Int(b, int64(s.seen.Len())), s.pages), s.unscheduled))
	numbers := status.Numbers(&s.counts)
	b = pack.Int(b, int64(len(numbers)))
	for _, n := range numbers {
		b = pack.Int(b, *n)
	}
	return s.ledger.AppendCursor(b)
}

func mustGet(store storage.Reader, p model.Partition, key []byte) ([]byte, error) {
	value, err := store.Get(p, key)
	if err == nil && value == nil {
		err = fmt.Errorf("%q is missing from partition %d", key, p)
	}
	return value, err
}

func lanePrefix(b []byte, o *origin, l *lane) []byte {
	b = append(append(append(b, keyQueue), o.name...), 0)
	return binary.BigEndian.AppendUint16(b, uint16(l.rank))
}

func (h *host) append(b []byte) []byte {
	for _, n := range [...]int64{int64(h.heldUntil), int64(h.latency), h.pages, h.errors, int64(h.override)} {
		b = pack.Int(b, n)
	}
	b = pack.Int(h.tally.Append(pack.Bool(b, h.blocked)), int64(len(h.origins)))
	for _, o := range h.origins {
		b = o.append(b)
	}
	return b
}

func (h *host) read(r *pack.Reader) {
	h.heldUntil, h.latency = instant(r.Int()), time.Duration(r.Int())
	h.pages, h.errors, h.override = r.Int(), r.Int(), time.Duration(r.Int())
	h.blocked, h.tally = r.Bool(), scope.ReadTally(r)
	for range r.Count() {
		h.origins = append(h.origins, readOrigin(r))
	}
}

func (o *origin) append(b []byte) []byte {
	b = pack.Text(pack.Text(b, o.name), o.lastError)
	for _, n := range [...]int64{int64(o.robotsAt), int64(o.crawlDelay), o.answers, int64(o.failures), int64(o.parkedAt)} {
		b = pack.Int(b, n)
	}
	b = pack.Int(pack.Bool(pack.Bool(b, o.hasRules), o.robotsUsed), int64(len(o.lanes)))
	for _, l := range o.lanes {
		b = l.AppendCursor(pack.Int(pack.Int(b, int64(l.rank)), int64(l.at)))
	}
	var codec queue.Codec
	b = pack.Int(b, int64(len(o.taken)+len(o.front)))
	for _, l := range o.taken {
		b = codec.Append(b, &l.entry)
	}
	for i := range o.front {
		b = codec.Append(b, &o.front[i])
	}
	return b
}

func readOrigin(r *pack.Reader) *origin {
	o := &origin{
		name: r.Text(), lastError: r.Text(), robotsAt: instant(r.Int()), crawlDelay: time.Duration(r.Int()),
		answers: r.Int(), failures: int(r.Int()), parkedAt: instant(r.Int()), hasRules: r.Bool(), robotsUsed: r.Bool(),
	}
	for range r.Count() {
		o.lanes = append(o.lanes, &lane{rank: rank(r.Int()), at: instant(r.Int()), Lane: queue.ReadCursor(r)})
	}
	var codec queue.Codec
	for range r.Count() {
		switch e := codec.Read(r); {
		case e.Kind != model.KindRobots:
			o.front = append(o.front, e)
		case e.Parent != o.name: // its own robots.txt it will ask for again
			o.lane(rankRobots).Push(&e)
		}
	}
	return o
}
