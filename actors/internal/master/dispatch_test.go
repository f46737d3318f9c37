package master

import (
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/worker"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/progress"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	testSlots, testWindow = 4, 8
	longPermit            = 24 * time.Hour
)

// bench is a Master and its Workers, under a Frontier whose queue never runs dry.
type bench struct {
	t         *testing.T
	now       time.Time
	master    *Master
	workers   []*testWorker
	inTransit []message.Effect

	capacity, outstanding int
	leased                uint64
	cancelled             int
}

type testWorker struct {
	*worker.Worker
	quiet   bool // its messages wait
	mailbox []message.Message
	running []*message.Job
	done    int
}

func newBench(t *testing.T, workers int) *bench {
	b := &bench{t: t, now: time.Unix(1e9, 0), master: New("n", 1)}
	permit := cluster.Permit{Until: b.now.Add(longPermit), Epochs: slices.Repeat([]uint64{1}, model.Partitions)}
	b.master.Step(b.now, message.Permitted{Permit: permit, Length: longPermit})
	for i := range workers {
		b.workers = append(b.workers, &testWorker{Worker: worker.New(b.now, worker.Options{
			Node: "n", Name: string(rune('a' + i)), Number: uint32(i), Incarnation: 1,
			Slots: testSlots, Window: testWindow, Interval: time.Second, Masters: message.Masters{"n"},
		})})
	}
	b.advance(0)
	return b
}

func (b *bench) tell(s *testWorker, m message.Message) {
	if s.quiet {
		s.mailbox = append(s.mailbox, m)
		return
	}
	for _, e := range s.Step(b.now, m) {
		if fetch, ok := e.Message.(message.Fetch); ok {
			s.running = append(s.running, fetch.Job)
		} else {
			b.inTransit = append(b.inTransit, e)
		}
	}
}

// deliver delivers messages, and tops the Master up as the Frontier does.
func (b *bench) deliver() {
	for ; len(b.inTransit) > 0; b.inTransit = b.inTransit[1:] {
		switch e := b.inTransit[0]; message.ReceiverOf(e.Message) {
		case message.ToMaster:
			b.inTransit = append(b.inTransit, b.master.Step(b.now, e.Message)...)
		case message.ToWorker:
			b.tell(b.workers[e.Message.(message.Order).Worker], e.Message)
		case message.ToFrontier:
			if r, ok := e.Message.(message.LeaseEnded); !ok {
				b.capacity = int(e.Message.(message.Capacity))
			} else {
				b.outstanding--
				if r.Cancelled {
					b.cancelled++
				}
			}
			for ; b.outstanding < b.capacity; b.outstanding++ {
				b.leased++
				b.inTransit = append(b.inTransit, message.Effect{Message: message.Leases{{Id: b.leased, Epoch: 1}}})
			}
		}
	}
	b.master.Depths(func(name string, depth int) {
		if depth > testWindow {
			b.t.Fatalf("worker %s is flooded with %d leases", name, depth)
		}
	})
}

func (b *bench) advance(d time.Duration) {
	b.now = b.now.Add(d)
	b.inTransit = append(b.inTransit, b.master.Step(b.now, message.Tick{})...)
	for _, s := range b.workers {
		if !s.quiet {
			b.tell(s, message.Tick{})
		}
	}
	b.deliver()
}

// finish ends a Worker's i-th request, and expects its slot to be taken again with no time passing.
func (b *bench) finish(s *testWorker, i int) {
	b.t.Helper()
	job := s.running[i]
	s.running, job.Result = slices.Delete(s.running, i, i+1), &wire.Result{Lease: job.Lease.Id, Status: 200}
	s.done++
	b.tell(s, message.Fetched{Job: job})
	if b.deliver(); len(s.running) != testSlots {
		b.t.Fatalf("after %d results, %d of %d slots work", s.done, len(s.running), testSlots)
	}
}

