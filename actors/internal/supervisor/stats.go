package supervisor

import (
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/internal/status"
)

// actorStats keeps each actor's mailbox and its count of restarts, by path, for the status.
type actorStats struct {
	mu     sync.Mutex
	byPath map[string]actorStat
}

type actorStat struct {
	mailbox  actor.Mailbox
	restarts int64
}

func (s *actorStats) update(path string, change func(*actorStat)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byPath == nil {
		s.byPath = map[string]actorStat{}
	}
	stat := s.byPath[path]
	change(&stat)
	s.byPath[path] = stat
}

func (s *actorStats) restarted(path string) { s.update(path, func(a *actorStat) { a.restarts++ }) }

// mailbox gives an actor an unbounded mailbox, since Proto.Actor's bounded one spins
// when it is full. Windows and rounds bound what is sent to it.
func (s *actorStats) mailbox(path string) actor.PropsOption {
	return actor.WithMailbox(func() actor.Mailbox {
		mailbox := actor.Unbounded()()
		s.update(path, func(a *actorStat) { a.mailbox = mailbox })
		return mailbox
	})
}

func (s *actorStats) all() map[string]status.ActorStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := map[string]status.ActorStatus{}
	for path, stat := range s.byPath {
		row := status.ActorStatus{Path: path, Restarts: stat.restarts}
		if stat.mailbox != nil {
			row.Mailbox = stat.mailbox.UserMessageCount()
		}
		rows[path] = row
	}
	return rows
}
