package core

import (
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func newKeeper(t *testing.T, now time.Time, cfg settings.Config) *Keeper {
	k, err := NewKeeper(now, KeeperOptions{
		Node: "me", Incarnation: 1, Frontier: frontier.Options{Config: cfg}, Folder: Folder{Positions: new(cluster.Positions)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func diskJobs(effects []Effect) (jobs []DiskJob) {
	for _, e := range effects {
		if e.To.Part == ToDisk {
			jobs = append(jobs, e.Message.(DiskJob))
		}
	}
	return jobs
}

func TestAStalledDiskDoesNotCollectOwnersMessages(t *testing.T) {
	now, cfg := time.Unix(1e9, 0), settings.Default()
	cfg.Cluster.Listen = ":7000"
	k, g := newKeeper(t, now, cfg), &cluster.Group{SettingsHash: settings.Share(cfg).Hash()}
	g.Parts[0] = cluster.Assignment{Owner: "owner", Follower: "me", Epoch: 1}
	k.Step(now, Orders{Group: g})
	probe := &wire.Replicate{Node: "owner", Pieces: []*wire.Piece{{Epoch: 1}}}
	var jobs []DiskJob
	for range 10 * maxFollowing {
		jobs = append(jobs, diskJobs(k.Step(now, probe))...)
	}
	if len(jobs) != maxFollowing {
		t.Fatalf("%d jobs wait for the disk", len(jobs))
	}
	done, _ := jobs[0].Run(memstore.New())
	if k.Step(now, done); len(diskJobs(k.Step(now, probe))) != 1 {
		t.Error("it does not go on when the disk does")
	}
}

func TestACrawlWhoseSeedsWereAddedLaterIsBroughtToACluster(t *testing.T) {
	now, store := time.Unix(1e9, 0), memstore.New()
	var seeds frontier.Seeds
	seeds.Add("http://example.org/", false)
	for _, job := range diskJobs(newKeeper(t, now, settings.Default()).Step(now, Sow{1, seeds.Parcels()})) {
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
	k := newKeeper(t, now, cfg)
	for _, epoch := range []uint64{1, 3} {
		g := &cluster.Group{Version: epoch, SettingsHash: settings.Share(cfg).Hash(), Seeded: true}
		g.Parts[0] = cluster.Assignment{Owner: "me", Epoch: epoch}
		orders := Orders{Group: g, Permit: cluster.Permit{Until: now.Add(time.Second), Epochs: []uint64{epoch}}}
		for jobs := diskJobs(k.Step(now, orders)); len(jobs) > 0; jobs = jobs[1:] {
			if done, err := jobs[0].Run(store); err != nil {
				t.Fatal(err)
			} else if done != nil {
				jobs = append(jobs, diskJobs(k.Step(now, done))...)
			}
		}
		if h := k.parts[0]; h.epoch != epoch || !h.gate.Fetch {
			t.Fatalf("in epoch %d it holds %+v", epoch, h)
		}
	}
}
