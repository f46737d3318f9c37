package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/progress"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxPooledBytes is the most memory that a pooled exchange keeps in each of its buffers.
const maxPooledBytes = 16 << 10

// exchange takes one lease to its result. It only runs the steps in order and passes
// data between its parts. Exchanges are pooled, so that the parts reuse their memory.
type exchange struct {
	fetcher *Fetcher

	job      job
	request  request
	trip     roundTrip
	response response
	links    linkResolver
	result   result

	resumption resumption
}

// job is what the caller asked for. It does not change during the exchange.
type job struct {
	ctx   context.Context
	lease *wire.Lease
	kind  model.Kind

	dom     bool // the body is a rendered page's DOM
	archive bool // write WARC records
	visit   bool // hash the body and compare it with the last visit; true whenever archive is
	process bool // there is a Process hook, and it applies to this kind of lease
}

func (f *Fetcher) begin(j job, r *wire.Result) *exchange {
	x, ok := f.exchanges.Get().(*exchange)
	if !ok {
		x = &exchange{
			fetcher: f, trip: roundTrip{transport: f.transport},
			response: newResponse(f.budget, f.decoder), links: linkResolver{filter: f.dropParams},
		}
	}
	x.job, x.result = j, result{r}
	x.response.progress = progress.FromContext(j.ctx)
	return x
}

// end releases the connection and the memory. It must be deferred, because it also recovers from a panic.
func (x *exchange) end() {
	cause := recover()
	if cause != nil {
		x.fetcher.log.Error("panic while fetching", "url", x.job.lease.GetUrl(), "panic", cause, "stack", string(debug.Stack()))
		status := x.result.Status
		x.result.discardContent()
		x.result.Status = status
		x.result.fail(model.ErrPanic, fmt.Sprint("panic: ", cause))
	}
	x.result.Received = x.response.received
	if x.result.FetchedAt == 0 {
		x.result.FetchedAt = time.Now().UnixNano()
	}
	x.returnPartial()
	x.trip.reset()
	x.response.reset()
	if cause == nil && cap(x.request.encoded) <= maxPooledBytes && cap(x.response.head.Raw) <= maxPooledBytes {
		x.request.reset()
		x.job, x.result = job{}, result{}
		x.fetcher.exchanges.Put(x)
	}
}

// fetch runs the steps of a request: prepare, send, receive, record, interpret.
func (x *exchange) fetch(permitted func() bool) error {
	ctx, response := x.job.ctx, &x.response
	if err := x.prepare(); err != nil {
		return err
	}
	x.askForRest()
	if err := x.trip.connect(ctx, &x.request, permitted); err != nil {
		return err
	}
	err := x.trip.send(x.request.encoded, x.result)
	if err == nil {
		if x.job.kind == model.KindSubrequest { // a long poll would hold its host for longer than its page lasts
			x.trip.conn.LimitTime(cmp.Or(x.fetcher.cfg.Render.Timeout, x.fetcher.cfg.Fetch.Timeout))
		}
		err = response.readHead(x.trip.conn, x.fetcher.rules.limits.head)
	}
	if err != nil {
		x.result.Elapsed = int64(time.Since(x.trip.start))
		err = x.trip.explain(ctx, err)
		if x.trip.conn.Reused() && response.received == 0 && kindOf(err) == model.ErrNetwork && ctx.Err() == nil {
			x.result.Stale = true
			x.trip.release(transport.Stale)
		}
		return err
	}
	if x.request.viaHTTPProxy && response.head.Status == http.StatusProxyAuthRequired {
		x.result.Unsent = true
		return failure{model.ErrProxy, x.request.proxyRefusal()}
	}
	x.describeHead()
	if x.job.kind == model.KindSubrequest && mediaType(x.result.ContentType) == "text/event-stream" {
		return failure{model.ErrSkipped, errors.New("a stream of events never ends, and would hold its host")}
	}
	policy, bodyErr := x.readAnswer()
	x.result.Elapsed = int64(time.Since(x.trip.start))
	bodyErr = x.trip.explain(ctx, bodyErr)
	if response.leftConnectionClean() {
		x.trip.release(transport.Keep)
	}
	x.trip.release(transport.Close)
	if bodyErr != nil && (x.suspend(&policy, bodyErr) || ctx.Err() != nil || ownFault(bodyErr) != "" || errors.Is(bodyErr, errBadRange)) {
		return bodyErr
	}
	if x.job.lease.Login != nil {
		if err := x.redactResponse(&policy); err != nil {
			return err
		}
	}
	if err := x.record(&policy); err != nil {
		return err
	}
	if bodyErr != nil && !policy.headSuffices {
		return bodyErr
	}
	if err := x.interpret(&policy); err != nil || x.result.Response == nil || x.job.kind == model.KindSubrequest {
		return err
	}
	return x.result.unspool()
}

