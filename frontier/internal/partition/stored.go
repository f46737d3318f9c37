package partition

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// The first byte of each key in a partition. Package recordlog has i, l and p, and
// replication has N.
const (
	KeyArrivals       = 'a' // + chunk number
	KeyArrivalsCursor = 'A'
	KeyDomain         = 'b' // + domain; alone, it says that hosts may be dormant
	KeyCookies        = 'c' // + domain
	KeyRecord         = 'd' // + fingerprint
	KeyLatest         = 'e' // + slot: one of the latest failures
	KeyFacts          = 'f' // + offset in the log of facts
	KeyHost           = 'h' // + name
	KeySeen           = 'k' // + segment number
	KeyLogin          = 'g' // + the origin of a login's URL
	KeyMeta           = 'm'
	KeyOutbox         = 'o' // + chunk number
	KeyQueue          = 'q' // + origin, 0, rank, chunk number
	KeyRobots         = 'r' // + origin
	KeyOldSeen        = 's' // + segment number; the seen set of formats 1 and 2
	KeyTurnedAway     = 't' // + chunk number
	KeyPass           = 'v'
	KeyDestinations   = 'u' // where most turned-away links lead
	KeySelectors      = '#' // the counts of what extraction has found
	KeyWriter         = 'w' // + node id, 0, node name

	KeySeenManifest     = 'j' // the runs of a seen set that has spilled
	KeySeenBlock        = 'n' // + block number
	KeyPinned           = 'z' // + segment number; the part of the seen set that stays in memory
	KeyCandidates       = 'y' // + chunk number
	KeyCandidatesCursor = 'x'
)

// LanePrefix appends the start of the keys of a lane's chunks.
func LanePrefix(b []byte, o *Origin, l *Lane) []byte {
	b = append(append(append(b, KeyQueue), o.Name...), 0)
	return binary.BigEndian.AppendUint16(b, uint16(l.Rank))
}

// RobotsKey is the key of an origin's robots.txt.
func RobotsKey(origin string) []byte { return append([]byte{KeyRobots}, origin...) }

// ReadRobots reads and parses a robots.txt that the store must have.
func ReadRobots(store storage.Reader, p model.Partition, origin, token string) (*robots.Rules, error) {
	body, err := mustGet(store, p, RobotsKey(origin))
	return robots.Parse(body, token), err
}

// ReadJar reads a domain's cookies, which the store must have, and their JarSource.
func ReadJar(store storage.Reader, p model.Partition, domain string) (jar *cookies.Jar, source uint64, err error) {
	value, err := mustGet(store, p, append([]byte{KeyCookies}, domain...))
	if err != nil {
		return nil, 0, err
	}
	jar, err = cookies.Decode(value[8:])
	return jar, binary.BigEndian.Uint64(value), err
}

func mustGet(store storage.Reader, p model.Partition, key []byte) ([]byte, error) {
	value, err := store.Get(p, key)
	if err == nil && value == nil {
		err = fmt.Errorf("%w: %q is missing from partition %d", storage.ErrDamaged, key, p)
	}
	return value, err
}

// LoadHosts reads the hosts' records. Queues, rules and cookies stay in the store until they are needed.
// If hosts may be dormant, they all start so.
func (s *State) LoadHosts(store storage.Reader) error {
	dormancy, err := store.Get(s.ID, []byte{KeyDomain})
	if dormancy != nil || err != nil {
		s.Dormancy.On = true
		return errors.Join(err, s.Dormancy.Arrivals.load(store, s.ID))
	}
	var r pack.Reader
	err = store.Scan(s.ID, []byte{KeyHost}, nil, func(key, value []byte) bool {
		r = pack.Reader{Rest: value}
		h := s.AddHost(string(key[1:]))
		h.read(&r)
		h.Residence.Partial = false
		return r.Err == nil
	})
	return errors.Join(err, r.Err, store.Scan(s.ID, []byte{KeyCookies}, nil, func(key, _ []byte) bool {
		if d := s.domains[string(key[1:])]; d != nil {
			d.JarStored = true
		}
		return true
	}))
}

