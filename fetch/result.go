package fetch

import (
	"errors"
	"net"
	"os"
	"strings"
	"unicode"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxText bounds the texts in a result that a server or a hook can choose.
const maxText = 256

// result is the wire.Result that an exchange fills in, with the ways to record its errors.
type result struct{ *wire.Result }

// discardContent empties the result of all but what politeness needs.
func (r result) discardContent() {
	if r.Spool != "" {
		os.Remove(r.Spool)
	}
	*r.Result = wire.Result{Lease: r.Lease, Unsent: r.Unsent, FetchedAt: r.FetchedAt, Elapsed: r.Elapsed, Partial: r.Partial}
}

// cancel gives the lease back without an outcome, which costs the URL no try.
func (r result) cancel() {
	r.discardContent()
	r.Cancelled = true
}

func (r result) failWith(err error) {
	kind := kindOf(err)
	if op, ok := errors.AsType[*net.OpError](err); ok && kind == model.ErrNetwork {
		err = op.Err // without the two addresses, so that equal errors have equal texts
	}
	r.fail(kind, err.Error())
}

func (r result) fail(kind model.ErrorKind, text string) {
	r.ErrorKind, r.Error = string(kind), tidy(text)
}

// note records a problem that does not end the exchange, unless there was one before.
func (r result) note(kind model.ErrorKind, text string) {
	if r.ErrorKind == "" {
		r.fail(kind, text)
	}
}

// noteOverLimit records that the body was cut at l. A checked link's body is not wanted, so it is not marked as truncated.
func (r result) noteOverLimit(l limit, kind model.Kind) {
	r.Truncated = kind != model.KindCheck
	if l.name != "" {
		r.note(model.ErrLimit, "the body is larger than "+l.String())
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