// replay runs the steps that need no network on a stored response.
func (x *exchange) replay(stored io.Reader) error {
	x.request.start(x.job.lease.Url, x.fetcher.hosts)
	if err := x.response.readHead(stored, x.fetcher.rules.limits.head); err != nil {
		return err
	}
	x.describeHead()
	policy, err := x.readBody()
	if errors.Is(err, errShortBody) {
		x.result.Truncated = true
	} else if err != nil {
		return err
	}
	return x.interpret(&policy)
}

// prepare decides the request's method, URL and headers.
func (x *exchange) prepare() error {
	f, lease := x.fetcher, x.job.lease
	x.request.start(lease.Url, f.hosts)
	x.request.target.AllowPrivate = f.cfg.Fetch.AllowPrivate || lease.AllowPrivate
	if lease.Subrequest != nil {
		return x.request.buildSubrequest(lease, f.hosts)
	}
	if x.job.kind == model.KindLogin {
		return x.prepareLogin()
	}
	task, err := leasedTask(lease)
	if err == nil && f.hooks.Before != nil && x.job.kind != model.KindRobots {
		task, err = f.hooks.callBefore(x.job.ctx, lease.Url, task)
		if err == nil {
			x.request.setURL(urls.WithRoute(task.URL, lease.Url))
		}
	}
	if err != nil {
		return err
	}
	// A 304 is archived as a revisit, which needs an original.
	x.request.unconditional = x.hasNewRenderMode() || x.job.archive && lease.Last.GetStoredAt() == 0
	return x.request.build(lease, task, f.hosts)
}

// describeHead copies what the response's head says into the result.
func (x *exchange) describeHead() {
	head := &x.response.head
	x.response.describe(x.result.Result, x.fetcher.cfg.Fetch.Cookies)
	if head.Status/100 == 3 && head.Status != http.StatusNotModified && len(head.Location) > 0 {
		x.result.Location = x.links.redirectTarget(x.request.url, head.Location)
	}
}

// readBody chooses the body's policy and reads the body under it. Reaching a limit is
// noted in the result, and is not returned as an error.
func (x *exchange) readBody() (policy bodyPolicy, err error) {
	response, rules := &x.response, &x.fetcher.rules
	facts := bodyFacts{
		kind: x.job.kind, requisite: model.RequisiteType(x.job.lease.Requisite), seed: x.job.lease.Seed, method: x.request.method,
		status: response.head.Status, contentType: x.result.ContentType, redirect: x.result.Location != "",
		archive: x.job.archive, process: x.job.process && isFinalStatus(response.head.Status),
	}
	response.startBody(x.request.method, x.job.visit)
	if x.trip.conn != nil && (facts.redirect || facts.kind == model.KindCheck && !facts.process) {
		x.trip.conn.LimitTime(optionalBodyTime)
	}
	if needsSniffing(facts.contentType) {
		facts.contentType, err = response.sniff(facts.contentType)
		x.result.ContentType = facts.contentType
	}
	if err == nil && facts.status/100 == 2 && facts.method != http.MethodHead {
		facts.document, err = x.documentOf(facts.contentType)
	}
	policy = rules.policyFor(&facts)
	if err == nil {
		policy.started = true
		x.allowMinRate(&policy)
		err = response.readBody(&policy)
	}
	if policy.hasFallback() && errors.Is(err, errOverLimit) {
		tooLarge := policy
		facts.seed, facts.document = false, page.NoDocument
		policy = rules.policyFor(&facts)
		policy.started = true
		if tooLarge.document != page.NoDocument {
			policy.documentLimit = tooLarge.received
		}
		err = response.readBody(&policy)
	}
	return policy, x.endBody(&policy, err)
}

