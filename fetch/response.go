package fetch

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/buffer"
	"github.com/troupe-crawler/troupe/internal/coding"
	"github.com/troupe-crawler/troupe/internal/contenttype"
	"github.com/troupe-crawler/troupe/internal/http1"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/progress"
	"github.com/troupe-crawler/troupe/internal/warc"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	sniffSize        = 512
	codedSniffSize   = 160 << 10       // zstd yields nothing before the end of a block
	framingSlack     = 1 << 20         // chunk framing may take this, and as much again as the limit
	optionalBodyTime = 2 * time.Second // for a body that matters only to the archive
)

// response reads one response from a connection or from an archive, buffers its body, and decodes that.
type response struct {
	budget  *buffer.Budget
	decoder *coding.Decoder

	// These keep their memory from one response to the next.
	head        http1.Head
	body        buffer.Body
	codings     []coding.Coding
	digest      hash.Hash
	contentType string // of the previous response; the next is often the same, which saves an allocation

	readState
}

// readState is the part of a response that starts from zero each time.
type readState struct {
	source    io.Reader
	progress  *progress.Request // nil if nobody follows it
	sourceErr error             // how source ended, once it has
	received  int64             // bytes read from source, head included

	framer       http1.Framer
	atBodyStart  http1.Framer  // framer as it was before the first byte of the body
	payload      http1.Payload // what openPayload returns for a chunked body; a field, to save an allocation
	size, framed int64         // of the body so far, without and with its chunk framing
	hashing      bool          // digest covers the size bytes of payload read so far
	cut          warc.Cut      // why the body is not whole; empty if it is
	decoded      buffer.Reservation
}

func newResponse(budget *buffer.Budget, decoder *coding.Decoder) response {
	return response{budget: budget, decoder: decoder, body: budget.NewBody()}
}

// reset gives the body's memory back to the budget and removes its file.
func (r *response) reset() {
	r.decoded.Release()
	r.body.Release()
	r.readState = readState{}
}

// fill reads more from the source. The body must have no pending bytes.
func (r *response) fill() error {
	if r.sourceErr != nil {
		return r.sourceErr
	}
	n, err := r.body.Fill(r.source)
	r.received += int64(n)
	r.progress.Receive(n)
	r.sourceErr = err
	if n > 0 {
		return nil
	}
	return err
}

func (r *response) readHead(source io.Reader, most limit) error {
	r.source = source
	r.head.Reset(int(most.size))
	for {
		switch err := r.fill(); {
		case errors.Is(err, io.EOF) && r.received == 0:
			return errNoAnswer
		case errors.Is(err, io.EOF):
			return errShortHead
		case err != nil:
			return err
		}
		used, done, err := r.head.Feed(r.body.Pending())
		r.body.Drop(used)
		if errors.Is(err, http1.ErrHeadSize) {
			return failure{model.ErrLimit, fmt.Errorf("the head is larger than %v", most)}
		}
		if done || err != nil {
			return err
		}
	}
}

// describe copies the status, the content type, Retry-After and the cookies into a result.
func (r *response) describe(into *wire.Result, withCookies bool) {
	head := &r.head
	into.Status = uint32(head.Status)
	if string(head.ContentType) != r.contentType {
		r.contentType = tidy(contenttype.Choose(string(head.ContentType)))
	}
	into.ContentType = r.contentType
	if len(head.RetryAfter) > 0 {
		into.RetryAfter = int64(retryAfter(string(head.RetryAfter), string(head.Date), time.Now()))
	}
	if withCookies {
		for _, cookie := range head.SetCookies {
			into.SetCookies = append(into.SetCookies, bytes.Clone(cookie))
		}
	}
}

// retryAfter measures a date against the server's own clock, if the answer shows that.
func retryAfter(value, date string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if theirs, err := http.ParseTime(date); err == nil {
		now = theirs
	}
	return max(until.Sub(now), 0)
}

// startBody prepares for the body that follows the head, in answer to method.
func (r *response) startBody(method string, hashing bool) {
	r.framer, r.hashing = r.head.Framer(method), hashing
	r.atBodyStart = r.framer
	r.codings = coding.Parse(r.codings[:0], r.head.Encodings)
	if hashing {
		if r.digest == nil {
			r.digest = sha1.New()
		}
		r.digest.Reset()
	}
}

