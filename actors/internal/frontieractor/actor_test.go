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
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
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
	now, cfg, store := time.Unix(1e9, 0), settings.Default(), memstore.New()
	cfg.Cluster.Listen = ":7000"
	a := newActor(t, now, cfg)
	for _, epoch := range []uint64{1, 3} {
		g := &cluster.Group{Version: epoch, SettingsHash: settings.Share(cfg).Hash(), Seeded: true}
		g.Parts[0] = cluster.Assignment{Owner: "me", Epoch: epoch}
		update := message.GroupUpdate{Group: g, Permit: cluster.Permit{Until: now.Add(time.Second), Epochs: []uint64{epoch}}}
		for jobs := diskJobs(a.Step(now, update)); len(jobs) > 0; jobs = jobs[1:] {
			if done, err := jobs[0].Run(store); err != nil {
				t.Fatal(err)
			} else if done != nil {
				jobs = append(jobs, diskJobs(a.Step(now, done))...)
			}
		}
		if own := a.partitions.owned[0]; own.epoch != epoch || !own.gate.Fetch {
			t.Fatalf("in epoch %d its ownership is %+v", epoch, own)
		}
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
