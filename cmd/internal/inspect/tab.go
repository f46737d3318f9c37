package inspect

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// reviewInterval is how often the frontier looks for subrequests whose hosts are out of reach.
const reviewInterval = time.Second

// tab does for a trial what the Renderer actor does for a crawl. It renders one page at
// a time, and carries the page's subrequests to the frontier, which only the trial's goroutine uses.
type tab struct {
	frontier *frontier.Frontier
	browser  rendering.Browser // nil while rendering is off

	busy    bool
	calls   chan call
	results chan rendered
	waiting map[uint64]call
	lastID  uint64
}

// call is a subrequest, and where its answer goes.
type call struct {
	request *wire.Subrequest
	answer  chan *wire.SubrequestAnswer
}

type rendered struct {
	result *wire.Result
	err    error
}

func newTab(f *frontier.Frontier, browser rendering.Browser) *tab {
	return &tab{frontier: f, browser: browser, calls: make(chan call), results: make(chan rendered, 1), waiting: map[uint64]call{}}
}

// advance passes on the answers that are ready, and starts a page that waits.
func (t *tab) advance(ctx context.Context) {
	stage := t.frontier.Rendering()
	stage.Review(time.Now(), trialNode, func(uint64) bool { return t.busy })
	for _, answer := range stage.Answers() {
		if c, ok := t.waiting[answer.Id]; ok {
			delete(t.waiting, answer.Id)
			c.answer <- answer.SubrequestAnswer
		}
	}
	if t.busy || stage.Waiting() == 0 {
		return
	}
	job := stage.NextJob(time.Now())
	t.busy, job.ListSubrequests = true, true
	go func() {
		result, err := t.browser.Render(ctx, job, func(ctx context.Context, request *wire.Subrequest) (*wire.SubrequestAnswer, error) {
			request.Page, request.Node = job.Lease.Url, trialNode
			return t.ask(ctx, request)
		})
		t.results <- rendered{result, err}
	}()
}

func (t *tab) ask(ctx context.Context, request *wire.Subrequest) (*wire.SubrequestAnswer, error) {
	c := call{request, make(chan *wire.SubrequestAnswer, 1)}
	for calls := t.calls; ; calls = nil {
		select {
		case calls <- c:
		case answer := <-c.answer:
			return answer, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// wait returns when the frontier may have something new to do. It shows a page's result to see before the frontier takes it.
func (t *tab) wait(ctx context.Context, see func(*wire.Result)) error {
	pause := reviewInterval
	if wake := t.frontier.WakeAt(); !wake.IsZero() {
		pause = min(pause, time.Until(wake))
	}
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	case c := <-t.calls:
		t.lastID++
		c.request.Id, t.waiting[t.lastID] = t.lastID, c
		t.frontier.Rendering().Request(time.Now(), c.request)
	case r := <-t.results:
		if r.err != nil {
			return r.err
		}
		t.busy = false
		see(r.result)
		t.frontier.Rendering().Finish(time.Now(), r.result)
	}
	return nil
}

func printSubrequests(out *strings.Builder, page *wire.Result) {
	if page.NeedsBrowser {
		out.WriteString("\nThe page has scripts and next to no content. Add --render to run it in a browser.\n")
	}
	if page.Rendering.GetUnsettled() {
		out.WriteString("\nThe page was not ready in time (render.timeout), and was taken as it was.\n")
	}
	for i, s := range page.Rendering.GetSubrequests() {
		if i == 0 {
			out.WriteString("\nSubrequests:\n")
		}
		detail := s.Reason
		if detail == "" {
			detail = fmt.Sprint("status ", s.Status)
		}
		fmt.Fprintf(out, "  %-7s  %s %s  (%s)\n", s.Fate, s.Method, s.Url, detail)
	}
}