// readBody reads the rest of the body, or gives errOverLimit. It can then be called again with another policy.
func (r *response) readBody(policy *bodyPolicy) error {
	most := policy.received.size
	if r.size > most {
		return errOverLimit
	}
	// If the body is known to be too large, read up to the limit only if that part will be used.
	if partUnused := policy.hasFallback() || policy.discard && !r.hashing; partUnused && r.framer.Promised() > most-r.size {
		return errOverLimit
	}
	return r.readUpTo(most, policy.discard)
}

// readUpTo reads until the body ends, or gives errOverLimit if it has more than most
// bytes of payload. It can then be called again with a higher limit.
func (r *response) readUpTo(most int64, discard bool) error {
	for !r.framer.Done() {
		if r.size == most && r.framer.Promised() > 0 || (r.framed-r.size)-framingSlack > most {
			return errOverLimit
		}
		pending := r.body.Pending()
		if len(pending) == 0 {
			switch err := r.fill(); {
			case err == nil:
				continue
			case !errors.Is(err, io.EOF):
				return err
			case r.framer.MayClose():
				return nil
			}
			return errShortBody
		}
		payload, used, err := r.framer.Next(pending, most-r.size)
		if discard {
			r.body.Drop(used)
		} else {
			r.body.Keep(used)
		}
		r.size, r.framed = r.size+int64(len(payload)), r.framed+int64(used)
		switch {
		case err != nil:
			return err
		case used == 0:
			return errOverLimit
		case r.hashing:
			r.digest.Write(payload)
		}
	}
	return nil
}

// endBody notes why the body is not whole, if its reading ended with an error.
func (r *response) endBody(err error) {
	switch {
	case err == nil:
	case errors.Is(err, errOverLimit):
		r.cut = warc.CutLength
	case kindOf(err) == model.ErrTimeout:
		r.cut = warc.CutTime
	case kindOf(err) == model.ErrNetwork:
		r.cut = warc.CutDisconnect
	default:
		r.cut = warc.CutUnspecified
	}
}

// leftConnectionClean reports whether the connection can carry another request.
func (r *response) leftConnectionClean() bool {
	return r.head.KeepAlive && r.framer.Done() && r.sourceErr == nil && len(r.body.Pending()) == 0
}

func needsSniffing(contentType string) bool {
	switch mediaType(contentType) {
	case "", "unknown/unknown", "application/unknown", "*/*":
		return true
	}
	return false
}

// sniff reads the start of the body and returns the type that it looks like, or else declared.
func (r *response) sniff(declared string) (contentType string, err error) {
	need := int64(sniffSize)
	if len(r.codings) > 0 {
		need = codedSniffSize
	}
	if err := r.readUpTo(need, false); err != nil && !errors.Is(err, errOverLimit) || r.size == 0 {
		return declared, err
	}
	start := make([]byte, sniffSize)
	// Only a part of the coded body has been read, so an error means nothing yet.
	if n, _ := r.decoder.Decode(start, r.openPayload(), r.codings, sniffSize); n > 0 {
		// The charset in a sniffed type is a guess, which must not overrule what the page declares.
		return mediaType(http.DetectContentType(start[:n])), nil
	}
	return declared, nil
}

// openPayload reads the body as far as it has been received, without chunk framing.
func (r *response) openPayload() io.Reader {
	if !r.head.Chunked {
		return r.body.Open()
	}
	r.payload = http1.Payload{Framer: r.atBodyStart, Body: r.body.Open()}
	return &r.payload
}

// decode returns at most most bytes of the body, without chunk framing and content codings. The bytes
// are valid until reset. problem is coding.ErrTooLarge or damage to the coding: the bytes before it are
// good. err says that there are no bytes, because ctx ended while waiting for memory or the disk failed.
func (r *response) decode(ctx context.Context, most int64) (body []byte, problem, err error) {
	if kept, inMemory := r.body.Bytes(); inMemory && !r.head.Chunked && len(r.codings) == 0 && r.size <= most {
		return kept, nil, nil
	}
	// The size of a coded body is unknown. A body that outgrows a pooled buffer is measured
	// and then decoded again, so that it waits for memory once, and for just what it needs.
	room := r.size + 1 // so that the last read meets the end
	if len(r.codings) > 0 {
		room = max(buffer.Pooled, 8*r.size)
	}
	for room = min(room, most); ; {
		r.decoded, err = r.budget.Reserve(ctx, int(room))
		if err != nil {
			return nil, nil, err
		}
		size, problem := r.decoder.Decode(r.decoded.Bytes, r.openPayload(), r.codings, most)
		if isDiskError(problem) {
			return nil, nil, problem
		}
		if size <= room {
			return r.decoded.Bytes[:size], problem, nil
		}
		r.decoded.Release()
		room = size
	}
}
