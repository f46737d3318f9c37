package transport

import (
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/internal/wire"
)

const recentFor = time.Second

// inbox puts messages together again. It is a process with no mailbox, so it
// runs on the connection's goroutine, and TCP slows a sender that is faster.
type inbox struct {
	admits  func(id, crawl string) bool
	deliver func(from string, message []byte)

	mu      sync.Mutex
	senders map[string]*sender
}

// sender is how far another node's messages have come.
type sender struct {
	mu      sync.Mutex
	run     uint64
	number  uint64 // of the last message begun
	partial []byte // that message, while pieces are missing
	heard   time.Time
	expiry  *time.Timer
}

func (i *inbox) SendUserMessage(_ *actor.PID, message any) {
	frame, ok := message.(*wire.Frame)
	if !ok || !i.admits(frame.From, string(frame.Crawl)) {
		return
	}
	s := i.sender(frame.From)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run != frame.Run {
		s.run, s.number, s.partial = frame.Run, 0, nil
	}
	for _, piece := range frame.Pieces {
		if whole, ok := s.add(piece); ok {
			i.deliver(frame.From, whole)
		}
	}
	s.heard = time.Now()
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if s.partial != nil {
		s.expiry = time.AfterFunc(stallTimeout, s.abandon)
	}
}

func (*inbox) SendSystemMessage(*actor.PID, any) {}
func (*inbox) Stop(*actor.PID)                   {}

func (i *inbox) sender(id string) *sender {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.senders[id] == nil {
		i.senders[id] = &sender{}
	}
	return i.senders[id]
}

// heardRecently reports whether a frame has just come from a node.
func (i *inbox) heardRecently(id string) bool {
	s := i.sender(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.heard) < recentFor
}

// abandon frees the message that a silent node was in the middle of.
func (s *sender) abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.heard) >= stallTimeout {
		s.partial = nil
	}
}

// add returns the message that a piece completes. A piece of an earlier
// message, from a connection that a newer one has overtaken, is dropped.
func (s *sender) add(piece *wire.FramePiece) (whole []byte, ok bool) {
	size := int(piece.Size)
	if piece.Number == unnumbered {
		return piece.Data, len(piece.Data) == size
	}
	if piece.Number > s.number && piece.Offset == 0 && piece.Size <= MaxMessage {
		s.number, s.partial = piece.Number, nil
		if len(piece.Data) == size {
			return piece.Data, true
		}
		s.partial = make([]byte, 0, size)
	}
	if piece.Number != s.number || s.partial == nil || size != cap(s.partial) ||
		int(piece.Offset) != len(s.partial) || len(s.partial)+len(piece.Data) > size {
		return nil, false
	}
	s.partial = append(s.partial, piece.Data...)
	if len(s.partial) < size {
		return nil, false
	}
	whole, s.partial = s.partial, nil
	return whole, true
}
