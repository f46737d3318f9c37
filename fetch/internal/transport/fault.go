package transport

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
)

// OutOfFiles reports whether err says that the process, or the system, may open no more files.
func OutOfFiles(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok { // it keeps only the text of its cause
		return strings.Contains(dns.Err, syscall.EMFILE.Error())
	}
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// connectError turns the failures at a host's addresses into one error, and says whether this machine caused them.
// An address without a route tells nothing about the host, so the failure at any other address takes precedence.
func connectError(failures []attempt, network localNetwork) error {
	if slices.ContainsFunc(failures, isBusy) {
		return ErrAddressBusy
	}
	var routed error
	for _, a := range failures {
		switch {
		case OutOfFiles(a.err):
			return &Error{model.ErrConnect, model.FaultFiles, a.err}
		case errors.Is(a.err, syscall.ECONNREFUSED):
		case !network.hasRoute(a.addr):
			continue
		case errors.Is(a.err, syscall.EADDRNOTAVAIL), errors.Is(a.err, syscall.ENOBUFS), errors.Is(a.err, syscall.ENOMEM):
			return &Error{model.ErrConnect, model.FaultNetwork, a.err}
		}
		if routed == nil {
			routed = a.err
		}
	}
	if routed != nil {
		return &Error{Kind: model.ErrConnect, Err: routed}
	}
	// Waiting does not give a machine IPv6. Were this an own fault, one link to such a host would keep a crawl from finishing.
	if !slices.ContainsFunc(failures, func(a attempt) bool { return a.addr.Is4() }) && network.isIPv4Only() {
		return &Error{Kind: model.ErrConnect, Err: fmt.Errorf("the host has only IPv6 addresses, and this machine has only IPv4: %w", failures[0].err)}
	}
	return &Error{model.ErrConnect, model.FaultNetwork, failures[0].err}
}

// LostRoute reports whether this machine has no route to c's peer any more, which explains why c broke or fell silent.
func (t *Transport) LostRoute(c *Conn) bool { return !t.network.hasRoute(c.peer) }

// localNetwork answers questions about this machine's own network. It sends no packet.
type localNetwork interface {
	// hasRoute is false only if a packet for addr certainly cannot leave.
	hasRoute(addr netip.Addr) bool
	// isIPv4Only reports whether the machine is connected, but has no public IPv6 address.
	isIPv4Only() bool
}

type systemNetwork struct {
	mu      sync.Mutex
	readAt  time.Time
	running map[netip.Addr]bool // never changed once it is stored
}

// addrs returns interfaceAddrs as of the last second. Reading them is slow on a machine with many interfaces.
func (n *systemNetwork) addrs() map[netip.Addr]bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.readAt) > time.Second {
		n.readAt, n.running = time.Now(), interfaceAddrs()
	}
	return n.running
}

func (n *systemNetwork) hasRoute(addr netip.Addr) bool {
	// Connecting a UDP socket only looks up the route.
	probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(addr, 9)))
	if err != nil {
		noRoute := []error{syscall.ENETUNREACH, syscall.EHOSTUNREACH, syscall.ENETDOWN, syscall.EADDRNOTAVAIL, syscall.EAFNOSUPPORT}
		return !slices.ContainsFunc(noRoute, func(errno error) bool { return errors.Is(err, errno) })
	}
	defer probe.Close()
	if addr.IsLoopback() {
		return true
	}
	// An interface keeps its routes while its cable is out.
	running, known := n.addrs()[probe.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()]
	return running || !known
}

func (n *systemNetwork) isIPv4Only() bool {
	var four, six bool
	for addr, running := range n.addrs() {
		if running && addr.IsGlobalUnicast() {
			four, six = four || addr.Is4(), six || addr.Is6() && !addr.IsPrivate()
		}
	}
	return four && !six
}

// interfaceAddrs returns this machine's addresses, each with whether its interface has a link. It leaves out what cannot be read.
func interfaceAddrs() map[netip.Addr]bool {
	running := map[netip.Addr]bool{}
	interfaces, _ := net.Interfaces()
	for _, each := range interfaces {
		addrs, _ := each.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				running[prefix.Addr()] = running[prefix.Addr()] || each.Flags&net.FlagRunning != 0
			}
		}
	}
	return running
}
