package actors_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
)

func TestPipelineSteps(t *testing.T) {
	t.Parallel()
	site := apiServe(t, map[string][]string{"/": {"/skip", "/a", "/quiet"}})
	cfg := apiConfig(t.TempDir(), site.url)
	cfg.Crawl.MaxPages = 3 // which a skipped request does not use up
	type item struct{ Word string }
	var completed, failures apiList
	status := apiRun(t, cfg, actors.Options{
		OnError: func(url string, _ error) { failures.add(url) },
		Pipeline: actors.Pipeline[item]{
			MapInput: func(_ context.Context, request *actors.Task) error {
				if site.path(request.URL) == "/skip" {
					return actors.ErrSkip
				}
				request.Headers["X-Mark"], request.Query["v"] = "marked", "2"
				return nil
			},
			Process: func(_ context.Context, page *actors.Page) ([]item, []actors.Task, error) {
				if site.path(page.URL) == "/quiet" {
					return []item{{"lost"}}, []actors.Task{{URL: "/lost"}}, actors.ErrSkip
				}
				return []item{{"drop"}, {fmt.Sprint("s", page.Status, "d", page.Depth)}}, nil, nil
			},
			MapOutput: func(_ context.Context, it item) (item, error) {
				if it.Word == "drop" {
					return it, fmt.Errorf("unwanted: %w", actors.ErrSkip)
				}
				return item{strings.ToUpper(it.Word)}, nil
			},
			Complete: func(_ context.Context, o actors.Outcome, items []item) error {
				stored, committed := apiOutput(cfg.Crawl.Dir, site)[site.path(o.URL)]
				if !committed || len(stored.Items) != len(items) {
					t.Errorf("%s is completed with %v, and the output has %+v", o.URL, items, stored)
				}
				completed.add(fmt.Sprint(site.path(o.URL), items, o.ErrorKind))
				return nil
			},
		},
	})
	site.requests.expect(t, "requests", "/?v=2 marked", "/a?v=2 marked", "/quiet?v=2 marked")
	completed.expect(t, "completed", "/[{S200D0}]", "/a[{S200D1}]", "/quiet[]", "/skip[]skipped")
	failures.expect(t, "failures")
	if status.Done != 3 || status.Skipped.Pipeline != 1 || status.Outcomes.NoAnswer != 0 {
		t.Errorf("the counts are %+v", status.Counts)
	}
}

func TestPipelineFaultIsChargedToItsURL(t *testing.T) {
	t.Parallel()
	words := map[string]string{"error": "no way", "panic": "panic: ouch", "hang": "extract.timeout"}
	var faulty []string
	for _, step := range []string{"complete", "input", "output", "process"} {
		faulty = append(faulty, "/"+step+"/error", "/"+step+"/hang", "/"+step+"/panic")
	}
	site := apiServe(t, map[string][]string{"/": faulty, "/process/panic": {"/child"}})
	fault := func(step, url string) error {
		switch site.path(url) {
		case "/" + step + "/error":
			return errors.New("no way")
		case "/" + step + "/panic":
			panic("ouch")
		case "/" + step + "/hang":
			<-t.Context().Done() // deaf to its own context
		}
		return nil
	}
	cfg := apiConfig(t.TempDir(), site.url)
	cfg.Extract.Timeout = time.Second
	var failures, completed apiList
	apiRun(t, cfg, actors.Options{
		OnError: func(url string, err error) {
			if failures.add(site.path(url)); !strings.Contains(err.Error(), words[path.Base(url)]) {
				t.Errorf("%s: %v", url, err)
			}
			panic("even here")
		},
		Pipeline: actors.Pipeline[string]{
			MapInput: func(_ context.Context, request *actors.Task) error { return fault("input", request.URL) },
			Process: func(_ context.Context, page *actors.Page) ([]string, []actors.Task, error) {
				return []string{"first", page.URL}, nil, fault("process", page.URL)
			},
			MapOutput: func(_ context.Context, url string) (string, error) { return url, fault("output", url) },
			Complete: func(_ context.Context, o actors.Outcome, _ []string) error {
				completed.add(o.URL)
				return fault("complete", o.URL)
			},
		},
	})
	failures.expect(t, "failures", faulty...)
	output := apiOutput(cfg.Crawl.Dir, site)
	if all := len(faulty) + 2; len(output) != all || len(completed.sorted()) != all {
		t.Errorf("%d outcomes, of which these are completed: %v", len(output), completed.sorted())
	}
	for name, o := range output {
		switch step := path.Dir(name); {
		case step == "/" || step == "/complete":
			if o.Error != "" || len(o.Items) != 2 {
				t.Errorf("%s is harmed: %+v", name, o)
			}
		case o.ErrorKind != "pipeline" || !strings.Contains(o.Error, words[path.Base(name)]) || len(o.Items) > 0 || (o.Status == 0) != (step == "/input"):
			t.Errorf("%s has %+v", name, o)
		}
	}
}

