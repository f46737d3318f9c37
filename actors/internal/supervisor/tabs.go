package supervisor

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const rendererPath = "node/renderer"

// tabs are the Renderer's goroutines: one for each page in the browser. They turn the
// browser's blocking calls into messages.
type tabs struct {
	generation *generation
	renderer   *actor.PID
	open       map[uint64]context.CancelFunc // by tab; only the Renderer's shell uses it
	calls      sync.Map                      // the channel for each awaited answer, by call
	lastCall   atomic.Uint64
}

func (ts *tabs) receive(m message.Message) {
	switch m := m.(type) {
	case message.OpenTab:
		ctx, cancel := context.WithCancel(context.Background())
		ts.open[m.Tab] = cancel
		ts.generation.goroutines.Go(func() {
			result, err := ts.render(ctx, m)
			cancel()
			ts.send(message.TabClosed{Tab: m.Tab, Result: result, Err: err})
		})
	case message.CloseTab:
		ts.open[m.Tab]()
	case message.AnswerTab:
		if answer, awaited := ts.calls.LoadAndDelete(m.Call); awaited {
			answer.(chan *wire.SubrequestAnswer) <- m.Answer
		}
	default:
		panic(message.Unhandled("tabs", m))
	}
}

func (ts *tabs) send(m message.Message) { ts.generation.tree.system.Root.Send(ts.renderer, m) }

func (ts *tabs) render(ctx context.Context, tab message.OpenTab) (r *wire.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			ts.generation.tree.opts.Logger.Error("panic while rendering", "url", tab.Job.Lease.Url, "panic", cause, "stack", string(debug.Stack()))
			r, err = &wire.Result{ErrorKind: string(model.ErrPanic), Error: "a panic; the log has its stack"}, nil
		}
	}()
	r, err = ts.generation.fetcher.Browser().Render(ctx, tab.Job, func(callCtx context.Context, request *wire.Subrequest) (*wire.SubrequestAnswer, error) {
		return ts.request(ctx, callCtx, tab.Tab, request)
	})
	if given := r.GetRendering(); given != nil { // a message with other text cannot be sent to another node
		given.FirstProblem = strings.ToValidUTF8(given.FirstProblem, "?")
	}
	return r, err
}

// request waits for the answer to a subrequest, for as long as both the tab and the call last.
func (ts *tabs) request(tabCtx, callCtx context.Context, tab uint64, request *wire.Subrequest) (*wire.SubrequestAnswer, error) {
	call, answer := ts.lastCall.Add(1), make(chan *wire.SubrequestAnswer, 1)
	ts.calls.Store(call, answer)
	defer ts.calls.Delete(call)
	ts.send(message.TabRequested{Tab: tab, Call: call, Request: request})
	select {
	case a := <-answer:
		return a, nil
	case <-tabCtx.Done():
		return nil, fmt.Errorf("the tab is closed: %w", tabCtx.Err())
	case <-callCtx.Done():
		ts.send(message.TabWithdrew{Call: call})
		return nil, callCtx.Err()
	}
}

// close abandons every page. The generation waits for their goroutines.
func (ts *tabs) close() {
	for _, cancel := range ts.open {
		cancel()
	}
}

// browserFailed logs and counts a restart of the browser, or ends the run.
func (r *root) browserFailed(m message.BrowserFailed) {
	if m.GiveUp {
		r.abort(fmt.Errorf("the browser (render.browser) keeps failing, so its pages stay queued: %w", m.Err))
		return
	}
	r.tree.opts.Logger.Warn("restarting the browser", "cause", m.Err)
	r.tree.Control.Metrics.Restarted(string(kindRenderer))
	r.tree.stats.restarted(rendererPath)
}
