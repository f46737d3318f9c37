package gossip

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	lookupTimeout = 3 * time.Second
	routeTimeout  = 500 * time.Millisecond
)

// Port is one of a node's three ports, as its distance from the first.
type Port uint16

// The ports that follow the gossip port.
const (
	ActorPort Port = 1
	RaftPort  Port = 2
)

// Of gives this port's address on the node that gossips at base.
func (p Port) Of(base netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(base.Addr(), base.Port()+uint16(p))
}

// Addresses works out where a node listens, and where others are told to reach it.
func Addresses(listen, advertise string, join []string) (bind, public netip.AddrPort, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	found, err := resolve(ctx, listen, 0)
	if err != nil {
		return bind, public, fmt.Errorf("cluster.listen is %q: %w", listen, err)
	}
	bind = found[0]
	public = bind
	if advertise != "" {
		if found, err = resolve(ctx, advertise, bind.Port()); err != nil {
			return bind, public, fmt.Errorf("cluster.advertise is %q: %w", advertise, err)
		}
		public = found[0]
	}
	if public.Addr().IsUnspecified() {
		public = netip.AddrPortFrom(outwardAddress(join), public.Port())
	}
	return bind, public, nil
}

// resolve gives all addresses of "host:port" or a bare host, IPv4 first.
func resolve(ctx context.Context, text string, defaultPort uint16) ([]netip.AddrPort, error) {
	text = strings.TrimSpace(text)
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		host, digits = strings.Trim(text, "[]"), strconv.Itoa(int(defaultPort))
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 || port > math.MaxUint16-uint64(RaftPort) {
		return nil, errors.New("use host:port with a port from 1 to 65533, as the next two ports are used too")
	}
	ips := []netip.Addr{netip.IPv4Unspecified()}
	if host != "" {
		ips, err = net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return nil, err
		}
	}
	found := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		found[i] = netip.AddrPortFrom(ip.Unmap(), uint16(port))
	}
	slices.SortFunc(found, netip.AddrPort.Compare)
	return slices.Compact(found), nil
}

// outwardAddress picks among this machine's addresses: the one that routes to
// the other nodes, else the first that other machines could reach.
func outwardAddress(join []string) netip.Addr {
	ctx, cancel := context.WithTimeout(context.Background(), routeTimeout)
	defer cancel()
	var own []netip.Addr
	for _, entry := range join {
		found, _ := resolve(ctx, entry, 1)
		for _, peer := range found {
			// Connecting a UDP socket chooses a route and sends nothing.
			if conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer)); err == nil {
				own = appendHost(own, conn.LocalAddr())
				_ = conn.Close()
			}
		}
	}
	routed := len(own)
	assigned, _ := net.InterfaceAddrs()
	for _, address := range assigned {
		own = appendHost(own, address)
	}
	slices.SortStableFunc(own[routed:], func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	if i := slices.IndexFunc(own, netip.Addr.IsGlobalUnicast); i >= 0 {
		return own[i]
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

func appendHost(hosts []netip.Addr, address net.Addr) []netip.Addr {
	var ip net.IP
	switch a := address.(type) {
	case *net.UDPAddr:
		ip = a.IP
	case *net.IPNet:
		ip = a.IP
	}
	if host, ok := netip.AddrFromSlice(ip); ok {
		return append(hosts, host.Unmap())
	}
	return hosts
}
