package fetch

import (
	"errors"
	"net"
	"strings"
	"time"
	"unicode"

	"github.com/troupe-crawler/troupe/fetch/internal/hold"
	"github.com/troupe-crawler/troupe/fetch/internal/http1"
	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/model"
)

// maxText bounds the texts in a result that a server or a hook can choose.
const maxText = 256

// crowdedWait is how long a host is first asked to stay away when its address has no room.
const crowdedWait = 250 * time.Millisecond

var (
	errNotPermitted = errors.New("not permitted")
	errNoAnswer     = errors.New("the connection closed without an answer")
	errShortHead    = errors.New("the connection closed within the head")
	errShortBody    = errors.New("the connection closed before the end of the body")
	errFull         = errors.New("the body goes on")
)

// failure is an error whose kind is known where it arises.
type failure struct {
	kind model.ErrorKind
	error
}

func kindOf(err error) model.ErrorKind {
	if known, ok := errors.AsType[failure](err); ok {
		return known.kind
	}
	if known, ok := errors.AsType[*transport.Error](err); ok {
		return known.Kind
	}
	switch {
	case errors.Is(err, transport.ErrTimeout), errors.Is(err, transport.ErrIdleTimeout):
		return model.ErrTimeout
	case errors.Is(err, http1.ErrNotHTTP), errors.Is(err, http1.ErrLengths), errors.Is(err, http1.ErrChunk):
		return model.ErrProtocol
	}
	return model.ErrNetwork // also for this node's disk: the URL is tried again
}

func isDiskError(err error) bool {
	_, ok := errors.AsType[hold.FileError](err)
	return ok
}

// report puts the error that ended an exchange into its result.
func (x *exchange) report(err error) {
	if err == nil {
		return
	}
	if crowded := errors.Is(err, transport.ErrCrowded); crowded || errors.Is(err, errNotPermitted) || x.ctx.Err() != nil {
		x.abandon()
		if x.result.Cancelled = true; crowded {
			x.result.RetryAfter = int64(crowdedWait)
		}
		return
	}
	if isDiskError(err) {
		x.log.Error("cannot spool a body", "url", x.lease.GetUrl(), "error", err)
	}
	kind := kindOf(err)
	if op, ok := errors.AsType[*net.OpError](err); ok && kind == model.ErrNetwork {
		err = op.Err // without the two addresses, so that like errors read alike
	}
	x.fail(kind, err.Error())
}

func (x *exchange) fail(kind model.ErrorKind, text string) {
	x.result.ErrorKind, x.result.Error = string(kind), tidy(text)
}

// note records a problem that does not end the exchange, unless there was one before.
func (x *exchange) note(kind model.ErrorKind, text string) {
	if x.result.ErrorKind == "" {
		x.fail(kind, text)
	}
}

// tidy makes text short, valid UTF-8 and free of control characters.
func tidy(text string) string {
	if len(text) > maxText {
		text = strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
