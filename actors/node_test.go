package actors_test

import (
	"context"
	"errors"
	"io"
	"reflect"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
)

func TestNodeAddsBeforeAndDuringARun(t *testing.T) {
	t.Parallel()
	site := apiServe(t, map[string][]string{"/early": {"/early/back"}, "/early/back": {"/early"}})
	cfg := apiConfig(t.TempDir())
	var node *actors.Node
	node = apiNode(t, cfg, actors.Options{
		BeforeStart: func(ctx context.Context) error {
			site.requests.expect(t, "before the start")
			_, err := node.Add(ctx, actors.Task{URL: site.url + "/before"})
			return err
		},
		AfterStart: func(ctx context.Context, node *actors.Node) error {
			if _, err := node.Task(ctx, "late"); !errors.Is(err, actors.ErrNotFound) {
				t.Errorf("an unknown id gives %v", err)
			}
			if _, err := node.Add(ctx, actors.Task{URL: site.url + "/never"}, actors.Task{}); err == nil {
				t.Error("a task without a URL is taken")
			}
			_, err := node.Add(ctx, actors.Task{ID: "late", URL: site.url + "/late", Data: []byte("[1, 2]")})
			var info actors.TaskInfo
			for err == nil && info.State != "done" {
				info, err = node.Task(ctx, "late")
			}
			if err == nil && (string(info.Outcome.Data) != "[1,2]" || info.Outcome.Title != "/late") {
				t.Errorf("the task's outcome is %+v", info.Outcome)
			}
			return err
		},
	})
	ctx := apiContext(t)
	if ids, err := node.Add(ctx, actors.Task{URL: site.url + "/early"}, actors.Task{URL: site.url + "/early"}); err != nil || ids[0] != ids[1] {
		t.Fatal(ids, err)
	}
	if err := node.Run(ctx); err != nil {
		t.Fatal(err)
	}
	// The link to /early is a page, which a task does not stand for.
	site.requests.expect(t, "requests", "/before", "/early", "/early", "/early/back", "/late")
	if ids, err := node.Add(ctx, actors.Task{URL: site.url}); err == nil || ids != nil {
		t.Errorf("after the run, Add gives %v and %v", ids, err)
	}

	cfg.Tasks = []actors.Task{{URL: site.url + "/next-batch"}}
	if status := apiRun(t, cfg, actors.Options{}); status.Tasks.Done != 4 {
		t.Errorf("a new batch of tasks gives %+v", status.Tasks)
	}
}

