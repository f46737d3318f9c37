package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/http1"
	"github.com/troupe-crawler/troupe/internal/model"
)

// A large download that breaks becomes a [partial]. Its URL's next lease asks for the rest, so the
// host's delay holds between the pieces. Only the whole is archived, as the answer to a plain GET.
const (
	minResumableSize = 256_000
	// minProgress is what a try must bring to cost no retry. It bounds the requests for one URL.
	minProgress = 16_000
)

var errBadRange = failure{model.ErrProtocol, errors.New("the answer to a Range request does not continue the download")}

// resumption is an exchange's part in a download of several pieces.
type resumption struct {
	earlier   *partial // taken from the node's partials, until its response becomes the exchange's
	asked     bool     // the request has a Range of ours
	before    int64    // the bytes of the body that earlier leases brought
	restarted bool     // the server has sent the body from its start instead
}

// partialKey tells apart two tasks for one URL, whose headers may differ. It has the lease's URL,
// since a hook may give each request another query, and a download would then start again for ever.
func (x *exchange) partialKey() string { return x.job.lease.Url + " " + string(x.job.lease.Task) }

// askForRest makes the request go on with a partial download, if this node has one.
func (x *exchange) askForRest() {
	if x.fetcher.partials.count.Load() == 0 || !x.mayResume() {
		return
	}
	p := x.fetcher.partials.take(x.partialKey())
	if p == nil {
		return
	}
	x.resumption = resumption{earlier: p, asked: true}
	x.request.remove("If-None-Match", "If-Modified-Since")
	x.request.setAll([]header{{Name: "Range", Value: fmt.Sprintf("bytes=%d-", p.response.size)}, {Name: "If-Range", Value: p.validator}})
}

func (x *exchange) mayResume() bool {
	kind := x.job.kind
	return x.request.method == http.MethodGet && kind != model.KindCheck && kind != model.KindRobots && kind != model.KindSubrequest &&
		kind != model.KindLogin && (x.resumption.asked || !x.request.has("Range"))
}

// readAnswer reads the body of the response, which may continue a partial download.
func (x *exchange) readAnswer() (bodyPolicy, error) {
	p, status := x.resumption.earlier, x.response.head.Status
	if p == nil || !isFinalStatus(status) {
		return x.readBody()
	}
	x.resumption.earlier = nil
	if status != http.StatusPartialContent || !continues(&x.response.head, &p.response) {
		p.response.reset()
		if status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable {
			return bodyPolicy{}, errBadRange
		}
		x.resumption.restarted = true
		return x.readBody()
	}
	piece := x.response
	defer piece.reset()
	early := bytes.Clone(piece.body.Pending())
	x.response, x.resumption.before = p.response, p.response.size
	whole := &x.response
	rest := &http1.Payload{Framer: piece.head.Framer(http.MethodGet), Body: io.MultiReader(bytes.NewReader(early), piece.source)}
	whole.source, whole.sourceErr, whole.cut, whole.progress, whole.received = rest, nil, "", piece.progress, piece.received-int64(len(early))
	whole.head.KeepAlive = false // the piece may have framing left to read
	x.result.Status, x.result.ContentType = http.StatusOK, p.contentType
	x.allowMinRate(&p.policy)
	err := whole.readBody(&p.policy)
	if err == nil && (len(whole.body.Pending()) > 0 || hasMore(rest)) {
		err = errBadRange // a piece that is longer than its Content-Range does not start where that says
	}
	return p.policy, x.endBody(&p.policy, err)
}

// hasMore reads one byte, and reports whether there was any.
func hasMore(r io.Reader) bool {
	n, _ := r.Read(make([]byte, 1)) // an error after the last byte takes nothing from the body
	return n > 0
}

// continues reports whether the head of a 206 announces the bytes that follow those of whole.
func continues(piece *http1.Head, whole *response) bool {
	var first, last, total int64
	_, err := fmt.Sscanf(strings.ToLower(field(piece, "Content-Range")), "bytes %d-%d/%d", &first, &last, &total)
	framer := piece.Framer(http.MethodGet)
	declared := framer.Promised() // 0 without a Content-Length
	return err == nil && first == whole.size && first <= last && last < total && total == whole.size+whole.framer.Promised() &&
		(declared == 0 || declared == last-first+1) && isSameVersion(piece, &whole.head)
}

// isSameVersion compares the validators of two answers, since some servers and proxies ignore If-Range.
func isSameVersion(piece, whole *http1.Head) bool {
	agree := func(a, b []byte) bool { return len(a) == 0 || len(b) == 0 || bytes.Equal(a, b) }
	// Servers that share an ETag may each have another time for their copy of the file.
	return agree(piece.ETag, whole.ETag) && (hasStrongETag(piece) && hasStrongETag(whole) || agree(piece.LastModified, whole.LastModified)) &&
		slices.EqualFunc(piece.Encodings, whole.Encodings, bytes.EqualFold)
}

