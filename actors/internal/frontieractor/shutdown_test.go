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

// bench runs an Actor on a store in memory, and keeps the reason for which it stops.
type bench struct {
	*testing.T
	actor *Actor
	now   time.Time
	store *memstore.Store
	ended *message.Ended
	// dropsReads leaves the Actor's reads undone, as a crash does.
	dropsReads bool
}

// newBench returns a daemon whose seen set spills at 50 members.
func newBench(t *testing.T) *bench {
	now, cfg := time.Unix(1e9, 0), settings.Default()
	cfg.Limits.SeenMemory, cfg.Crawl.Daemon = 1000, true
	return &bench{T: t, actor: newActor(t, now, cfg), now: now, store: memstore.New()}
}

// run passes the Actor the messages, and the answers to its disk jobs, until all is committed.
func (b *bench) run(inbox ...message.Message) {
	for ; len(inbox) > 0; inbox = inbox[1:] {
		b.now = b.now.Add(commitEvery)
		effects := b.actor.Step(b.now, inbox[0])
		for _, e := range effects {
			if stopped, ok := e.Message.(message.FrontierStopped); ok && b.ended == nil {
				b.ended = &stopped.Ended
			}
		}
		for _, job := range diskJobs(effects) {
			if _, isRead := job.(message.Read); isRead && b.dropsReads {
				continue
			}
			if answer, err := job.Run(b.store); err != nil {
				b.Fatal(err)
			} else if answer != nil {
				inbox = append(inbox, answer)
			}
		}
		if len(inbox) == 1 && !b.actor.committer.flushed() {
			inbox = append(inbox, message.Tick{})
		}
	}
}

func deliverSeeds(host string, n int) message.Delivery {
	var seeds frontier.Seeds
	for i := range n {
		seeds.Add(fmt.Sprint("http://", host, "/", i), false)
	}
	return message.Delivery{Delivery: &wire.Delivery{Node: "me", Batches: seeds.Batches()}}
}

func TestAStopChecksAllCandidatesFirst(t *testing.T) {
	const pages = 3000 // several batches
	b, delivery := newBench(t), deliverSeeds("example.org", pages)
	b.run(message.Recheck{})
	b.run(delivery)
	b.run(delivery, message.Stop{})
	if b.ended == nil || b.ended.Counts.Queued != pages {
		t.Errorf("it stopped with %+v, want %d queued URLs", b.ended, pages)
	}
}

func TestARefusedRunLeavesTheCandidatesAlone(t *testing.T) {
	const pages = 1500 // a full batch
	b, delivery := newBench(t), deliverSeeds("example.org", pages)
	b.run(message.Recheck{})
	b.run(delivery)
	b.dropsReads = true
	b.run(delivery)

	other := b.actor.opts
	other.Incarnation, other.Seeds = 1<<32, deliverSeeds("example.com", 1).Batches
	var err error
	b.actor, err = New(b.now, other)
	if err != nil {
		t.Fatal(err)
	}
	b.dropsReads = false
	b.run(message.Recheck{})
	if queued := b.actor.frontier.Totals().Queued; b.ended == nil || !b.ended.OtherCrawl || queued != 2*pages {
		t.Errorf("it stopped with %+v, and has %d queued URLs and candidates", b.ended, queued)
	}
}
