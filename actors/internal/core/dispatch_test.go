package core

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const testSlots, testWindow = 4, 8

// bench is a Master and its Workers, under a Frontier whose queue never runs dry.
type bench struct {
	t       *testing.T
	now     time.Time
	master  *Master
	workers []*station
	mail    []Effect

	capacity, outstanding int
	leased                uint64
	cancelled             int
}

type station struct {
	*Worker
	quiet   bool // its messages wait
	mailbox []Message
	running []*Job
	done    int
}

func newBench(t *testing.T, workers int) *bench {
	b := &bench{t: t, now: time.Unix(1e9, 0), master: NewMaster("n", 1)}
	permit := cluster.Permit{Until: b.now.Add(soloPermit), Epochs: slices.Repeat([]uint64{1}, model.Partitions)}
	b.master.Step(b.now, Permitted{permit, soloPermit})
	for i := range workers {
		b.workers = append(b.workers, &station{Worker: NewWorker(b.now, WorkerOptions{
			Node: "n", Name: string(rune('a' + i)), Number: uint32(i), Incarnation: 1,
			Slots: testSlots, Window: testWindow, Interval: time.Second, Masters: Masters{"n"},
		})})
	}
	b.pass(0)
	return b
}

func (b *bench) tell(s *station, m Message) {
	if s.quiet {
		s.mailbox = append(s.mailbox, m)
		return
	}
	for _, e := range s.Step(b.now, m) {
		if job, ok := e.Message.(*Job); ok {
			s.running = append(s.running, job)
		} else {
			b.mail = append(b.mail, e)
		}
	}
}

// settle delivers messages, and tops the Master up as the Keeper does.
func (b *bench) settle() {
	for ; len(b.mail) > 0; b.mail = b.mail[1:] {
		switch e := b.mail[0]; e.To.Part {
		case ToMaster:
			b.mail = append(b.mail, b.master.Step(b.now, e.Message)...)
		case ToWorker:
			b.tell(b.workers[e.To.Worker], e.Message)
		case ToFrontier:
			if r, ok := e.Message.(*wire.Result); !ok {
				b.capacity = int(e.Message.(Capacity))
			} else if b.outstanding--; r.Cancelled {
				b.cancelled++
			}
			for ; b.outstanding < b.capacity; b.outstanding++ {
				b.leased++
				b.mail = append(b.mail, Effect{Address{Part: ToMaster}, Leases{{Id: b.leased, Epoch: 1}}})
			}
		}
	}
	b.master.Depths(func(worker string, depth int) {
		if depth > testWindow {
			b.t.Fatalf("worker %s is flooded with %d leases", worker, depth)
		}
	})
}

func (b *bench) pass(d time.Duration) {
	b.now = b.now.Add(d)
	b.mail = append(b.mail, b.master.Step(b.now, Tick{})...)
	for _, s := range b.workers {
		if !s.quiet {
			b.tell(s, Tick{})
		}
	}
	b.settle()
}

// finish ends a Worker's i-th request, and expects its slot to be taken again with no time passing.
func (b *bench) finish(s *station, i int) {
	b.t.Helper()
	job := s.running[i]
	s.running, job.Result = slices.Delete(s.running, i, i+1), &wire.Result{Lease: job.Lease.Id, Status: 200}
	s.done++
	b.tell(s, (*Done)(job))
	if b.settle(); len(s.running) != testSlots {
		b.t.Fatalf("after %d results, %d of %d slots work", s.done, len(s.running), testSlots)
	}
}

// A feeder that waits to be told "busy" empties its queue into a quiet consumer.
func TestAQuietWorkerIsNotFlooded(t *testing.T) {
	b := newBench(t, 2)
	quiet, other := b.workers[0], b.workers[1]
	quiet.quiet = true
	for range 600 {
		b.pass(time.Second)
		b.finish(other, 0)
	}
	if want := uint64(2*testWindow + other.done); b.leased != want || len(quiet.mailbox) != 0 {
		t.Fatalf("%d leases, want %d; %d messages wait for the quiet Worker", b.leased, want, len(quiet.mailbox))
	}
	quiet.quiet = false
	for range 3 * testWindow {
		b.finish(quiet, 0)
	}
	if b.cancelled != 0 {
		t.Errorf("%d leases were given back", b.cancelled)
	}
}

// One that waits to be told "ready" leaves a consumer idle until the slowest request of its batch is done.
func TestOneSlowRequestIdlesNoOtherSlot(t *testing.T) {
	b := newBench(t, 1)
	s := b.workers[0]
	slow := s.running[0]
	for range 600 {
		b.pass(time.Second / 2)
		b.finish(s, 1)
	}
	if s.running[0] != slow || b.leased != testWindow+600 || b.cancelled != 0 {
		t.Fatalf("%d leases and %d given back, for 600 results", b.leased, b.cancelled)
	}
	b.finish(s, 0)
}

func TestAWorkersLeasesReturnOnlyOnceItsPermitHasLapsed(t *testing.T) {
	const permit = 3 * time.Second
	start := time.Unix(1e9, 0)
	m := NewMaster("runner", 1)
	m.Step(start, Permitted{cluster.Permit{Until: start.Add(permit)}, permit})
	lent := m.Step(start, &wire.Hello{Node: "remote", Window: 1})[1].Message.(*wire.Order).Permit
	if time.Duration(lent.Length) > permit*98/100 {
		t.Errorf("a permit of %v outlasts the runner's on a slower clock", time.Duration(lent.Length))
	}
	m.Step(start, Leases{{Id: 7}})
	returned := func(after time.Duration) bool {
		return slices.ContainsFunc(m.Step(start.Add(after), Tick{}), func(e Effect) bool {
			r, ok := e.Message.(*wire.Result)
			return ok && r.Lease == 7 && r.Cancelled && !r.Unsent
		})
	}
	if returned(permit) {
		t.Error("the lease is back while its request may be open")
	}
	if !returned(cluster.Outlast(permit)) {
		t.Error("the lease is not back after the permit has lapsed")
	}
}

func TestALateResultLeavesNoSpoolFile(t *testing.T) {
	now, path := time.Unix(1e9, 0), filepath.Join(t.TempDir(), "download")
	for _, m := range []Machine{NewMaster("runner", 1), newKeeper(t, now, settings.Default())} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, job := range diskJobs(m.Step(now, &wire.Result{Lease: 7, Status: 200, Spool: path})) {
			if _, err := job.Run(memstore.New()); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%T: the file is still there, or %v", m, err)
		}
	}
}