func field(head *http1.Head, name string) string {
	for each, value := range head.Fields() {
		if strings.EqualFold(string(each), name) {
			return string(value)
		}
	}
	return ""
}

func hasStrongETag(head *http1.Head) bool {
	return len(head.ETag) > 0 && !bytes.HasPrefix(head.ETag, []byte("W/"))
}

// hasStrongDate reports whether Last-Modified names one version (RFC 9110, 8.8.2.2). A file that was
// sent in the second in which it changed may have changed again in that second.
func hasStrongDate(head *http1.Head) bool {
	sent, err := http.ParseTime(string(head.Date))
	if err != nil {
		sent = time.Now()
	}
	modified, err := http.ParseTime(string(head.LastModified))
	return err == nil && sent.Sub(modified) >= time.Second
}

// rangeValidator returns the If-Range for the rest of a broken body, or "" if the rest cannot be asked for safely.
func (r *response) rangeValidator() string {
	head := &r.head
	if head.Status != http.StatusOK || head.Chunked || r.size == 0 || r.framer.Promised() == 0 ||
		r.size+r.framer.Promised() < minResumableSize || strings.EqualFold(field(head, "Accept-Ranges"), "none") {
		return ""
	}
	validator := header{Name: "If-Range"}
	if hasStrongETag(head) {
		validator.Value = string(head.ETag)
	} else if hasStrongDate(head) {
		validator.Value = string(head.LastModified)
	}
	if validator.Check() != nil {
		return ""
	}
	return validator.Value
}

// suspend keeps a download that err has broken for its URL's next lease, and reports whether it did.
// A body that reaches fetch.timeout is not kept, or the time limit would mean nothing.
func (x *exchange) suspend(policy *bodyPolicy, err error) bool {
	validator := x.response.rangeValidator()
	if validator == "" || !policy.started || !x.mayResume() || errors.Is(err, transport.ErrTimeout) || isDiskError(err) {
		return false
	}
	progressed := !x.resumption.restarted && x.response.size-x.resumption.before >= minProgress
	if x.job.lease.LastTry && !progressed && x.job.ctx.Err() == nil || x.response.body.Spill() != nil {
		return false
	}
	p := &partial{response: x.response, policy: *policy, contentType: x.result.ContentType, validator: validator}
	p.response.source, p.response.progress = nil, nil
	if !x.fetcher.partials.keep(x.partialKey(), p, time.Now()) {
		return false
	}
	received := x.response.received
	x.response = newResponse(x.fetcher.budget, x.fetcher.decoder)
	x.response.received = received
	x.result.Partial, x.result.Progressed = x.job.lease.Url, progressed
	return true
}

// returnPartial gives back the partial download of an exchange that got none of its rest.
func (x *exchange) returnPartial() {
	p := x.resumption.earlier
	x.resumption = resumption{}
	if p == nil {
		return
	}
	triedAgain := !x.job.lease.LastTry || x.result.Unsent || x.result.Cancelled || x.result.Stale
	if triedAgain && x.fetcher.partials.keep(x.partialKey(), p, time.Now()) {
		x.result.Partial = x.job.lease.Url
	} else {
		p.response.reset()
	}
}

// allowMinRate lets a download that declares its length outlast fetch.timeout while it averages fetch.min_rate.
func (x *exchange) allowMinRate(policy *bodyPolicy) {
	r, rate, kind := &x.response, x.fetcher.minRate, x.job.kind
	if policy.parse && !policy.maybeSitemap || rate == 0 || x.trip.conn == nil || r.head.Chunked || r.head.Status/100 != 2 ||
		kind == model.KindCheck || kind == model.KindRobots || kind == model.KindSubrequest {
		return
	}
	// A shorter body that averages the rate ends within the timeout.
	if float64(r.size-x.resumption.before+r.framer.Promised()) > rate*x.fetcher.cfg.Fetch.Timeout.Seconds() {
		r.source = &pacedReader{source: r.source, conn: x.trip.conn, start: x.trip.start, rate: rate, read: r.received}
	}
}

// pacedReader moves a connection's time limit on as bytes arrive.
type pacedReader struct {
	source io.Reader
	conn   *transport.Conn
	start  time.Time
	rate   float64 // bytes per second
	read   int64
}

func (p *pacedReader) Read(b []byte) (int, error) {
	const longest = 365 * 24 * 3600 // seconds; a Duration must not overflow
	p.conn.AllowUntil(p.start.Add(time.Duration(min(float64(p.read)/p.rate, longest) * float64(time.Second))))
	n, err := p.source.Read(b)
	p.read += int64(n)
	return n, err
}