func TestNodeReleasesItsFolder(t *testing.T) {
	t.Parallel()
	ctx, cfg := apiContext(t), apiConfig(t.TempDir())
	node := apiNode(t, cfg, actors.Options{})
	if _, err := actors.New(cfg, actors.Options{}); err == nil {
		t.Fatal("two nodes share a folder")
	}
	if err := errors.Join(node.Close(), node.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := node.Add(ctx, actors.Task{URL: "http://127.0.0.1/"}); err == nil || node.Run(ctx) == nil {
		t.Error("a closed node works")
	}

	refusal := errors.New("not today")
	for want, opts := range map[string]actors.Options{
		"BeforeStart: not today":       {BeforeStart: func(context.Context) error { return refusal }},
		"AfterStart: panic: not today": {AfterStart: func(context.Context, *actors.Node) error { panic(refusal) }},
		"Source: not today":            {Source: &apiQueue{end: refusal}},
	} {
		node := apiNode(t, cfg, opts)
		if err := node.Run(ctx); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		if _, err := node.Task(ctx, "any"); err == nil || node.Close() != nil {
			t.Errorf("after %s, the node answers", want)
		}
	}
}

// apiQueue is a Source that gives one task at a time.
type apiQueue struct {
	tasks []actors.Task
	end   error
	ack   func(actors.Task)
	asked atomic.Bool
}

func (q *apiQueue) Next(context.Context) ([]actors.Task, error) {
	if q.asked.Store(true); len(q.tasks) == 0 {
		return nil, q.end
	}
	return q.tasks[:1], nil
}

func (q *apiQueue) Ack(_ context.Context, tasks []actors.Task) error {
	q.ack(tasks[0])
	q.tasks = q.tasks[1:]
	return nil
}

func TestSourceIsAcknowledgedAfterTheCommit(t *testing.T) {
	t.Parallel()
	site, dir, full := apiServe(t, nil), t.TempDir(), t.TempDir()
	one, two := actors.Task{Method: "POST", URL: site.url, Body: "1"}, actors.Task{Method: "POST", URL: site.url, Body: "2"}
	acks := 0
	apiRun(t, apiConfig(dir), actors.Options{Source: &apiQueue{tasks: []actors.Task{one, two, one}, end: io.EOF, ack: func(actors.Task) { acks++ }}})
	if site.requests.expect(t, "requests", "/ 1", "/ 2"); acks != 3 {
		t.Errorf("%d tasks are acknowledged", acks)
	}

	queue := &apiQueue{tasks: []actors.Task{one}, end: io.EOF, ack: func(actors.Task) { t.Error("a task that is not on disk is acknowledged") }}
	err := apiNode(t, apiConfig(full), actors.WithFullDisk(actors.Options{Source: queue}, queue.asked.Load)).Run(apiContext(t))
	if err == nil || !queue.asked.Load() {
		t.Error("a run that cannot commit succeeds")
	}
}

func TestNodeLeavesNoGoroutine(t *testing.T) {
	t.Parallel()
	site := apiServe(t, apiFan)
	cfg := apiConfig(t.TempDir(), site.url)
	cfg.Admin.Listen, cfg.Crawl.MaxDuration = "127.0.0.1:0", time.Hour
	left := func() []string {
		var profile strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // to memory
		return slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool { return !strings.Contains(stack, `"owner":"node"`) })
	}
	pprof.Do(apiContext(t), pprof.Labels("owner", "node"), func(ctx context.Context) {
		if err := apiNode(t, cfg, actors.Options{}).Close(); err != nil {
			t.Fatal(err)
		}
		opts := actors.Options{Source: &apiQueue{end: io.EOF}, Pipeline: actors.Pipeline[int]{
			Process: func(context.Context, *actors.Page) ([]int, []actors.Task, error) { return []int{1}, nil, nil },
		}}
		for _, err := range apiNode(t, cfg, opts).Results(ctx) {
			if err != nil || len(left()) < 2 {
				t.Fatal("no goroutine of a running node is seen: ", err)
			}
		}
	})
	defer func() {
		if t.Failed() {
			t.Log(strings.Join(left(), "\n\n"))
		}
	}()
	apiUntil(t, "the goroutines to end", func() bool { return len(left()) == 0 })
}

func TestAPIShowsNoLibrary(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		from := typ.PkgPath()
		if standard := !strings.Contains(from, "."); seen[typ] || standard && from != "" {
			return
		}
		seen[typ] = true
		if from != "" && !strings.HasPrefix(from, "github.com/troupe-crawler/troupe/") {
			t.Errorf("the API shows %v", typ)
		}
		for method := range typ.Methods() {
			if method.IsExported() {
				walk(method.Type)
			}
		}
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map, reflect.Chan:
			walk(typ.Elem())
		case reflect.Func:
			for _, each := range slices.AppendSeq(slices.Collect(typ.Ins()), typ.Outs()) {
				walk(each)
			}
		case reflect.Struct:
			for field := range typ.Fields() {
				if field.IsExported() {
					walk(field.Type)
				}
			}
		}
	}
	walk(reflect.TypeOf(actors.New))
	walk(reflect.TypeFor[actors.Pipeline[int]]())
	if !seen[reflect.TypeFor[actors.Outcome]()] {
		t.Error("the walk does not reach Outcome")
	}
}
