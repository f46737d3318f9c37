package transport

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	keepaliveEvery   = 10 * time.Second // the least that gRPC allows
	keepaliveTimeout = 5 * time.Second
	window           = 4 << 20
)

// remoteConfig makes node ids the remote's addresses. The connections that gRPC
// is given have had their TLS handshake, so it adds none.
func (t *Transport) remoteConfig() *remote.Config {
	host := t.o.Bind.Addr().String()
	if t.o.Bind.Addr().Is6() {
		host = "[" + host + "]"
	}
	config := remote.Configure(host, int(t.o.Bind.Port()),
		remote.WithAdvertisedHost(t.o.ID),
		remote.WithEndpointWriterBatchSize(1),
		remote.WithEndpointWriterQueueSize(16),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(t.takeConnection),
			grpc.WithNoProxy(),
			grpc.WithStreamInterceptor(t.openStream),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: keepaliveEvery, Timeout: keepaliveTimeout}),
		),
		remote.WithServerOptions(
			grpc.Creds(handshaker{insecure.NewCredentials(), t}),
			grpc.ConnectionTimeout(keepaliveTimeout),
			grpc.WaitForHandlers(true),
			grpc.StaticStreamWindowSize(window),
			grpc.StaticConnWindowSize(window),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: 3 * keepaliveEvery, Timeout: keepaliveTimeout}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: keepaliveEvery / 2, PermitWithoutStream: true}),
			grpc.UnaryInterceptor(refuseCall),
			grpc.StreamInterceptor(t.guardStream),
		))
	config.MaxRetryCount = 1
	return config
}

// takeConnection gives gRPC a session's connection, once.
func (t *Transport) takeConnection(_ context.Context, id string) (net.Conn, error) {
	if s := t.session(id); s != nil && !s.taken.Swap(true) {
		return s.conn, nil
	}
	return nil, net.ErrClosed
}

func (t *Transport) openStream(_ context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	s := t.session(conn.Target())
	if s == nil || s.opened.Swap(true) {
		return nil, errors.New("no connection to that node")
	}
	stream, err := open(s.ctx, desc, conn, method, options...)
	if err != nil {
		s.end()
	}
	s.ClientStream = stream
	return s, nil
}

// handshaker admits nodes that have the secret and ask for this node.
type handshaker struct {
	credentials.TransportCredentials
	transport *Transport
}

func (g handshaker) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, err := g.transport.sockets.Handshake(raw, protocol(g.transport.o.ID))
	if err != nil {
		return nil, nil, err
	}
	return g.TransportCredentials.ServerHandshake(conn)
}

// refuseCall stands before the remote's unary methods, which all panic.
func refuseCall(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "not served")
}

func (t *Transport) guardStream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			t.o.Logger.Warn("dropped a connection over a message that could not be handled", "reason", reason)
			err = status.Errorf(codes.Internal, "%v", reason)
		}
	}()
	return handle(server, framesOnly{stream, t.o.ID})
}

// framesOnly skips batches with anything but frames for this node's inbox. The
// remote would panic over an unknown type, and lets a peer stop any actor.
type framesOnly struct {
	grpc.ServerStream
	id string
}

func (f framesOnly) RecvMsg(m any) error {
	frameType := string(proto.MessageName((*wire.Frame)(nil)))
	for {
		if err := f.ServerStream.RecvMsg(m); err != nil {
			return err
		}
		message, _ := m.(*remote.RemoteMessage)
		batch := message.GetMessageBatch()
		otherType := slices.ContainsFunc(batch.GetTypeNames(), func(name string) bool { return name != frameType })
		otherTarget := slices.ContainsFunc(batch.GetTargets(), func(to *actor.PID) bool {
			return to.GetAddress() != f.id || to.GetId() != inboxName
		})
		if !otherType && !otherTarget {
			return nil
		}
	}
}
