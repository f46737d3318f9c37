package carrier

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
func (c *Carrier) remoteConfig() *remote.Config {
	host := c.o.Bind.Addr().String()
	if c.o.Bind.Addr().Is6() {
		host = "[" + host + "]"
	}
	config := remote.Configure(host, int(c.o.Bind.Port()),
		remote.WithAdvertisedHost(c.o.ID),
		remote.WithEndpointWriterBatchSize(1),
		remote.WithEndpointWriterQueueSize(16),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(c.lend),
			grpc.WithNoProxy(),
			grpc.WithStreamInterceptor(c.openStream),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: keepaliveEvery, Timeout: keepaliveTimeout}),
		),
		remote.WithServerOptions(
			grpc.Creds(greeter{insecure.NewCredentials(), c}),
			grpc.ConnectionTimeout(keepaliveTimeout),
			grpc.WaitForHandlers(true),
			grpc.StaticStreamWindowSize(window),
			grpc.StaticConnWindowSize(window),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: 3 * keepaliveEvery, Timeout: keepaliveTimeout}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: keepaliveEvery / 2, PermitWithoutStream: true}),
			grpc.UnaryInterceptor(refuseCall),
			grpc.StreamInterceptor(c.guardStream),
		))
	config.MaxRetryCount = 1
	return config
}

// lend gives gRPC a session's connection, once.
func (c *Carrier) lend(_ context.Context, id string) (net.Conn, error) {
	if s := c.session(id); s != nil && !s.lent.Swap(true) {
		return s.conn, nil
	}
	return nil, net.ErrClosed
}

func (c *Carrier) openStream(_ context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	s := c.session(conn.Target())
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

// greeter admits holders of the secret that ask for this node.
type greeter struct {
	credentials.TransportCredentials
	carrier *Carrier
}

func (g greeter) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, err := g.carrier.sockets.Greet(raw, protocolPrefix+g.carrier.o.ID)
	if err != nil {
		return nil, nil, err
	}
	return g.TransportCredentials.ServerHandshake(conn)
}

// refuseCall stands before the remote's unary methods, which all panic.
func refuseCall(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "not served")
}

func (c *Carrier) guardStream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			c.o.Logger.Warn("dropped a connection over a message that could not be handled", "reason", reason)
			err = status.Errorf(codes.Internal, "%v", reason)
		}
	}()
	return handle(server, framesOnly{stream, c.o.ID})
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
