package frontieractor

import (
	"fmt"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestAStopChecksAllCandidatesFirst(t *testing.T) {
	const pages = 3000 // several batches
	now, cfg, store := time.Unix(1e9, 0), settings.Default(), memstore.New()
	cfg.Limits.SeenMemory, cfg.Crawl.Daemon = 1000, true
	a, counted := newActor(t, now, cfg), int64(-1)
	run := func(inbox ...message.Message) {
		for ; len(inbox) > 0 && counted < 0; inbox = inbox[1:] {
			now = now.Add(commitEvery)
			effects := a.Step(now, inbox[0])
			for _, e := range effects {
				if stopped, ok := e.Message.(message.FrontierStopped); ok {
					counted = stopped.Ended.Counts.Queued
				}
			}
			for _, job := range diskJobs(effects) {
				if answer, err := job.Run(store); err != nil {
					t.Fatal(err)
				} else if answer != nil {
					inbox = append(inbox, answer)
				}
			}
			if len(inbox) == 1 && !a.committer.flushed() {
				inbox = append(inbox, message.Tick{})
			}
		}
	}
	var seeds frontier.Seeds
	for i := range pages {
		seeds.Add(fmt.Sprint("http://example.org/", i), false)
	}
	delivery := message.Delivery{Delivery: &wire.Delivery{Node: "me", Batches: seeds.Batches()}}
	run(message.Recheck{})
	run(delivery)
	run(delivery, message.Stop{})
	if counted != pages {
		t.Errorf("it stopped with %d queued URLs, want %d", counted, pages)
	}
}
