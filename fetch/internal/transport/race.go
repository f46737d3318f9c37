package transport

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"
)

const (
	// attemptDelay is how long an attempt runs before the next address is tried beside it (RFC 8305, section 5).
	attemptDelay = 250 * time.Millisecond
	maxAttempts  = 8
)

// attempt is the result of connecting to one address.
type attempt struct {
	addr    netip.Addr
	tcp     *net.TCPConn
	hasSlot bool // it counts against the limit of addr; false after an error
	err     error
}

// race connects to the first of addrs that answers, as RFC 8305 describes. The next attempt starts when
// one fails, and after attemptDelay at the latest. When race returns, every other attempt has ended, and
// those that also connected have been given to discard. Without a winner it returns all the failures.
func race(ctx context.Context, addrs []netip.Addr, connect func(context.Context, netip.Addr) attempt, discard func(attempt)) (winner attempt, failures []attempt) {
	addrs = addrs[:min(len(addrs), maxAttempts)]
	if len(addrs) == 1 {
		only := connect(ctx, addrs[0])
		if only.err != nil {
			return attempt{}, []attempt{only}
		}
		return only, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended, running := make(chan attempt), 0
	for len(addrs) > 0 || running > 0 {
		var startNext <-chan time.Time
		if len(addrs) > 0 {
			addr := addrs[0]
			addrs, running, startNext = addrs[1:], running+1, time.After(attemptDelay)
			go func() { ended <- connect(ctx, addr) }()
		}
		select {
		case <-startNext:
		case a := <-ended:
			running--
			switch {
			case a.err != nil:
				failures = append(failures, a)
			case winner.addr.IsValid():
				discard(a)
			default:
				winner, addrs = a, nil
				cancel()
			}
		}
	}
	if winner.addr.IsValid() {
		return winner, nil
	}
	return attempt{}, failures
}

func isBusy(a attempt) bool { return errors.Is(a.err, ErrAddressBusy) }