// A feeder that waits to be told "busy" empties its queue into a quiet consumer.
func TestAQuietWorkerIsNotFlooded(t *testing.T) {
	b := newBench(t, 2)
	quiet, other := b.workers[0], b.workers[1]
	quiet.quiet = true
	for range 600 {
		b.advance(time.Second)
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

// A feeder that waits to be told "ready" leaves a consumer idle until the slowest request of its batch is done.
func TestOneSlowRequestIdlesNoOtherSlot(t *testing.T) {
	b := newBench(t, 1)
	s := b.workers[0]
	slow := s.running[0]
	for range 600 {
		b.advance(time.Second / 2)
		b.finish(s, 1)
	}
	if s.running[0] != slow || b.leased != testWindow+600 || b.cancelled != 0 {
		t.Fatalf("%d leases and %d given back, for 600 results", b.leased, b.cancelled)
	}
	b.finish(s, 0)
}

func TestAWorkersLeasesReturnOnlyOnceItsPermitHasExpired(t *testing.T) {
	const permit = 3 * time.Second
	start := time.Unix(1e9, 0)
	m := New("runner", 1)
	m.Step(start, message.Permitted{Permit: cluster.Permit{Until: start.Add(permit)}, Length: permit})
	granted := m.Step(start, message.Hello{Hello: &wire.Hello{Node: "remote", Window: 1}})[1].Message.(message.Order).Permit
	if time.Duration(granted.Length) > permit*98/100 {
		t.Errorf("a permit of %v outlasts the runner's on a slower clock", time.Duration(granted.Length))
	}
	m.Step(start, message.Leases{{Id: 7}})
	returned := func(after time.Duration) bool {
		return slices.ContainsFunc(m.Step(start.Add(after), message.Tick{}), func(e message.Effect) bool {
			r, ok := e.Message.(message.LeaseEnded)
			return ok && r.Lease == 7 && r.Cancelled && !r.Unsent
		})
	}
	if returned(permit) {
		t.Error("the lease is back while its request may be open")
	}
	if !returned(cluster.ExpiryWait(permit)) {
		t.Error("the lease is not back after the permit has expired")
	}
}

func TestALateResultLeavesNoSpoolFile(t *testing.T) {
	effects := New("runner", 1).Step(time.Unix(1e9, 0), message.Result{Result: &wire.Result{Lease: 7, Status: 200, Spool: "download"}})
	if len(effects) != 1 || effects[0].Message != message.RemoveSpool("download") {
		t.Errorf("the Master answers with %v", effects)
	}
}

func TestABrokenDownloadReturnsToTheNodeThatHasItsStart(t *testing.T) {
	now, m := time.Unix(1e9, 0), New("runner", 1)
	m.Step(now, message.Permitted{Permit: cluster.Permit{Until: now.Add(longPermit)}, Length: longPermit})
	leaseTo := func(id uint64, url string) (node string) {
		m.Step(now, message.Leases{{Id: id, Url: url}})
		for _, s := range m.sessions {
			if _, ok := s.unanswered[id]; ok {
				node = s.hello.Node
			}
		}
		return node
	}
	m.Step(now, message.Hello{Hello: &wire.Hello{Node: "busy", Window: 4}})
	leaseTo(1, "http://a.test/other")
	leaseTo(2, "http://b.test/film")
	m.Step(now, message.Hello{Hello: &wire.Hello{Node: "idle", Window: 4}})
	m.Step(now, message.Result{Result: &wire.Result{Lease: 2, Status: 200, Partial: "http://b.test/film"}})
	if rest, page := leaseTo(3, "http://b.test/film"), leaseTo(4, "http://c.test/"); rest != "busy" || page != "idle" {
		t.Errorf("the rest of the download went to %q, and a page to %q", rest, page)
	}
}

func TestAMasterHearsHowFarItsWorkersDownloadsAre(t *testing.T) {
	b := newBench(t, 1)
	download := b.workers[0].running[0]
	download.Progress = new(progress.Request)
	download.Progress.Receive(1e6)
	b.advance(10 * time.Second)
	if got := b.master.Downloads(); !slices.Equal(got, []status.Download{{Bytes: 1e6, Seconds: 10}}) {
		t.Errorf("during the download: %v", got)
	}
	b.finish(b.workers[0], 0)
	b.advance(time.Second)
	if got := b.master.Downloads(); len(got) > 0 {
		t.Errorf("after the download: %v", got)
	}
}
