package transport

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
)

// writerTimeout bounds the wait for the remote's writer once its connection is gone.
const writerTimeout = 300 * time.Millisecond

// session is one connection, and the gRPC stream that the remote's writer sees on it.
//
// Invariant: the writer sees no failure. It would sleep for two seconds, log
// errors about a peer that is merely away, and announce its end late enough to
// take its successor with it. A failure ends the session instead, and the peer
// then stops the writer.
type session struct {
	grpc.ClientStream // nil until opened, and if that failed

	conn      net.Conn
	taken     atomic.Bool // gRPC has been given conn
	opened    atomic.Bool // the writer has opened its stream
	ctx       context.Context
	cancel    context.CancelFunc
	written   chan struct{}
	used      bool // a frame was written; for the peer's goroutine
	connected bool // the writer has had its connect response
}

func newSession(conn net.Conn) *session {
	ctx, cancel := context.WithCancel(context.Background())
	return &session{conn: conn, ctx: ctx, cancel: cancel, written: make(chan struct{}, 1)}
}

func (s *session) end() {
	s.cancel()
	_ = s.conn.Close()
}

// awaitWritten waits until the writer is done with the frame that it was
// given, and reports whether the session goes on.
func (s *session) awaitWritten() bool {
	select {
	case <-s.written:
		s.used = true
		return s.ctx.Err() == nil
	case <-s.ctx.Done():
	}
	select {
	case <-s.written:
	case <-time.After(writerTimeout):
	}
	return false
}

// finish waits until the other node has read everything, or the connection is cut.
func (s *session) finish() {
	if s.used {
		_ = s.ClientStream.CloseSend()
		<-s.ctx.Done()
	}
	s.end()
}

func (s *session) SendMsg(m any) error {
	if s.ctx.Err() != nil || s.ClientStream.SendMsg(m) != nil {
		s.end()
	}
	if message, ok := m.(*remote.RemoteMessage); ok && message.GetMessageBatch() != nil {
		select {
		case s.written <- struct{}{}:
		default:
		}
	}
	return nil
}

func (s *session) RecvMsg(m any) error {
	if s.connected {
		if s.ctx.Err() == nil {
			_ = s.ClientStream.RecvMsg(m) // whatever follows the connect response is the end
		}
		s.end()
		return io.EOF
	}
	s.connected = true
	if s.ctx.Err() != nil || s.ClientStream.RecvMsg(m) != nil {
		s.end()
	}
	if message, ok := m.(*remote.RemoteMessage); ok {
		message.MessageType = &remote.RemoteMessage_ConnectResponse{ConnectResponse: &remote.ConnectResponse{}}
	}
	return nil
}

// CloseSend has nothing to do: a writer is stopped only after its session has ended.
func (s *session) CloseSend() error { return nil }
