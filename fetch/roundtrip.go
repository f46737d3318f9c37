package fetch

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/model"
)

// roundTrip is one request's use of a connection.
type roundTrip struct {
	transport *transport.Transport

	// Invariant: conn is not nil from connect until release, and every exchange
	// ends with a release. Otherwise the pool would lose room for good.
	conn  *transport.Conn
	addr  netip.Addr // the server's; invalid behind a proxy
	start time.Time  // when the request was written
}

// connect gets a connection and encodes the request for it. It asks permitted last,
// because connecting can take longer than the node's permit to fetch lasts.
func (t *roundTrip) connect(ctx context.Context, r *request, permitted func() bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	conn, err := t.transport.Acquire(ctx, &r.target)
	if err != nil {
		return err
	}
	t.conn, t.addr = conn, conn.Addr()
	if authorization, proxied := conn.HTTPProxy(); proxied {
		r.useHTTPProxy(authorization)
	}
	r.encode(asSent)
	if ctx.Err() != nil || permitted != nil && !permitted() {
		t.release(transport.Keep)
		return errNotPermitted
	}
	return nil
}

// send writes the request, and notes in the result when it did and whether any byte left.
func (t *roundTrip) send(encoded []byte, r result) error {
	t.start = time.Now()
	r.FetchedAt = t.start.UnixNano()
	sent, err := t.conn.Send(t.start, encoded)
	r.Unsent = !sent
	return err
}

// explain marks an error of the connection as errLostRoute if this machine's own network caused it.
func (t *roundTrip) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || isDiskError(err) {
		return err
	}
	if kind := kindOf(err); (kind == model.ErrNetwork || kind == model.ErrTimeout) && t.transport.LostRoute(t.conn) {
		return fmt.Errorf("%w: %w", errLostRoute, err)
	}
	return err
}

// release returns the connection to the transport, unless that has been done.
func (t *roundTrip) release(next transport.Disposition) {
	if t.conn != nil {
		t.transport.Release(t.conn, next)
		t.conn = nil
	}
}

func (t *roundTrip) reset() {
	t.release(transport.Close)
	*t = roundTrip{transport: t.transport}
}
