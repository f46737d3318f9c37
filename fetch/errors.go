package fetch

import (
	"errors"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/buffer"
	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/http1"
	"github.com/troupe-crawler/troupe/internal/model"
)

// addressBusyWait is how long a host is first left alone when its address has politeness.per_address requests open.
const addressBusyWait = 250 * time.Millisecond

var (
	errNotPermitted = errors.New("not permitted")
	errNoAnswer     = errors.New("the connection closed without an answer")
	errShortHead    = errors.New("the connection closed within the head")
	errShortBody    = errors.New("the connection closed before the end of the body")
	errOverLimit    = errors.New("the body is larger than its limit")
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
	return model.ErrNetwork
}

func isDiskError(err error) bool {
	_, ok := errors.AsType[buffer.FileError](err)
	return ok
}
