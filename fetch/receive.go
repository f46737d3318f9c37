package fetch

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/coding"
	"github.com/troupe-crawler/troupe/fetch/internal/http1"
	"github.com/troupe-crawler/troupe/fetch/internal/warc"
	"github.com/troupe-crawler/troupe/internal/model"
)

const (
	sniffSize      = 512
	codedSniffSize = 160 << 10       // zstd yields nothing before the end of a block
	framingSlack   = 1 << 20         // chunk framing may take this, and as much again as the limit
	sideBodyTime   = 2 * time.Second // for a body that matters only to the archive
)

// fill reads more of the answer. Nothing may be pending.
func (x *exchange) fill() error {
	if x.ended != nil {
		return x.ended
	}
	n, err := x.body.Fill(x.source)
	x.result.Received += int64(n)
	if x.ended = err; n > 0 {
		return nil
	}
	return err
}

func (x *exchange) receiveHead() error {
	x.head.Reset(int(x.limits.head.size))
	for {
		switch err := x.fill(); {
		case errors.Is(err, io.EOF) && x.result.Received == 0:
			return errNoAnswer
		case errors.Is(err, io.EOF):
			return errShortHead
		case err != nil:
			return err
		}
		used, done, err := x.head.Feed(x.body.Pending())
		x.body.Drop(used)
		if errors.Is(err, http1.ErrHeadSize) {
			return failure{model.ErrLimit, fmt.Errorf("the head is larger than %v", x.limits.head)}
		}
		if done || err != nil {
			return err
		}
	}
}

// describe puts what the head says into the result.
func (x *exchange) describe() {
	head, r := &x.head, x.result
	r.Status = uint32(head.Status)
	if string(head.ContentType) != x.contentType {
		x.contentType = tidy(string(head.ContentType))
	}
	r.ContentType = x.contentType
	if head.Status/100 == 3 && head.Status != http.StatusNotModified && len(head.Location) > 0 {
		r.Location = x.resolve(head.Location)
	}
	if len(head.RetryAfter) > 0 {
		r.RetryAfter = int64(retryAfter(string(head.RetryAfter), string(head.Date), time.Now()))
	}
	if x.cfg.Fetch.Cookies {
		for _, cookie := range head.SetCookies {
			r.SetCookies = append(r.SetCookies, bytes.Clone(cookie))
		}
	}
	x.codings = coding.Parse(x.codings[:0], head.Encodings)
}

// resolve returns "" for what is no http(s) URL.
func (x *exchange) resolve(location []byte) string {
	x.base.Reset(x.url, nil)
	url, ok := x.base.Resolve(nil, location)
	if !ok {
		return ""
	}
	return string(x.dropParams.Apply(url))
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

// receiveBody makes the plan and reads the body under it. Reaching a limit is no error here.
func (x *exchange) receiveBody() (err error) {
	x.framer = x.head.Framer(x.method)
	if x.visits {
		if x.digest == nil {
			x.digest = sha1.New()
		}
		x.digest.Reset()
	}
	if x.conn != nil && (x.result.Location != "" || x.kind == model.KindCheck && !x.processes()) {
		x.conn.Hurry(sideBodyTime)
	}
	switch mediaType(x.result.ContentType) {
	case "", "unknown/unknown", "application/unknown", "*/*":
		err = x.sniff()
	}
	if x.plan = x.makePlan(x.lease.Seed); err == nil {
		err = x.followPlan()
	}
	if x.plan.tentative && errors.Is(err, errFull) {
		x.plan = x.makePlan(false)
		err = x.followPlan()
	}
	x.result.Size = x.size
	switch {
	case err == nil:
	case errors.Is(err, errFull):
		x.cut = warc.CutLength
		x.exceeded(x.plan.arriving)
		return nil
	case kindOf(err) == model.ErrTimeout:
		x.cut = warc.CutTime
	case kindOf(err) == model.ErrNetwork:
		x.cut = warc.CutDisconnect
	default:
		x.cut = warc.CutUnspecified
	}
	return err
}

func (x *exchange) followPlan() error {
	most := x.plan.arriving.size
	if x.size > most {
		return errFull
	}
	// There is no use in reading up to the limit if what was read is of no use.
	if useless := x.plan.tentative || x.plan.discard && !x.visits; useless && x.framer.Promised() > most-x.size {
		return errFull
	}
	return x.receiveUpTo(most)
}

// receiveUpTo reads until the body ends, or gives errFull if it has more than most
// bytes of payload. It can then be called again with more.
func (x *exchange) receiveUpTo(most int64) error {
	for !x.framer.Done() {
		if x.size == most && x.framer.Promised() > 0 || (x.framed-x.size)-framingSlack > most {
			return errFull
		}
		pending := x.body.Pending()
		if len(pending) == 0 {
			switch err := x.fill(); {
			case err == nil:
				continue
			case !errors.Is(err, io.EOF):
				return err
			case x.framer.MayClose():
				return nil
			}
			return errShortBody
		}
		payload, used, err := x.framer.Next(pending, most-x.size)
		if x.plan.discard {
			x.body.Drop(used)
		} else {
			x.body.Keep(used)
		}
		x.size, x.framed = x.size+int64(len(payload)), x.framed+int64(used)
		switch {
		case err != nil:
			return err
		case used == 0:
			return errFull
		case x.visits:
			x.digest.Write(payload)
		}
	}
	return nil
}

// sniff reads the start of a body that has no type, and gives it one.
func (x *exchange) sniff() error {
	need := int64(sniffSize)
	if len(x.codings) > 0 {
		need = codedSniffSize
	}
	if err := x.receiveUpTo(need); err != nil && !errors.Is(err, errFull) || x.size == 0 {
		return err
	}
	start := make([]byte, sniffSize)
	// The coding is cut off here; real damage shows when the whole is decoded.
	if n, _ := x.decoder.Decode(start, x.openPayload(), x.codings, sniffSize); n > 0 {
		// The charset in a sniffed type is a guess, which must not overrule the page's own word.
		x.result.ContentType = mediaType(http.DetectContentType(start[:n]))
	}
	return nil
}

// openPayload reads what has been received, without its framing.
func (x *exchange) openPayload() io.Reader {
	if !x.head.Chunked {
		return x.body.Open()
	}
	x.payload = http1.Payload{Framer: x.head.Framer(x.method), Body: x.body.Open()}
	return &x.payload
}