// Flush adds the host's record, and the changes to its lanes and cookies, to ops. Each
// lane keeps up to keep bytes in memory. buffer is scratch space that it may grow.
func (h *Host) Flush(ops storage.Ops, keep int, buffer *[]byte) storage.Ops {
	var space [128]byte
	key := space[:0]
	for _, o := range h.Origins {
		for _, l := range o.Lanes {
			ops = l.Flush(ops, LanePrefix(key, o, l), keep)
		}
		o.Lanes = slices.DeleteFunc(o.Lanes, func(l *Lane) bool { return l.Len() == 0 })
	}
	*buffer = h.append((*buffer)[:0])
	ops = ops.Put(append(append(key, KeyHost), h.Name...), *buffer)
	if d := h.Domain; d.JarUnflushed {
		value := append(binary.BigEndian.AppendUint64(nil, d.JarSource), d.Jar.Encode()...)
		ops = ops.Put(append(append(key, KeyCookies), d.Name...), value)
		d.JarUnflushed, d.JarStored, d.recorded = false, true, d.recorded && d.JarStored
	}
	mayLeave := h.Partition.Dormancy.On
	if mayLeave {
		ops = h.Domain.flushRecord(ops)
	}
	h.Unflushed, h.Residence.Leaving, h.Residence.Partial = false, false, !mayLeave
	return ops
}

func (h *Host) append(b []byte) []byte {
	for _, n := range [...]int64{int64(h.BackOffUntil), int64(h.Latency), h.Pages, h.Errors, int64(h.DelayOverride)} {
		b = pack.Int(b, n)
	}
	b = pack.Int(h.Variants.Append(pack.Bool(b, h.Blocked)), int64(len(h.Origins)))
	for _, o := range h.Origins {
		b = o.append(b)
	}
	// Each of the parts that follow is there if a later one is.
	hasTransient := h.Partition.Dormancy.On
	if h.Refusals != nil || h.ChangedAt != nil || hasTransient {
		r := cmp.Or(h.Refusals, new(Refusals))
		b = pack.Int(pack.Int(pack.Int(pack.Int(b, r.Denied), int64(r.Credentials)), r.Private), r.Robots)
	}
	if h.ChangedAt != nil || hasTransient {
		at := cmp.Or(h.ChangedAt, new(ChangeTimes))
		b = pack.Int(pack.Int(b, at.Blocked), at.Delay)
	}
	if hasTransient {
		b = h.appendTransient(b)
	}
	return b
}

// unlessZero returns a pointer to a copy of v, or nil for the zero value.
func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}

func (h *Host) read(r *pack.Reader) {
	h.BackOffUntil, h.Latency = clock.Instant(r.Int()), time.Duration(r.Int())
	h.Pages, h.Errors, h.DelayOverride = r.Int(), r.Int(), time.Duration(r.Int())
	h.Blocked, h.Variants = r.Bool(), scope.ReadVariants(r)
	for range r.Count() {
		h.Origins = append(h.Origins, readOrigin(r))
	}
	if len(r.Rest) > 0 {
		h.Refusals = unlessZero(Refusals{Denied: r.Int(), Credentials: uint64(r.Int()), Private: r.Int(), Robots: r.Int()})
	}
	if len(r.Rest) > 0 {
		h.ChangedAt = unlessZero(ChangeTimes{Blocked: r.Int(), Delay: r.Int()})
	}
	if len(r.Rest) > 0 {
		h.readTransient(r)
	}
}

func (o *Origin) append(b []byte) []byte {
	file, health := &o.Robots, &o.Health
	b = pack.Text(pack.Text(b, o.Name), health.LastError)
	for _, n := range [...]int64{int64(file.ReadAt), int64(file.CrawlDelay), health.Answers, int64(health.Failures), int64(health.ParkedAt)} {
		b = pack.Int(b, n)
	}
	b = pack.Int(pack.Bool(pack.Bool(b, file.Stored), file.Used), int64(len(o.Lanes)))
	for _, l := range o.Lanes {
		b = l.AppendCursor(pack.Int(pack.Int(b, int64(l.Rank)), int64(l.Since)))
	}
	var codec queue.Codec
	unfinished := o.unfinished()
	b = pack.Int(b, int64(len(unfinished)+len(o.Front)))
	for _, l := range unfinished {
		b = codec.Append(b, &l.Entry)
	}
	for i := range o.Front {
		b = codec.Append(b, &o.Front[i])
	}
	return b
}

