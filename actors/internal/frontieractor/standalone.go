package frontieractor

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// No other node can be given a standalone node's hosts, so its permit never needs to expire.
const standalonePermit = 1000 * 24 * time.Hour

// standalone does for a node without a cluster what the leader does for a cluster: it
// assigns the partitions, grants the permit, takes commands and ends the run. It needs
// none of the leader's rounds to detect the end, since no link can be on its way from another node.
type standalone struct {
	opts       *Options
	frontier   *frontier.Frontier
	partitions *partitions
	committer  *committer
	parked     *parkedCount
	shutdown   *shutdown
	uploads    *lastUploads
	idle       func() bool
	out        *message.Effects

	seeds     []*wire.LinkBatch   // that the node started with; nil after start
	unchecked []message.ReadSeeds // the further pieces of those seeds that start has not looked at
	checking  bool                // start waits for one of them
}

// lead runs in each Actor.doHousekeeping. seeded says that the initial seeds are committed.
func (s *standalone) lead(now time.Time, seeded bool) {
	if s.partitions.update.Group == nil {
		s.assignAll(now)
	}
	group, cfg := s.partitions.update.Group, &s.opts.Frontier.Config
	group.Seeded = seeded
	if s.shutdown.begun() || group.State() != status.Running {
		return
	}
	if limit := int64(cfg.Crawl.MaxBytes); limit > 0 && s.frontier.Totals().Bytes >= limit {
		s.shutdown.begin(now, message.Ended{})
	}
	if !s.idle() {
		return
	}
	parked, neverAnswered := s.parked.count()
	if neverAnswered {
		s.frontier.GiveUp(now)
		return
	}
	waitsForWork := (cfg.Crawl.Daemon || cfg.Recrawl.Enabled && !s.opts.Frontier.Once) && !s.opts.Revisit
	ends := !waitsForWork && s.parked.blocked == 0
	if ends && !s.uploads.done() {
		s.uploads.seal(now)
		if s.uploads.failure(now, patienceAtEnd) != "" {
			s.setPass(now, group.Pass.Finished(parked))
			s.shutdown.begin(now, message.Ended{})
		}
		return
	}
	if ends || !s.opts.Revisit {
		s.setPass(now, group.Pass.Finished(parked))
	}
	if ends {
		ending := cluster.Ending{Finished: true, Stranded: parked, Outage: s.frontier.Totals().Outage, LoginFailure: s.frontier.LoginFailure()}
		s.shutdown.begin(now, message.Ended{Ending: ending})
	}
}

// assignAll gives this node every partition, and a permit for all.
func (s *standalone) assignAll(now time.Time) {
	group := &cluster.Group{Paused: s.opts.Folder.Paused, Pass: s.opts.Folder.Pass}
	for p := range group.Parts {
		group.Parts[p] = cluster.Assignment{Owner: s.opts.Node, Epoch: 1}
	}
	permit := cluster.Permit{Until: now.Add(standalonePermit), Epochs: slices.Repeat([]uint64{1}, model.Partitions)}
	s.partitions.setUpdate(message.GroupUpdate{Group: group, Permit: permit}, standalonePermit)
}

// start runs once the partitions are loaded, and accepts or refuses the run. While a long
// list shows no seed of the folder's crawl, start asks for its next piece, and runs again with that.
func (s *standalone) start(now time.Time, piece []*wire.LinkBatch) {
	totals := s.frontier.Totals()
	otherCrawl, reachedNothing := s.frontier.HoldsOtherCrawl(slices.Concat(s.seeds, piece)), explain.Unreached(totals.Counts)
	s.checking = otherCrawl && len(s.unchecked) > 0
	if s.checking {
		s.out.Send(s.unchecked[0])
		s.unchecked = s.unchecked[1:]
		return
	}
	if otherCrawl && !reachedNothing {
		s.shutdown.begin(now, message.Ended{OtherCrawl: true})
		return
	}
	s.out.Send(message.RunAccepted{})
	if len(s.seeds) > 0 {
		s.recordCrawl()
	}
	if limit := s.opts.Frontier.Config.Crawl.MaxPages; limit > 0 {
		s.frontier.Allow(limit - totals.Pages)
	}
	// A user who runs a crawl again that reached nothing has mended something, and expects another try.
	if reachedNothing && !otherCrawl && !s.opts.Restarted {
		s.frontier.RetryFailures(api.FailureFilter{}) // not Retry, which would give a failed login more tries
	}
	if s.opts.Revisit {
		s.setPass(now, s.partitions.update.Group.Pass.Requested(now))
	}
	s.seeds = nil
}

// setPass stores the state of the pass over all pages, in a commit that a shutdown waits for.
func (s *standalone) setPass(now time.Time, pass model.Pass) {
	group := s.partitions.update.Group
	if pass == group.Pass {
		return
	}
	group.Pass = pass
	value, _ := json.Marshal(pass) // plain values cannot fail
	commit, number := s.committer.flush(now)
	commit.Writes = append(commit.Writes, storage.Write{Partition: storage.Local, Ops: storage.Ops{}.Put([]byte(keyPass), value)})
	s.committer.write(commit, number)
}

// recordCrawl notes that the folder holds a crawl, which the node would bring into a cluster.
func (s *standalone) recordCrawl() {
	if s.opts.Folder.Crawl == "" {
		s.opts.Folder.Crawl = s.opts.Node
		s.committer.writeLocal(storage.Ops{}.Put([]byte(keyCrawl), []byte(s.opts.Node)), nil)
	}
}

func (s *standalone) takeCommand(now time.Time, ask *wire.Ask) {
	switch ask.Verb {
	case wire.Ask_STOP:
		s.shutdown.begin(now, message.Ended{})
		s.out.Add(message.Reply(ask, true, nil))
	case wire.Ask_FORGET:
		s.out.Add(message.Refuse(ask, fmt.Errorf("%w: this crawl has only one node", api.ErrInvalid)))
	default:
		s.setPaused(ask.Verb == wire.Ask_PAUSE, message.Reply(ask, true, nil))
	}
}

// setPaused sends answer once the change is on disk.
func (s *standalone) setPaused(paused bool, answer message.Effect) {
	s.partitions.update.Group.Paused = paused
	ops := storage.Ops{}.Delete([]byte(keyPaused))
	if paused {
		ops = storage.Ops{}.Put([]byte(keyPaused), nil)
	}
	s.committer.writeLocal(ops, message.AnswerReady{Effect: answer})
}
