package actors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/internal/model"
)

// ErrSkip drops the request if MapInput returns it, the page's items and requests if
// Process does, and the item if MapOutput does. It is no failure.
var ErrSkip = errors.New("skip")

// Pipeline is a program's own steps for each URL, giving items of type T. Any step
// may be nil. Steps run concurrently, on whichever node has the URL, and each call
// has extract.timeout. An error, panic or timeout is charged to that URL alone.
type Pipeline[T any] struct {
	// MapInput may change a request before each try, but for its origin and path.
	MapInput func(ctx context.Context, request *Task) error
	// Process turns a page into items, which go into its outcome as JSON, and new requests.
	// It sees every answer but a 408, a 429, a 5xx and one that a recrawl finds unchanged.
	// A request with only a URL is a page, the same as a link to it; any other is a task.
	// URLs may be relative and outside the scope, but crawl.max_depth and crawl.exclude hold.
	Process func(ctx context.Context, page *Page) (items []T, requests []Task, err error)
	// MapOutput may change each item before it is stored.
	MapOutput func(ctx context.Context, item T) (T, error)
	// Complete is called for each outcome after its commit, one at a time and at least
	// once: after a crash, the last few are given again. A call that fails is not repeated.
	Complete func(ctx context.Context, outcome Outcome, items []T) error
}

// Stages is a [Pipeline] of any item type.
type Stages interface {
	bind(c caller) (fetch.Hooks, completion)
}

type completion func(ctx context.Context, outcome Outcome) error

func (p Pipeline[T]) bind(c caller) (hooks fetch.Hooks, complete completion) {
	if p.MapInput != nil {
		hooks.Before = func(ctx context.Context, request *Task) (bool, error) {
			_, err := call(ctx, c, request.URL, func(ctx context.Context) (bool, error) { return true, p.MapInput(ctx, request) })
			if errors.Is(err, ErrSkip) {
				return false, nil
			}
			return err == nil, err
		}
	}
	if p.Process != nil {
		hooks.Process = func(ctx context.Context, page *Page) ([]model.Data, []Task, error) { return p.process(ctx, c, page) }
	}
	if p.Complete != nil {
		complete = p.complete
	}
	return hooks, complete
}

func (p Pipeline[T]) process(ctx context.Context, c caller, page *Page) (encoded []model.Data, requests []Task, err error) {
	type output struct {
		items    []T
		requests []Task
	}
	url := page.URL
	out, err := call(ctx, c, url, func(ctx context.Context) (o output, err error) {
		o.items, o.requests, err = p.Process(ctx, page)
		return o, err
	})
	if errors.Is(err, ErrSkip) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	for _, item := range out.items {
		data, err := call(ctx, c, url, func(ctx context.Context) (_ []byte, err error) {
			if p.MapOutput != nil {
				if item, err = p.MapOutput(ctx, item); err != nil {
					return nil, err
				}
			}
			return json.Marshal(item)
		})
		if err == nil {
			encoded = append(encoded, data)
		} else if !errors.Is(err, ErrSkip) {
			return nil, nil, err
		}
	}
	return encoded, out.requests, nil
}

func (p Pipeline[T]) complete(ctx context.Context, outcome Outcome) error {
	items := make([]T, len(outcome.Items))
	for i, data := range outcome.Items {
		if err := json.Unmarshal(data, &items[i]); err != nil {
			return fmt.Errorf("reading an item back: %w", err)
		}
	}
	return p.Complete(ctx, outcome, items)
}

// caller keeps a program's code from harming anything but its own URL.
type caller struct {
	timeout time.Duration
	log     *slog.Logger
	onError func(url string, err error)
	overdue *overdueCalls
}

// panicked is a panic in a program's code.
type panicked struct{ cause, stack string }

func (p panicked) Error() string { return "panic: " + p.cause }

func guard(step func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = panicked{fmt.Sprint(r), string(debug.Stack())}
		}
	}()
	return step()
}

// call runs a step on a goroutine of its own, so that one that ignores its context can be left behind.
func call[T any](ctx context.Context, c caller, url string, step func(context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var r result
	if err := c.overdue.admit(ctx); err != nil {
		return r.value, err
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	done, abandoned := make(chan result), make(chan struct{})
	go func() {
		var r result
		r.err = guard(func() (err error) {
			r.value, err = step(limited)
			return err
		})
		select {
		case done <- r:
		case <-abandoned:
			c.overdue.remove()
		}
	}()
	select {
	case r = <-done:
	case <-limited.Done():
		c.overdue.add()
		close(abandoned)
		r.err = fmt.Errorf("it took longer than extract.timeout (%v): %w", c.timeout, limited.Err())
	}
	if r.err != nil && !errors.Is(r.err, ErrSkip) && ctx.Err() == nil {
		if p := (panicked{}); errors.As(r.err, &p) {
			c.log.Error("the pipeline panicked", "url", url, "panic", p.cause, "stack", p.stack)
		} else {
			c.log.Warn("the pipeline failed", "url", url, "error", r.err)
		}
		if c.onError != nil {
			_ = guard(func() error { c.onError(url, r.err); return nil }) // there is nobody else to tell
		}
	}
	return r.value, r.err
}
