package admin_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// fake is a Control that notes what it is asked.
type fake struct {
	mu     sync.Mutex
	status status.Status
	host   status.HostInfo
	err    error // every call's
	calls  []string
	urls   []string
	tasks  []model.Task
	onStop func()
}

func (f *fake) with(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) note(call string, change func()) (err error) {
	f.with(func() {
		f.calls = append(f.calls, call)
		err = f.err
		if err == nil && change != nil {
			change()
		}
	})
	return err
}

func (f *fake) noted() (calls []string) {
	f.with(func() { calls = slices.Clone(f.calls) })
	return calls
}

func (f *fake) Status(context.Context) (s status.Status, err error) {
	f.with(func() { s, err = f.status, f.err })
	return s, err
}

func (f *fake) Why(_ context.Context, url string) (api.Why, error) {
	return api.Why{URL: url, Fate: api.FateExcluded, Reason: "robots.txt forbids it"}, f.note("why "+url, nil)
}

func (f *fake) Host(_ context.Context, name string) (status.HostInfo, error) {
	if name == "gone.test" {
		return status.HostInfo{}, api.ErrNotFound
	}
	host := status.HostInfo{Name: name, State: status.HostIdle}
	err := f.note("host "+name, func() {
		if f.host.Name == name {
			host = f.host
		}
	})
	return host, err
}

func (f *fake) Task(_ context.Context, id string) (model.TaskInfo, error) {
	return model.TaskInfo{ID: id, State: model.TaskDone}, f.note("task "+id, nil)
}

func (f *fake) Add(_ context.Context, a api.Addition) (api.Added, error) {
	urls, tasks := a.URLs, a.Tasks
	added := api.Added{URLs: len(urls)}
	for _, task := range tasks {
		added.Tasks = append(added.Tasks, task.ID)
	}
	return added, f.note(fmt.Sprint("add, listed ", a.Listed), func() { f.urls, f.tasks = append(f.urls, urls...), append(f.tasks, tasks...) })
}

func (f *fake) Pause(context.Context) error {
	return f.note("pause", func() { f.status.State = status.Paused })
}

func (f *fake) Resume(context.Context) error {
	return f.note("resume", func() { f.status.State = status.Running })
}

func (f *fake) Stop(context.Context) error {
	if f.onStop != nil {
		f.onStop()
	}
	return f.note("stop", func() { f.status.State = status.Stopping })
}

func (f *fake) SetHost(_ context.Context, name string, change api.HostChange) (host status.HostInfo, err error) {
	err = f.note("set "+name, func() {
		f.host.Name = name
		if change.DelayMS != nil {
			f.host.DelayMS = *change.DelayMS
		}
		if change.Blocked != nil {
			f.host.State = map[bool]status.HostState{true: status.HostBlocked, false: status.HostIdle}[*change.Blocked]
		}
		host = f.host
	})
	return host, err
}

func (f *fake) Retry(_ context.Context, node string) (int64, error) {
	return 7, f.note("retry "+node, nil)
}

func (f *fake) Failures(_ context.Context, q api.FailureQuery) (api.FailurePage, error) {
	return api.FailurePage{}, f.note(fmt.Sprintf("failures %+v", q), nil)
}

func (f *fake) RetryFailures(_ context.Context, filter api.FailureFilter) (int64, error) {
	return 1, f.note(fmt.Sprintf("retry %+v", filter), nil)
}

func (f *fake) Forget(_ context.Context, node string) error { return f.note("forget "+node, nil) }

func (f *fake) Excludes(context.Context) (patterns []string, err error) {
	err = f.note("excludes", func() { patterns = f.status.Excludes })
	return patterns, err
}

func (f *fake) Exclude(_ context.Context, pattern string) (result api.Excluded, err error) {
	err = f.note("exclude "+pattern, func() {
		f.status.Excludes = append(f.status.Excludes, pattern)
		result = api.Excluded{Patterns: f.status.Excludes, URLs: 3}
	})
	return result, err
}

func (f *fake) Unexclude(_ context.Context, pattern string) (result api.Excluded, err error) {
	err = f.note("unexclude "+pattern, func() {
		f.status.Excludes = slices.DeleteFunc(slices.Clone(f.status.Excludes), func(p string) bool { return p == pattern })
		result = api.Excluded{Patterns: f.status.Excludes, URLs: 3}
	})
	return result, err
}

// served is a fake behind a real server.
type served struct {
	*admin.Server
	crawl *fake
	dir   string
}

func options(t *testing.T) admin.Options {
	t.Setenv("TROUPE_ADMIN_TOKEN", "")
	return admin.Options{
		Settings: settings.Admin{Listen: "127.0.0.1:0"},
		Dir:      t.TempDir(),
		Control:  &fake{status: status.Status{State: status.Running}},
	}
}

func serve(t *testing.T, o admin.Options) served {
	t.Helper()
	server, err := admin.Start(o)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return served{server, o.Control.(*fake), o.Dir}
}

func (s served) address() string { return strings.TrimPrefix(s.URL(), "http://") }

func find(dir string) (api.Control, error) {
	return admin.Find(settings.Config{Crawl: settings.Crawl{Dir: dir}})
}

func (s served) client(t *testing.T) api.Control {
	t.Helper()
	client, err := find(s.dir)
	must(t, err)
	return client
}

type reply struct {
	code   int
	header http.Header
	body   string
}

func (r reply) String() string { return fmt.Sprintf("%d %.300q", r.code, r.body) }

// ask sends a request such as "GET /path", with headers such as "Name: value".
func (s served) ask(t *testing.T, line, body string, headers ...string) reply {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, strings.NewReader(body))
	must(t, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
