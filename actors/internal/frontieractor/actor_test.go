package frontieractor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func newActor(t *testing.T, now time.Time, cfg settings.Config) *Actor {
	a, err := New(now, Options{
		Node: "me", Incarnation: 1, Frontier: frontier.Options{Config: cfg}, Folder: Folder{Positions: new(cluster.Positions)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func diskJobs(effects []message.Effect) (jobs []message.DiskJob) {
	for _, e := range effects {
		if job, ok := e.Message.(message.DiskJob); ok {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func TestAStalledDiskDoesNotCollectOwnersMessages(t *testing.T) {
	now, cfg := time.Unix(1e9, 0), settings.Default()
	cfg.Cluster.Listen = ":7000"
	a, g := newActor(t, now, cfg), &cluster.Group{SettingsHash: settings.Share(cfg).Hash()}
	g.Parts[0] = cluster.Assignment{Owner: "owner", Follower: "me", Epoch: 1}
	a.Step(now, message.GroupUpdate{Group: g})
	probe := message.Replicate{Replicate: &wire.Replicate{Node: "owner", Pieces: []*wire.Piece{{Epoch: 1}}}}
	var jobs []message.DiskJob
	for range 10 * maxFollowerCommits {
		jobs = append(jobs, diskJobs(a.Step(now, probe))...)
	}
	if len(jobs) != maxFollowerCommits {
		t.Fatalf("%d jobs wait for the disk", len(jobs))
	}
	done, _ := jobs[0].Run(memstore.New())
	if a.Step(now, done); len(diskJobs(a.Step(now, probe))) != 1 {
		t.Error("it does not go on when the disk does")
	}
}

func TestACrawlWhoseSeedsWereAddedLaterIsBroughtToACluster(t *testing.T) {
	now, store := time.Unix(1e9, 0), memstore.New()
	var seeds frontier.Seeds
	seeds.Add("http://example.org/", false)
	for _, job := range diskJobs(newActor(t, now, settings.Default()).Step(now, message.AddSeeds{ID: 1, Batches: seeds.Batches()})) {
		if _, err := job.Run(store); err != nil {
			t.Fatal(err)
		}
	}
	if folder, err := ReadFolder(store); err != nil || folder.Crawl != "me" {
		t.Errorf("the folder holds the crawl %q (%v)", folder.Crawl, err)
	}
}

// A node that was cut off can find that a partition has left it and come back. Its permit covers only the new epoch.
func TestAPartitionThatComesBackInALaterEpochIsLoadedAgain(t *testing.T) {
	n := newClusterNode(t, cluster.Assignment{Owner: "me", Epoch: 1})
	later := *n.group
	later.Version, later.Parts[0].Epoch = 3, 3
	n.step(message.GroupUpdate{Group: &later, Permit: cluster.Permit{Until: n.now.Add(time.Second), Epochs: []uint64{3}}})
	if own := n.actor.partitions.owned[0]; own.epoch != 3 || !own.gate.Fetch {
		t.Fatalf("its ownership is %+v", own)
	}
}

func TestALateResultLeavesNoSpoolFile(t *testing.T) {
	now, path := time.Unix(1e9, 0), filepath.Join(t.TempDir(), "download")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	late := message.LeaseEnded{Result: &wire.Result{Lease: 7, Status: 200, Spool: path}}
	for _, job := range diskJobs(newActor(t, now, settings.Default()).Step(now, late)) {
		if _, err := job.Run(memstore.New()); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file is still there, or %v", err)
	}
}

// unreadable is a store whose every Get fails.
type unreadable struct{ storage.Store }

func (unreadable) Get(model.Partition, []byte) ([]byte, error) {
	return nil, errors.New("a bad sector")
}

func TestALookUpRunsOnceAndItsErrorIsOnlyAnAnswer(t *testing.T) {
	now, store := time.Unix(1e9, 0), memstore.New()
	a := newActor(t, now, settings.Default())
	var seeds frontier.Seeds
	seeds.Add("http://example.org/", false)
	var lookUps []message.LookUp
	var step func(message.Message)
	step = func(msg message.Message) {
		for _, job := range diskJobs(a.Step(now, msg)) {
			if lookUp, ok := job.(message.LookUp); ok {
				lookUps = append(lookUps, lookUp)
			} else if done, _ := job.Run(store); done != nil {
				step(done)
			}
		}
	}
	a.opts.KeepOpen = func() bool { return true }
	step(message.Tick{})
	a.frontier.Receive(now, seeds.Batches()[0])
	for range 3 {
		step(message.Question{Ask: &wire.Ask{Id: 7, Verb: wire.Ask_WHY, Subject: "http://example.org/"}})
	}
	if len(lookUps) != 1 {
		t.Fatalf("a question that was sent three times made %d look-ups", len(lookUps))
	}
	done, err := lookUps[0].Run(unreadable{store})
	failed := func(e message.Effect) bool {
		answer, ok := e.Message.(message.Answer)
		return ok && answer.Code == wire.Answer_FAILED
	}
	if err != nil || !slices.ContainsFunc(a.Step(now, done), failed) {
		t.Errorf("the job's error is %v, and it gave %v", err, done)
	}
}

func TestAPatternIsNotStoredOnceTheRunEnds(t *testing.T) {
	n := newClusterNode(t, cluster.Assignment{Owner: "me", Epoch: 1})
	exclude := func(pattern string) {
		n.step(message.Question{Ask: &wire.Ask{Verb: wire.Ask_EXCLUDE, Change: []byte(excludes.List{pattern: {At: 1}}.Encode())}})
	}
	exclude("early")
	n.actor.shutdown.begin(n.now, message.Ended{})
	exclude("late")
	if stored, err := excludes.Read(n.store); err != nil || !slices.Equal(stored.Patterns(), []string{"early"}) {
		t.Errorf("stored %v, %v", stored, err)
	}
}

// clusterNode is an Actor that owns partition 0, with a disk that does each job at once.
type clusterNode struct {
	t     *testing.T
	now   time.Time
	actor *Actor
	store *memstore.Store
	group *cluster.Group
}

func newClusterNode(t *testing.T, own cluster.Assignment) *clusterNode {
	cfg := settings.Default()
	cfg.Cluster.Listen = ":7000"
	n := &clusterNode{t: t, now: time.Unix(1e9, 0), store: memstore.New()}
	n.actor = newActor(t, n.now, cfg)
	n.group = &cluster.Group{Version: 1, SettingsHash: settings.Share(cfg).Hash(), Seeded: true}
	for p := range n.group.Parts {
		n.group.Parts[p] = cluster.Assignment{Owner: "other", Epoch: 1}
	}
	n.group.Parts[0] = own
	n.step(message.GroupUpdate{Group: n.group, Permit: cluster.Permit{Until: n.now.Add(time.Hour), Epochs: []uint64{1}}})
	return n
}

func (n *clusterNode) step(m message.Message) {
	for jobs := diskJobs(n.actor.Step(n.now, m)); len(jobs) > 0; jobs = jobs[1:] {
		if done, err := jobs[0].Run(n.store); err != nil {
			n.t.Fatal(err)
		} else if done != nil {
			jobs = append(jobs, diskJobs(n.actor.Step(n.now, done))...)
		}
	}
}

// The two partitions of a link may have different followers. If the link skipped the outbox, a failover
// could keep the finished page, which the one follower has, and lose the link, which the other lacks.
func TestLinksSkipTheOutboxOnlyWhileNoCopyCanTakeOver(t *testing.T) {
	for _, own := range []cluster.Assignment{{}, {Follower: "other"}, {Learner: "other"}} {
		own.Owner, own.Epoch = "me", 1
		gate := newClusterNode(t, own).actor.partitions.owned[0].gate
		if alone := own.Follower+own.Learner == ""; !gate.Fetch || gate.Direct != alone {
			t.Errorf("%+v has the gate %+v", own, gate)
		}
	}
}

func TestANodeIsNotIdleWhileItsSeedsAreUnacknowledged(t *testing.T) {
	n := newClusterNode(t, cluster.Assignment{Owner: "me", Epoch: 1})
	if !n.actor.report(n.now).Idle {
		t.Fatal("a node without work is not idle")
	}
	n.step(message.AddSeeds{ID: 1, Batches: []*wire.LinkBatch{{Partition: 1}}})
	if n.actor.report(n.now).Idle {
		t.Error("the crawl could end before the seeds have reached their owner")
	}
	n.step(message.Receipt{Receipt: &wire.Receipt{Node: "other", Round: n.actor.forwarder.lastRound, Partitions: []uint32{1}}})
	if !n.actor.report(n.now).Idle {
		t.Error("the node stays busy after the Receipt")
	}
}

func TestARestartedNodeWaitsForItsFormerRemoteWorkers(t *testing.T) {
	const permit = 3 * time.Second
	now, cfg := time.Unix(1e9, 0), settings.Default()
	cfg.Cluster.Listen = ":7000"
	a := newActor(t, now, cfg)
	a.opts.Folder.Clustered = true
	group := &cluster.Group{SettingsHash: settings.Share(cfg).Hash(), Permit: permit, Seats: []cluster.Seat{{ID: "w", Role: status.Worker}}}
	group.Parts[0] = cluster.Assignment{Owner: "me", Epoch: 1}
	if jobs := diskJobs(a.Step(now.Add(permit), message.GroupUpdate{Group: group})); len(jobs) > 0 {
		t.Errorf("it loads partitions while a Worker's permit may be in force: %v", jobs)
	}
	if jobs := diskJobs(a.Step(now.Add(2*permit), message.Tick{})); len(jobs) != 1 {
		t.Errorf("after the permit, its jobs are %v", jobs)
	}
}
