package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// job is a crawl with a file, and the site that it is pointed at.
type job struct {
	t              *testing.T
	url, dir, file string

	mu       sync.Mutex
	requests []string // the path and the body of each, but for robots.txt
}

func newJob(t *testing.T, handler http.HandlerFunc) *job {
	t.Parallel()
	j := &job{t: t, dir: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		j.mu.Lock()
		j.requests = append(j.requests, r.RequestURI+string(body))
		j.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	j.url, j.file = server.URL, filepath.Join(j.dir, "job.toml")
	return j
}

// write saves a file in which SITE stands for the site's URL.
func (j *job) write(name, text string) (path string) {
	path = filepath.Join(j.dir, name)
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "SITE", j.url)), 0o600); err != nil {
		j.t.Fatal(err)
	}
	return path
}

func (j *job) configure(text string) {
	j.write("job.toml", `politeness = {delay = "0s", latency_factor = 0.0}
fetch = {retries = 1, retry_wait = "1ms"}
admin.listen = "127.0.0.1:0"
log.level = "debug"
`+text)
}

func (j *job) do(args ...string) string {
	j.t.Helper()
	out, log := troupe(j.t, exitOK, append(args, "-c", j.file)...)
	return out + log
}

// start runs the crawl as a process of its own, and waits until it answers.
func (j *job) start(args ...string) (_ *exec.Cmd, log *bytes.Buffer) {
	j.t.Helper()
	child, log := exec.Command(os.Args[0], append([]string{"run", "-c", j.file}, args...)...), new(bytes.Buffer)
	child.Env, child.Stderr = append(os.Environ(), childVariable+"=1", "GORACE=atexit_sleep_ms=0"), log
	cfg, err := config.Load(j.file)
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		j.t.Fatal(err)
	}
	j.t.Cleanup(func() { _, _ = child.Process.Kill(), child.Wait() }) // it has usually ended
	until(j.t, "the crawl to answer", func() bool {
		control, err := admin.Find(cfg)
		if err == nil {
			_, err = control.Status(j.t.Context())
		}
		return err == nil
	})
	return child, log
}

func (j *job) stop(child *exec.Cmd) {
	j.t.Helper()
	if j.do("stop"); child.Wait() != nil {
		j.t.Errorf("the crawl ended with %v", child.ProcessState)
	}
}

func (j *job) seen() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.requests)
}

func (j *job) expectRequests(want ...string) {
	j.t.Helper()
	if got := j.seen(); !slices.Equal(got, want) {
		j.t.Errorf("the site got %q, want %q", got, want)
	}
}

// output returns the output files that match, unpacked.
func (j *job) output(pattern string) (all string) {
	names, _ := filepath.Glob(filepath.Join(j.dir, "crawl", "output", pattern))
	for _, name := range names {
		data, _ := os.ReadFile(name)
		if unpacked, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, _ = io.ReadAll(unpacked)
		}
		all += string(data)
	}
	return all
}

func answer[T any](j *job, args ...string) (value T) {
	j.t.Helper()
	if err := json.Unmarshal([]byte(j.do(append(args, "--json")...)), &value); err != nil {
		j.t.Fatal(err)
	}
	return value
}

