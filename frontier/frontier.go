// Package frontier decides which URL is fetched next, and when: scope, the seen set,
// queues, politeness, robots.txt, retries and recrawl.
//
// A [Frontier] is a state machine. It is given the time, does no I/O and is not safe
// for concurrent use. What it wants stored leaves by [Frontier.Flush]; what it wants
// read, by [Frontier.Reads]. The caller performs both in the order that it took them,
// so a read always sees the flushes before it. Start with [Frontier.Next] and
// [Frontier.Finish].
//
// The package serves package actors, which is the API for other programs.
package frontier

import (
	"container/list"
	"math"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/frontier/internal/seen"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// instant is a time in Unix nanoseconds that advances with the monotonic clock.
type instant int64

const never instant = math.MaxInt64

func (t instant) add(d time.Duration) instant { return t + instant(d) }

// Options configure a Frontier.
type Options struct {
	Config  settings.Config
	Node    string                  // this node's name, for outcomes
	Once    bool                    // revisit only what is due at the start
	Cookies map[string]*cookies.Jar // to start from, by registrable domain
	// Resumed says that an earlier Frontier of this node may have asked hosts that it never committed.
	Resumed bool
	// FirstLease must be above every lease id that an earlier Frontier of this node gave out.
	FirstLease uint64
}

// Frontier holds a node's partitions and its one table of leases.
type Frontier struct {
	opts  Options
	cfg   *settings.Config
	rules *scope.Rules
	token string // ours, in robots.txt
	start time.Time
	now   instant

	parts  [model.Partitions]*Shard
	due    hostHeap
	active int // hosts with work that keeps the run going

	leases    map[uint64]*lease
	nextLease uint64
	armed     []*lease // tasks that wait until their sent mark is safe
	secured   uint64

	// The page budget: spent counts outcomes since New, reserved those of open leases.
	allowance, spent, reserved int64
	paying                     bool

	flushes uint64
	dirty   []*Shard
	records []storage.Record
	pending int // bytes that the next flush will take, roughly

	reads   []Read
	reading int
	warm    list.List // of *host, least recently served first
	cached  int       // bytes that they hold
	round   []share   // the links that are out for delivery
	mailAt  int       // the partition with which the next round starts

	packing  int  // reads that pack a ledger's segment
	sweeping bool // a partition may have a sweep
	retried  int64
	recent   []model.Outcome // the last errors
	survey   survey
	buffer   []byte
	warmer   seen.Warmer
}

// New returns a Frontier without partitions.
func New(now time.Time, o Options) (*Frontier, error) {
	rules, err := scope.New(o.Config)
	if err != nil {
		return nil, err
	}
	f := &Frontier{
		opts: o, rules: rules, token: robots.Token(o.Config.Fetch.UserAgent), start: now,
		leases: map[uint64]*lease{}, nextLease: o.FirstLease, allowance: math.MaxInt64 / 2, paying: true,
		flushes: 1, // the store as it was loaded counts as the first
	}
	f.cfg = &f.opts.Config
	f.tick(now)
	return f, nil
}

func (f *Frontier) tick(now time.Time) { f.now = instant(f.start.UnixNano()).add(now.Sub(f.start)) }

func (f *Frontier) time(t instant) time.Time {
	return f.start.Add(time.Duration(int64(t) - f.start.UnixNano()))
}

// Gate says what an owned partition may do.
type Gate struct {
	Fetch bool // give out leases
	// Direct lets this node's other partitions add links without an outbox. That is
	// safe only while no copy of this partition can take over without those links.
	Direct bool
	// Frozen stops every change, so that the partition can be handed on.
	Frozen bool
}

// Adopt makes a loaded partition this node's. Its gate starts closed.
func (f *Frontier) Adopt(now time.Time, s *Shard, epoch uint64) {
	f.tick(now)
	s.epoch, f.parts[s.id] = epoch, s
	if len(s.hosts) > 0 || epoch > 1 || f.opts.Resumed {
		s.quietFrom = f.now
	}
	for _, h := range s.hosts {
		f.configure(h)
		// Whoever had the host before may have asked it a moment ago.
		h.readyAt = max(h.heldUntil, f.now.add(f.delay(h)))
		f.schedule(h)
	}
	if s.unscheduled && f.cfg.Recrawl.Enabled {
		f.startSweep(s, sweepUnscheduled, "")
	}
	f.survey = survey{}
}

// Release gives a partition up, with its leases and whatever it had not flushed.
func (f *Frontier) Release(p model.Partition) {
	s := f.parts[p]
	if s == nil {
		return
	}
	f.parts[p], s.released = nil, true
	for _, h := range s.hosts {
		for _, o := range h.origins {
			for _, l := range o.taken {
				delete(f.leases, l.id)
				f.reserved -= l.cost
			}
		}
		f.schedule(h)
		f.cool(h)
	}
	f.survey = survey{}
	f.checkBudget()
}

// SetGate opens or closes an owned partition.
func (f *Frontier) SetGate(p model.Partition, g Gate) {
	s := f.parts[p]
	opens := g.Fetch != s.gate.Fetch
	s.gate = g
	if opens {
		for _, h := range s.hosts {
			f.schedule(h)
		}
	}
}

// Leased is the number of open leases in an owned partition.
func (f *Frontier) Leased(p model.Partition) int { return f.parts[p].leased }

// Allow lets pages be leased until Spent reaches limit.
func (f *Frontier) Allow(limit int64) {
	f.allowance = limit
	f.checkBudget()
}

// Broke reports that the allowance is used up.
func (f *Frontier) Broke() bool { return !f.paying }

// checkBudget reschedules every host when the page budget runs out or comes back.
func (f *Frontier) checkBudget() {
	if paying := f.spent+f.reserved < f.allowance; paying != f.paying {
		f.paying = paying
		for h := range f.hosts {
			f.schedule(h)
		}
	}
}

func (f *Frontier) shards(yield func(*Shard) bool) {
	for _, s := range f.parts {
		if s != nil && !yield(s) {
			return
		}
	}
}

func (f *Frontier) hosts(yield func(*host) bool) {
	for s := range f.shards {
		for _, h := range s.hosts {
			if !yield(h) {
				return
			}
		}
	}
}

// Busy reports whether anything is eligible, leased, being read or in an outbox.
// Parked hosts, spent budgets and revisits that are not yet due do not count.
func (f *Frontier) Busy() bool {
	if f.active > 0 || len(f.leases) > 0 || f.reading > 0 {
		return true
	}
	for s := range f.shards {
		if s.outbox.Len() > 0 || s.sweep != nil {
			return true
		}
	}
	return false
}