// endBody notes in the result how the reading of the body ended. It returns err, unless that is a limit.
func (x *exchange) endBody(policy *bodyPolicy, err error) error {
	x.result.Size = x.response.size
	x.response.endBody(err)
	switch {
	case errors.Is(err, errOverLimit):
		x.result.noteOverLimit(policy.received, x.job.kind)
		return nil
	case err == nil && policy.documentLimit.name != "":
		x.result.note(model.ErrExtract, "nothing is extracted from a file larger than "+policy.documentLimit.String())
	}
	return err
}

// documentOf returns how the body gives text, if it is not HTML. It reads the start of a body whose type says nothing.
func (x *exchange) documentOf(contentType string) (page.Document, error) {
	document := x.fetcher.parser.DocumentOf(x.job.kind, x.request.url, contentType)
	if document != page.MaybePDF {
		return document, nil
	}
	if x.fetcher.rules.limits.forDownload(mediaType(contentType)).size < codedSniffSize {
		return page.NoDocument, nil // looking would pass the user's limit
	}
	sniffed, err := x.response.sniff(contentType)
	if sniffed == "application/pdf" {
		return page.PDF, err
	}
	return page.NoDocument, err
}

// record compares the response with the URL's last visit, and archives it.
func (x *exchange) record(policy *bodyPolicy) error {
	if !x.job.visit {
		return nil
	}
	x.result.Visit, x.result.Unchanged = compareVisit(&x.response, x.job.lease.Last, x.trip.start)
	if x.result.Unchanged && x.hasNewRenderMode() {
		needs, err := x.receivedNeedsBrowser(policy)
		if err != nil {
			return err
		}
		if needs { // its bytes are the same, but no browser has run them
			x.result.Visit, x.result.Unchanged = compareVisit(&x.response, nil, x.trip.start)
		}
	}
	x.result.Visit.RenderMode = x.renderMode()
	if !x.job.archive {
		if !x.result.Unchanged {
			x.result.Visit.StoredAt = 0 // no record has this payload
		}
		return nil
	}
	if x.resumption.asked && x.response.head.Status == http.StatusOK { // the record has the whole body
		x.request.remove("Range", "If-Range")
	}
	x.request.encode(redacted)
	err := x.fetcher.archiver.write(x.job.ctx, &x.request, &x.trip, &x.response, x.result.Result)
	if x.job.kind == model.KindCheck && x.response.cut != "" && x.response.head.Status/100 == 2 {
		x.result.Cdxj = nil // nobody wanted this body, and its start must not replay as the whole
	}
	return err
}

// report puts the error that ended the exchange, if any, into the result.
func (x *exchange) report(err error) {
	switch {
	case err == nil:
	case errors.Is(err, transport.ErrAddressBusy):
		x.result.cancel()
		x.result.RetryAfter = int64(addressBusyWait)
	case errors.Is(err, errNotPermitted) || x.job.ctx.Err() != nil:
		x.result.cancel()
	case ownFault(err) != "":
		x.result.cancel()
		x.result.OwnFault, x.result.Error = string(ownFault(err)), tidy(err.Error())
		x.fetcher.faults.write(x.fetcher.log, ownFault(err), x.job.lease.GetUrl(), err)
	default:
		x.result.failWith(err)
	}
}