func readOrigin(r *pack.Reader) *Origin {
	o := &Origin{Name: r.Text()}
	file, health := &o.Robots, &o.Health
	health.LastError = r.Text()
	file.ReadAt, file.CrawlDelay = clock.Instant(r.Int()), time.Duration(r.Int())
	health.Answers, health.Failures, health.ParkedAt = r.Int(), int(r.Int()), clock.Instant(r.Int())
	file.Stored, file.Used = r.Bool(), r.Bool()
	for range r.Count() {
		o.Lanes = append(o.Lanes, &Lane{Rank: Rank(r.Int()), Since: clock.Instant(r.Int()), Lane: queue.ReadCursor(r)})
	}
	var codec queue.Codec
	for range r.Count() {
		switch e := codec.Read(r); {
		case e.Kind == model.KindLogin: // a login starts again from its form
		case e.Kind != model.KindRobots:
			o.Front = append(o.Front, e)
		case e.Parent != o.Name: // a hop for another origin; this origin asks for its own file again
			o.Lane(RankRobots).Push(&e)
		}
	}
	return o
}

// EachQueued visits every entry in the stored queues of a partition whose hosts are
// loaded, with the hops that wait in them. It may also visit some that have been taken.
func (s *State) EachQueued(store storage.Reader, visit func(*queue.Entry)) error {
	visitAll := func(entries []queue.Entry) {
		for i := range entries {
			visit(&entries[i])
			for _, encoded := range entries[i].Extra().Hops {
				hop, _ := queue.DecodeHop(encoded)
				visit(&hop)
			}
		}
	}
	for _, h := range s.Hosts {
		for _, o := range h.Origins {
			visitAll(o.Front)
		}
	}
	var damaged error
	err := store.Scan(s.ID, []byte{KeyQueue}, nil, func(_, chunk []byte) bool {
		var entries []queue.Entry
		chunk, damaged = queue.OpenChunk(chunk)
		if damaged == nil {
			entries, damaged = queue.Decode(chunk)
		}
		visitAll(entries)
		return damaged == nil
	})
	return errors.Join(err, damaged)
}

// EachWaiting visits exactly the entries that wait for their first visit or another try,
// in a partition that has not changed since it was loaded.
func (s *State) EachWaiting(store storage.Reader, visit func(*queue.Entry)) error {
	const hostsAtOnce = 1000
	for after, more := "", true; more; {
		run, err := s.ReadHosts(store, after, hostsAtOnce)
		if err = errors.Join(err, s.eachWaitingOf(run.Hosts, store, visit)); err != nil {
			return err
		}
		more = run.More
		if more {
			after = run.Last()
		}
	}
	return s.Dormancy.Arrivals.each(store, s.ID, func(e *queue.Entry) {
		if e.Kind != model.KindRobots && e.Extra().Visits == 0 {
			visit(e)
		}
	})
}

func (s *State) eachWaitingOf(hosts []*Host, store storage.Reader, visit func(*queue.Entry)) (err error) {
	for _, h := range hosts {
		for _, o := range h.Origins {
			for i := range o.Front {
				visit(&o.Front[i])
			}
			for _, l := range o.Lanes {
				if l.Rank > RankRevisit && l.Rank != RankRobots && err == nil {
					err = l.Each(store, s.ID, LanePrefix(nil, o, l), visit)
				}
			}
		}
	}
	return err
}

// LoadPass reads PassStart, which only a partition that has revisits can have.
func (s *State) LoadPass(store storage.Reader) error {
	if s.Counts.Revisits == 0 {
		return nil
	}
	value, err := store.Get(s.ID, []byte{KeyPass})
	if value == nil || err != nil {
		return err
	}
	r := pack.Reader{Rest: value}
	s.PassStart = clock.Instant(r.Int())
	return r.Err
}
