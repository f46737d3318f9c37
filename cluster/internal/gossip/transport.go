package gossip

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
)

const (
	gossipProtocol = "troupe-gossip/1"
	maxPacket      = 64 << 10
)

// transport is memberlist's network. Unlike the stock one it puts streams
// behind TLS, which tells a wrong secret from silence, and can cut them.
type transport struct {
	public   netip.AddrPort
	sockets  *secure.Sockets
	tcp      net.Listener
	udp      *net.UDPConn
	packets  chan *memberlist.Packet
	streams  chan net.Conn
	received sync.WaitGroup
}

func listen(bind, public netip.AddrPort, keys secure.Keys) (*transport, error) {
	tcp, err := net.Listen("tcp", bind.String())
	if err != nil {
		return nil, err
	}
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(bind))
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	return &transport{
		public: public, sockets: secure.NewSockets(keys), tcp: tcp, udp: udp,
		packets: make(chan *memberlist.Packet), streams: make(chan net.Conn),
	}, nil
}

func (t *transport) serve(accept func(net.Conn)) {
	t.sockets.Serve(t.tcp, accept)
	t.received.Go(t.receive)
}

func (t *transport) receive() {
	buffer := make([]byte, maxPacket)
	for {
		n, from, err := t.udp.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil || n == 0 {
			continue
		}
		select {
		case t.packets <- &memberlist.Packet{Buf: bytes.Clone(buffer[:n]), From: from, Timestamp: time.Now()}:
		case <-t.sockets.Done():
			return
		}
	}
}

func (t *transport) passToMemberlist(conn net.Conn) {
	select {
	case t.streams <- conn:
	case <-t.sockets.Done():
	}
}

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.public.Addr().AsSlice(), int(t.public.Port()), nil
}

func (t *transport) WriteTo(packet []byte, address string) (time.Time, error) {
	to, err := netip.ParseAddrPort(address)
	if err == nil {
		_, err = t.udp.WriteToUDPAddrPort(packet, to)
	}
	return time.Now(), err
}

func (t *transport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	conn, err := t.sockets.Dial(address, gossipProtocol, timeout)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *transport) StreamCh() <-chan net.Conn           { return t.streams }

func (t *transport) Shutdown() error {
	t.sockets.Close()
	_ = t.tcp.Close() // already closed, unless it was never served
	err := t.udp.Close()
	t.received.Wait()
	return err
}