func TestPipelineRequests(t *testing.T) {
	t.Parallel()
	site := apiServe(t, map[string][]string{"/in/": {"linked", "/out/link"}, "/out/moved": {">/out/target"}, "/out/asked": {"/out/further"}})
	cfg := apiConfig(t.TempDir(), site.url+"/in/")
	cfg.Crawl.MaxDepth, cfg.Crawl.Exclude = 3, []string{"excluded"}
	post := func(body string) actors.Task {
		return actors.Task{Method: "POST", URL: "linked", Body: body, Data: []byte(`"` + body + `"`)}
	}
	var tasks apiList
	apiRun(t, cfg, actors.Options{Pipeline: actors.Pipeline[int]{
		Process: func(_ context.Context, page *actors.Page) (_ []int, requests []actors.Task, _ error) {
			if page.Task != nil {
				tasks.add(page.Task.Method + string(page.Task.Data))
			}
			if site.path(page.URL) == "/in/" {
				requests = []actors.Task{
					{URL: "linked"}, {URL: "/in/#top"}, {URL: "/out/asked", Method: "GET"}, {URL: "/out/asked"}, {URL: "/out/moved"},
					{URL: "/excluded"}, {URL: "/excluded", Method: "POST"}, post("a"), post("a"), post("b"), {URL: "/next?1"},
				}
			} else if strings.HasPrefix(site.path(page.URL), "/next") {
				requests = []actors.Task{{URL: fmt.Sprint("?", page.Depth+1)}}
			}
			return nil, requests, nil
		},
	}})
	site.requests.expect(t, "requests", "/in/", "/in/linked", "/in/linked a", "/in/linked b",
		"/next?1", "/next?2", "/next?3", "/out/asked", "/out/moved", "/out/target")
	tasks.expect(t, "tasks", `POST"a"`, `POST"b"`)
}

func TestPipelineCannotMakeAPostThatMightRepeat(t *testing.T) {
	t.Parallel()
	site := apiServe(t, map[string][]string{"/": {"/unmarked"}})
	cfg := apiConfig(t.TempDir(), site.url)
	apiRun(t, cfg, actors.Options{Pipeline: actors.Pipeline[int]{
		MapInput: func(_ context.Context, request *actors.Task) error {
			if site.path(request.URL) != "/" {
				request.Method = "POST"
			}
			return nil
		},
	}})
	site.requests.expect(t, "requests", "/")
	if o := apiOutput(cfg.Crawl.Dir, site)["/unmarked"]; !strings.Contains(o.Error, "set Repeat") {
		t.Errorf("got %+v", o)
	}
}

func TestPipelineSkipsAreNotUnreachableAndCostNoDelay(t *testing.T) {
	t.Parallel()
	skipper := actors.Options{Pipeline: actors.Pipeline[int]{
		MapInput: func(context.Context, *actors.Task) error { return actors.ErrSkip },
	}}
	site := apiServe(t, nil)
	cfg := apiConfig(t.TempDir(), site.url+"/a", site.url+"/b")
	cfg.Politeness.Delay = time.Hour
	cfg.Hosts = []config.Host{{Match: "127.0.0.1", IgnoreRobots: true}}
	if status := apiRun(t, cfg, skipper); status.Skipped.Pipeline != 2 {
		t.Errorf("the counts are %+v", status.Counts)
	}

	mute := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer mute.Close()
	if err := apiNode(t, apiConfig(t.TempDir(), mute.URL), skipper).Run(apiContext(t)); !errors.Is(err, actors.ErrUnreachable) {
		t.Errorf("a seed that never answers gives %v", err)
	}
}
