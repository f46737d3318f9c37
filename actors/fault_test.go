package actors

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence"
)

// restarts reads the last run's troupe_actor_restarts_total for a kind of actor.
func (l *lab) restarts(actor string) float64 {
	l.Helper()
	families, _ := l.node.tree.Control.Metrics.Registry.Gather() // the gauges may be gone with the actors
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "troupe_actor_restarts_total" && m.GetLabel()[0].GetValue() == actor {
				return m.GetCounter().GetValue()
			}
		}
	}
	return 0
}

func TestPanicInAnActorLosesNothing(t *testing.T) {
	isResult := func(m message.Message) bool {
		switch m.(type) {
		case message.Result, message.LeaseEnded, message.Fetched:
			return true
		}
		return false
	}
	moments := []struct {
		name     string
		slowPage string // a page whose answer waits for the panic
		now      func(site *labSite, m message.Message) bool
	}{
		{"at its start", "/", func(*labSite, message.Message) bool { return true }},
		{"while a request is open", "/7", func(site *labSite, _ message.Message) bool { return site.requests("/7") > 0 }},
		{"with a result in hand", "", func(site *labSite, m message.Message) bool { return site.requests("/12") > 0 && isResult(m) }},
		{"with the last", "", func(site *labSite, m message.Message) bool { return site.requests("/29") > 0 && isResult(m) }},
	}
	for _, actor := range []string{"master", "frontier", "worker", "heartbeat"} {
		for _, moment := range moments {
			if actor == "heartbeat" && moment.slowPage == "" {
				continue // it sees no results
			}
			t.Run(actor+" "+moment.name, func(t *testing.T) {
				t.Parallel()
				var fired atomic.Bool
				panicked := make(chan struct{})
				site := serveLab(t, func(_ http.ResponseWriter, r *http.Request) bool {
					if r.URL.Path == moment.slowPage {
						select {
						case <-panicked:
						case <-r.Context().Done():
						}
					}
					return false
				})
				l := newLab(t, site.url+"/")
				l.faults.Receive = func(kind string, m message.Message) {
					if kind == actor && moment.now(site, m) && fired.CompareAndSwap(false, true) {
						close(panicked)
						panic("an injected fault")
					}
				}
				l.crawl()
				l.expectTree(site, 0)
				if log := l.log.String(); !strings.Contains(log, "an injected fault") || !strings.Contains(log, "fault_test.go") {
					t.Errorf("the log lacks the panic or its stack:\n%s", log)
				}
				if n := l.restarts(actor); n != 1 {
					t.Errorf("%v restarts are counted:\n%s", n, &l.log)
				}
			})
		}
	}
}

func TestPanicDuringAStopStillStops(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	site := serveLab(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/5" {
			stop()
		}
		return false
	})
	l := newLab(t, site.url+"/")
	var fired atomic.Bool
	l.faults.Receive = func(_ string, m message.Message) {
		if m == (message.Stop{}) && fired.CompareAndSwap(false, true) {
			panic("an injected fault")
		}
	}
	if l.must(l.run(ctx)); !fired.Load() {
		t.Error("nothing panicked")
	}
	l.crawl()
	l.expectTree(site, 0)
}

func TestActorThatKeepsFailingEndsTheRun(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup // they mostly wait out a back-off, so they need no processor each
	defer all.Wait()
	for _, actor := range []string{"master", "frontier", "worker", "heartbeat"} {
		fail := func(t *testing.T) {
			var broken atomic.Bool
			broken.Store(true)
			site := serveLab(t, func(_ http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == "/7" && broken.Load() {
					<-r.Context().Done()
				}
				return false
			})
			l := newLab(t, site.url+"/")
			l.faults.Receive = func(kind string, _ message.Message) {
				if kind == actor && broken.Load() && site.requests("/7") > 0 {
					panic("an injected fault")
				}
			}
			if err := l.run(t.Context()); err == nil || !strings.Contains(err.Error(), "the "+actor+" keeps failing: panic: an injected fault") {
				t.Errorf("got %v", err)
			}
			broken.Store(false)
			l.crawl()
			l.expectTree(site, 0)
		}
		all.Go(func() { t.Run(actor, fail) })
	}
}

func TestFailureAtEachStepOfACommitLosesNothing(t *testing.T) {
	const longLinks = 2400 // with their 7 KB each, more than one transaction holds, though a chunk's compression halves them
	var longFolder strings.Builder
	for longFolder.Len() < 7300 {
		longFolder.WriteString(rand.Text())
	}
	for _, step := range storage.Steps() {
		t.Run(step.String(), func(t *testing.T) {
			t.Parallel()
			others := 0
			if step == storage.StepJournal || step == storage.StepMark || step == storage.StepClear {
				others = longLinks
			}
			site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == "/20" {
					fmt.Fprintf(w, `<base href="/long%s/">`, longFolder.String())
					for i := range others {
						fmt.Fprintf(w, `<a href=%d>x</a>`, i)
					}
				}
				return false
			})
			l := newLab(t, site.url+"/")
			l.cfg.Crawl.MaxPages = labPages // the long links stay queued
			l.cfg.Politeness.Delay = 5 * time.Millisecond
			if others == 0 {
				l.cfg.Output.RotateSize = 4000
			}
			var fired atomic.Bool
			l.faults.Commit = func(s storage.Step) error {
				if s == step && site.requests("/3") > 0 && fired.CompareAndSwap(false, true) {
					return errors.New("an injected fault")
				}
				return nil
			}
			status := l.crawl()
			l.expectTree(site, 0)
			if status.Done != labPages || status.Queued != int64(others) {
				t.Errorf("the counts are %+v", status.Counts)
			}
			if n := l.restarts("frontier"); n != 1 || !strings.Contains(l.log.String(), "an injected fault") {
				t.Errorf("%v restarts are counted:\n%s", n, &l.log)
			}
		})
	}
}

func TestLowDiskStopsTheRunAndLosesNothing(t *testing.T) {
	site := serveLab(t, nil)
	l := newLab(t, site.url+"/")
	l.faults.Commit = func(s storage.Step) error {
		if s == storage.StepAppend && site.requests("/20") > 0 {
			return persistence.ErrDiskLow
		}
		return nil
	}
	if err := l.run(t.Context()); !errors.Is(err, persistence.ErrDiskLow) || l.restarts("frontier") != 0 {
		t.Errorf("got %v:\n%s", err, &l.log)
	}
	before := site.requests("")
	l.faults.Commit, l.cfg.Output.MinFree = nil, 1<<60
	if err := l.run(t.Context()); !errors.Is(err, persistence.ErrDiskLow) || site.requests("") != before {
		t.Errorf("still without room, it made %d requests and ended with %v", site.requests("")-before, err)
	}
	l.cfg.Output.MinFree = 0
	l.crawl()
	l.expectTree(site, 0)
}