func TestTasksFromFileListAndAdd(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("ann:hush-password"))
	j := newJob(t, func(w http.ResponseWriter, r *http.Request) {
		switch got := r.Header.Get("Authorization") + r.Header.Get("Cookie") + r.Header.Get("X-Api-Key"); {
		case r.URL.Path == "/first" && got == "Bearer hush-token", r.URL.Path == "/added" && got == "s=hush-cookiehush-key":
		case r.URL.Path == "/refused" && got == "Basic "+basic:
			w.WriteHeader(http.StatusForbidden)
		case got != "" || r.URL.Path != "/same":
			t.Errorf("%s was sent with %q", r.URL, got)
		}
		fmt.Fprint(w, "answer to ", r.Method)
	})
	j.configure(`crawl.tasks_file = "tasks.jsonl"
[[task]]
id = "last"
url = "SITE/refused"
priority = -5
username = "ann"
password = "hush-password"
[[task]]
id = "first"
method = "put"
url = "SITE/first"
query = {q = "a b"}
priority = 5
token = "hush-token"
data = {row = 1}
`)
	j.write("tasks.jsonl", `{"method": "POST", "url": "SITE/same", "body": "1"}
{"method": "POST", "url": "SITE/same", "body": "2"}
{"method": "POST", "url": "SITE/same", "body": "1"}
`)
	child, log := j.start("--daemon")
	until(t, "the last task", func() bool { return answer[status.Status](j, "status").Tasks.Error == 1 })
	more := j.write("more.jsonl", `{"id": "a/b c", "url": "SITE/added", "cookies": {"s": "hush-cookie"}, "headers": {"X-Api-Key": "hush-key"}}`)
	mentions(t, j.do("add", "--tasks", more), "a/b c\n", "1 task")
	until(t, "the added task", func() bool { return answer[model.TaskInfo](j, "task", "a/b c").State == model.TaskDone })

	var shown string
	ask := func() {
		mentions(t, j.do("task", "first"), "done", `{"row":1}`, "answer to PUT")
		mentions(t, j.do("task", "last"), "error", "403")
		troupe(t, exitFailed, "task", "unknown", "-c", j.file)
		if got := answer[status.Status](j, "status").Tasks; got != (status.TaskCounts{Done: 4, Error: 1}) {
			t.Errorf("the totals are %+v", got)
		}
		shown += j.do("status", "--json") + j.do("task", "last", "--json") + j.do("task", "a/b c", "--json")
	}
	ask()
	j.stop(child)
	ask()
	shown += j.do("run") + log.String() + j.output("*")
	j.expectRequests("/first?q=a+b", "/same1", "/same2", "/refused", "/added")
	mentions(t, shown, `"data":{"row":1}`, "Authorization: REDACTED")
	if strings.Contains(shown, "hush") || strings.Contains(shown, basic) {
		t.Errorf("a credential is shown:\n%s", shown)
	}
}

func TestPostIsNeverSentTwice(t *testing.T) {
	j := newJob(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/hang-up", "/repeatable":
			panic(http.ErrAbortHandler)
		case "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/open":
			<-r.Context().Done()
		}
	})
	j.configure(`task = [
  {id = "hang-up", method = "POST", url = "SITE/hang-up", priority = 3},
  {id = "busy", method = "POST", url = "SITE/busy", priority = 2},
  {id = "open", method = "POST", url = "SITE/open", priority = 1},
  {id = "after", method = "POST", url = "SITE/after"},
  {id = "repeatable", method = "POST", url = "SITE/repeatable", priority = -1, repeat = true},
]`)
	child, _ := j.start()
	until(t, "the open request", func() bool { return slices.Contains(j.seen(), "/open") })
	if got := answer[status.Status](j, "status").Tasks; got != (status.TaskCounts{Queued: 2, Processing: 1, Error: 2}) {
		t.Errorf("the totals are %+v", got)
	}
	mentions(t, j.do("task", "open"), "processing")
	mentions(t, j.do("task", "after"), "queued")
	if err := child.Process.Kill(); err != nil || child.Wait() == nil {
		t.Fatal("the crawl was not killed: ", err)
	}
	j.do("run")
	if got := j.seen(); len(got) < 6 || !slices.Equal(got[:6], []string{"/hang-up", "/busy", "/open", "/after", "/repeatable", "/repeatable"}) ||
		len(slices.Compact(got)) != 5 {
		t.Errorf("the site got %q", j.seen())
	}
	for id, want := range map[string]model.ErrorKind{"hang-up": model.ErrAnswerLost, "open": model.ErrAnswerLost, "busy": "", "repeatable": model.ErrNetwork} {
		if info := answer[model.TaskInfo](j, "task", id); info.State != model.TaskError || info.Outcome.ErrorKind != want {
			t.Errorf("%s is %s: %+v", id, info.State, info.Outcome)
		}
	}
	mentions(t, j.do("retry"), "Queued 1 URL")
}
