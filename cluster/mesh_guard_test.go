package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// meshProtocols gives the protocol of each of a node's ports.
func meshProtocols(n *meshNode) []string {
	return []string{"troupe-gossip/1", "troupe-actors/3/" + n.id(), "troupe-raft/1/" + n.id()}
}

func (l *meshLab) sockets(secret string) *secure.Sockets {
	keys, err := secure.Derive([]byte(secret))
	l.must(err)
	sockets := secure.NewSockets(keys)
	l.t.Cleanup(sockets.Close)
	return sockets
}

// remoting speaks Proto.Actor's protocol over a connection.
func (l *meshLab) remoting(conn net.Conn) remote.RemotingClient {
	client, err := grpc.NewClient("passthrough:///node", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil }))
	l.must(err)
	l.t.Cleanup(func() { _ = client.Close() })
	return remote.NewRemotingClient(client)
}

func meshBatch(to *meshNode, typeName, text string) *remote.RemoteMessage {
	piece := &wire.FramePiece{Number: 1, Size: uint32(len(text)), Data: []byte(text)}
	frame, _ := proto.Marshal(&wire.Frame{From: text, Pieces: []*wire.FramePiece{piece}})
	return &remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: &remote.MessageBatch{
		TypeNames: []string{typeName},
		Targets:   []*actor.PID{actor.NewPID(to.id(), "cluster-inbox")},
		Envelopes: []*remote.MessageEnvelope{{MessageData: frame}},
	}}}
}

func TestMeshRefusesAPeerWithoutTheSecret(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 2, 1)
	home, outsider := lab.nodes[0], lab.nodes[1]
	wrong := strings.ToUpper(meshSecret)
	outsider.options.Config.Cluster.SecretFile = meshSecretFile(t, wrong)
	lab.start(home, outsider)
	lab.awaitWaiting(outsider, "secret of the node at "+meshAddress(home.port), "does not match")
	for _, n := range lab.nodes {
		lab.until("both to log it", func() bool { return strings.Contains(n.logged(), "does not match") })
	}

	for offset, protocol := range meshProtocols(home) {
		address := meshAddress(home.port + offset)
		if _, err := lab.sockets(wrong).Dial(address, protocol, 10*time.Second); !errors.Is(err, secure.ErrWrongSecret) {
			t.Errorf("port +%d with another secret: %v", offset, err)
		}
		// A client that trusts anyone must be stopped by the node's own check.
		conn, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{protocol}}) //nolint:gosec // see above
		lab.must(err)
		if _, err := conn.Read(make([]byte, 1)); err == nil || !strings.Contains(err.Error(), "certificate required") {
			t.Errorf("port +%d with no certificate: %v", offset, err)
		}
		_ = conn.Close()
	}
	plain, err := net.Dial("tcp", meshAddress(home.port+1))
	lab.must(err)
	stream, err := lab.remoting(plain).Receive(t.Context())
	if err == nil {
		_ = stream.Send(meshBatch(home, "troupe.Frame", "in the clear"))
		_, _ = stream.Recv()
	}
	if len(home.received()) > 0 || len(home.Peers()) != 1 || len(outsider.Peers()) != 1 || outsider.Leader() != "" {
		t.Errorf("the outsider got in: messages %q, peers %v", home.received(), home.Peers())
	}
}

func TestMeshOutlivesJunkAndUnknownMessages(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 2, 2)
	n := lab.nodes[0]
	lab.start(lab.nodes...)
	lab.commitState("before", lab.nodes...)
	sockets, random := lab.sockets(meshSecret), rand.NewChaCha8([32]byte{2})
	junk := func(first int) []byte {
		data := make([]byte, 40*(first+1))
		_, _ = random.Read(data)
		data[0] = byte(first) // gossip's and raft's message type
		return data
	}
	for first := range 14 {
		packets, err := net.Dial("udp", meshAddress(n.port))
		lab.must(err)
		_, _ = packets.Write(junk(first))
		_ = packets.Close()
		for offset, protocol := range meshProtocols(n) {
			plain, err := net.Dial("tcp", meshAddress(n.port+offset))
			lab.must(err)
			secured, err := sockets.Dial(meshAddress(n.port+offset), protocol, 10*time.Second)
			lab.must(err)
			for _, conn := range []meshHalfCloser{plain.(*net.TCPConn), secured} {
				_, _ = conn.Write(junk(first))
				_ = conn.CloseWrite()
				_ = conn.SetReadDeadline(time.Now().Add(20 * time.Second))
				if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Fatalf("port +%d keeps a connection that sent junk", offset)
				}
				_ = conn.Close()
			}
		}
	}

	conn, err := sockets.Dial(meshAddress(n.port+1), meshProtocols(n)[1], 10*time.Second)
	lab.must(err)
	client := lab.remoting(conn)
	if _, err := client.ListProcesses(t.Context(), &remote.ListProcessesRequest{}); err == nil {
		t.Error("the node lists its actors")
	}
	stream, err := client.Receive(t.Context())
	lab.must(err)
	lab.must(stream.Send(meshBatch(n, "troupe.FromANewerVersion", "unknown")))
	lab.must(stream.Send(meshBatch(n, "troupe.Frame", "known")))
	lab.until("the frame behind the unknown message", func() bool { return n.got("known") })
	broken := meshBatch(n, "troupe.Frame", "broken")
	broken.GetMessageBatch().Targets = nil
	lab.must(stream.Send(broken))
	if _, err := stream.Recv(); err == nil {
		t.Error("a batch with no target was taken")
	}

	lab.commitState("after", lab.nodes...)
	lab.reach(lab.nodes[1], n, "still there")
}

type meshHalfCloser interface {
	net.Conn
	CloseWrite() error
}
