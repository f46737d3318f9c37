package fetch

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/netip"
	"os"
	"runtime/debug"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/coding"
	"github.com/troupe-crawler/troupe/fetch/internal/hold"
	"github.com/troupe-crawler/troupe/fetch/internal/http1"
	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/fetch/internal/warc"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxScratch is the most memory that an exchange keeps for the next, in each of its buffers.
const maxScratch = 16 << 10

// exchange is one request on its way from lease to result. Exchanges are pooled.
type exchange struct {
	*Fetcher
	scratch
	progress
}

// scratch is the memory that one exchange leaves to the next.
type scratch struct {
	headers     []header
	request     []byte
	head        http1.Head
	body        hold.Body
	codings     []coding.Coding
	digest      hash.Hash
	base        urls.Base
	contentType string // the last one; the next is often the same
}

// progress is zero at the start of each exchange.
type progress struct {
	ctx    context.Context
	lease  *wire.Lease
	result *wire.Result
	kind   model.Kind

	archive, visits, process bool

	url    string // the lease's, with the query that a hook gave it
	target transport.Target
	host   *host
	method string
	task   *model.Task // the request, if it is a task or has been through a hook

	conn    *transport.Conn
	source  io.Reader
	addr    netip.Addr
	relayed bool
	start   time.Time

	plan         plan
	framer       http1.Framer
	payload      http1.Payload
	size, framed int64 // of the body so far, without and with its framing
	ended        error // how source ended, once it has
	cut          warc.Cut
	loan         hold.Loan
}

func (f *Fetcher) begin(ctx context.Context, lease *wire.Lease, result *wire.Result) *exchange {
	x, ok := f.exchanges.Get().(*exchange)
	if !ok {
		x = &exchange{Fetcher: f, scratch: scratch{body: f.budget.NewBody()}}
	}
	x.ctx, x.lease, x.result = ctx, lease, result
	x.kind, x.url, x.method = model.Kind(lease.GetKind()), lease.GetUrl(), http.MethodGet
	return x
}

// end gives back all that the exchange holds. It must be deferred, for it also recovers.
func (x *exchange) end() {
	cause := recover()
	if cause != nil {
		x.log.Error("panic while fetching", "url", x.lease.GetUrl(), "panic", cause, "stack", string(debug.Stack()))
		status := x.result.Status
		x.abandon()
		x.result.Status = status
		x.fail(model.ErrPanic, fmt.Sprint("panic: ", cause))
	}
	x.release(transport.Close)
	x.loan.Return()
	x.body.Release()
	if x.result.FetchedAt == 0 {
		x.result.FetchedAt = time.Now().UnixNano()
	}
	if cause == nil && cap(x.request) <= maxScratch && cap(x.head.Raw) <= maxScratch {
		x.progress = progress{}
		x.exchanges.Put(x)
	}
}

// abandon empties the result of all but what politeness needs.
func (x *exchange) abandon() {
	r := x.result
	if r.Spool != "" {
		os.Remove(r.Spool)
	}
	*r = wire.Result{Lease: r.Lease, Unsent: r.Unsent, FetchedAt: r.FetchedAt, Elapsed: r.Elapsed, Received: r.Received}
}

func (x *exchange) release(fate transport.Fate) {
	if x.conn != nil {
		x.transport.Release(x.conn, fate)
		x.conn = nil
	}
}

func (x *exchange) fetch(permitted func() bool) error {
	if err := x.prepare(); err != nil {
		return err
	}
	if err := x.send(permitted); err != nil {
		return err
	}
	if err := x.receiveHead(); err != nil {
		return x.unanswered(err)
	}
	if x.relayed && x.head.Status == http.StatusProxyAuthRequired {
		x.result.Unsent = true
		return failure{model.ErrProxy, errors.New("the proxy refuses the credentials, or wants some (status 407)")}
	}
	x.describe()
	broken := x.receiveBody()
	x.result.Elapsed = int64(time.Since(x.start))
	if x.head.KeepAlive && x.framer.Done() && x.ended == nil && len(x.body.Pending()) == 0 {
		x.release(transport.Keep)
	}
	x.release(transport.Close)
	if broken != nil && (x.ctx.Err() != nil || isDiskError(broken)) {
		return broken
	}
	if err := x.record(); err != nil {
		return err
	}
	if broken != nil && !x.plan.headSuffices {
		return broken
	}
	return x.interpret()
}

func (x *exchange) replay(response io.Reader) error {
	x.locate()
	x.source, x.start = response, time.Now()
	if err := x.receiveHead(); err != nil {
		return err
	}
	x.describe()
	if err := x.receiveBody(); errors.Is(err, errShortBody) {
		x.result.Truncated = true
	} else if err != nil {
		return err
	}
	return x.interpret()
}

func (x *exchange) send(permitted func() bool) (err error) {
	if err = x.ctx.Err(); err != nil {
		return err
	}
	if x.conn, err = x.transport.Acquire(x.ctx, &x.target); err != nil {
		return err
	}
	var authorization string
	if authorization, x.relayed = x.conn.Relay(); authorization != "" {
		x.headers = set(x.headers, header{"Proxy-Authorization", authorization, true})
	}
	x.render(asSent)
	if x.ctx.Err() != nil || permitted != nil && !permitted() {
		x.release(transport.Keep)
		return errNotPermitted
	}
	x.source, x.addr, x.start = x.conn, x.conn.Addr(), time.Now()
	x.result.FetchedAt = x.start.UnixNano()
	sent, err := x.conn.Send(x.start, x.request)
	x.result.Unsent = !sent
	if err != nil {
		return x.unanswered(err)
	}
	return nil
}

// unanswered ends a request that got no head.
func (x *exchange) unanswered(err error) error {
	x.result.Elapsed = int64(time.Since(x.start))
	if x.conn.Reused() && x.result.Received == 0 && kindOf(err) == model.ErrNetwork && x.ctx.Err() == nil {
		x.result.Stale = true
		x.release(transport.Stale)
	}
	return err
}
