package transport

import (
	"log/slog"
	"net"
	"net/netip"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
)

// The peer does the handshake and then reads nothing, as a frozen process does.
func TestCloseLeavesNoWriterBehindAFrozenPeer(t *testing.T) {
	keys, err := secure.Derive([]byte("a secret"))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	frozen, connected := secure.NewSockets(keys), make(chan struct{}, 100)
	defer frozen.Close()
	frozen.Serve(listener, func(raw net.Conn) {
		if conn, err := frozen.Handshake(raw, protocol("frozen")); err == nil {
			_, _ = conn.Read(make([]byte, 1))
			connected <- struct{}{}
		}
	})
	var warnings strings.Builder
	logger := slog.New(slog.NewTextHandler(&warnings, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c, err := Open(Options{
		ID: "self", Bind: netip.MustParseAddrPort("127.0.0.1:0"), Keys: keys, Logger: logger,
		System: actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return logger })),
		Locate: func(string) (string, bool) { return listener.Addr().String(), true },
		Crawl:  func() string { return "" },
	})
	if err != nil {
		t.Fatal(err)
	}
	message := make([]byte, 1<<20)
	for range 200 {
		c.Send("frozen", message)
	}
	<-connected
	c.Reset("frozen")
	c.Close()

	var stacks strings.Builder
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		stacks.Reset()
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
		if !strings.Contains(stacks.String(), "protoactor") && !strings.Contains(stacks.String(), "grpc") {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal(stacks.String())
		}
	}
	logger.Warn("the end") // takes the handler's lock, which orders the read below
	if strings.Count(warnings.String(), "\n") != 1 {
		t.Errorf("the remote noticed a failure:\n%s", warnings.String())
	}
}
