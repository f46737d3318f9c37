package admin_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

func TestClientReachesEveryMethod(t *testing.T) {
	s := serve(t, options(t))
	c, ctx := s.client(t), t.Context()
	same := func(got, want any, err error) {
		t.Helper()
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	const url = "http://a.test/?q=1&r=a+b%20c#top"
	task := model.Task{ID: "t", URL: "http://a.test/", Data: model.Data(`{"n":12345678901234567890,"s":"<&>"}`)}

	must(t, c.Pause(ctx))
	paused, err := c.Status(ctx)
	same(paused.State, status.Paused, err)
	must(t, c.Resume(ctx))
	why, err := c.Why(ctx, url)
	same(why.URL, url, err)
	host, err := c.Host(ctx, "[::1]")
	same(host.Name, "[::1]", err)
	host, err = c.SetHost(ctx, "a.test", api.HostChange{DelayMS: new(int64(-1)), Blocked: new(false)})
	same(host, status.HostInfo{Name: "a.test", DelayMS: -1, State: status.HostIdle}, err)
	added, err := c.Add(ctx, api.Addition{URLs: []string{url}, Tasks: []model.Task{task}})
	same(added, api.Added{URLs: 1, Tasks: []string{"t"}}, err)
	s.crawl.with(func() { same(s.crawl.tasks, []model.Task{task}, nil) })
	queued, err := c.Retry(ctx, "n2")
	same(queued, int64(7), err)
	must(t, c.Forget(ctx, "n 3"))
	must(t, c.Stop(ctx))
	same(s.crawl.noted(), []string{"pause", "resume", "why " + url, "host [::1]", "set a.test", "add, listed false", "retry n2", "forget n 3", "stop"}, nil)

	for _, id := range []string{"a/b", "..", "a/../b", "50% ?#", "żółw", "http://a.test//x"} {
		info, err := c.Task(ctx, id)
		same(info.ID, id, err)
	}
}

func TestErrorsKeepTheirKindAndWords(t *testing.T) {
	s := serve(t, options(t))
	c := s.client(t)
	for code, cause := range map[int]error{400: api.ErrInvalid, 404: api.ErrNotFound, 503: errors.New("no leader")} {
		sent := fmt.Errorf("host a.test: %w", cause)
		s.crawl.with(func() { s.crawl.err = sent })
		if got := s.ask(t, "GET /api/v1/hosts/a.test", ""); got.code != code {
			t.Errorf("%v: got %v, want %d", cause, got, code)
		}
		_, err := c.Host(t.Context(), "a.test")
		if err == nil || err.Error() != sent.Error() ||
			errors.Is(err, api.ErrInvalid) != (code == 400) || errors.Is(err, api.ErrNotFound) != (code == 404) {
			t.Errorf("%v came back as %#v", sent, err)
		}
	}
}

func TestEmptyListsAreNotNull(t *testing.T) {
	s := serve(t, options(t))
	for _, c := range []struct{ line, body, want string }{
		{"GET /api/v1/status", "", `"nodes":[]`},
		{"GET /api/v1/history", "", `[]`},
		{"POST /api/v1/add", "\uFEFF" + `{"urls":["a.test"]}` + "\r\n", `"tasks":[]`},
	} {
		if got := s.ask(t, c.line, c.body); !strings.Contains(got.body, c.want) || strings.Contains(got.body, "null") {
			t.Errorf("%s: %s", c.line, got.body)
		}
	}
}

func TestBadRequestsGetJSONAndChangeNothing(t *testing.T) {
	s := serve(t, options(t))
	for _, c := range []struct {
		line, body string
		code       int
		words      string
	}{
		{"POST /api/v1/add", `{"url":"http://a.test/"}`, 400, `unknown field "url"`},
		{"POST /api/v1/add", `{"tasks":[{"url":"http://a.test/","metod":"PUT"}]}`, 400, `unknown field "metod"`},
		{"POST /api/v1/add", `{"urls":"http://a.test/"}`, 400, "urls"},
		{"POST /api/v1/add", `{"urls":["a.test"]}{"urls":["b.test"]}`, 400, "more than one"},
		{"POST /api/v1/add", `{"urls":["a.test"`, 400, "JSON"},
		{"POST /api/v1/add", "{\"urls\":[\"a.test/caf\xe9\"]}", 400, "UTF-8"},
		{"POST /api/v1/add", "", 400, "give urls or tasks"},
		{"POST /api/v1/pause", `{"host":"a.test"}`, 400, `unknown field "host"`},
		{"PATCH /api/v1/hosts/a.test", `{}`, 400, "give delay_ms or blocked"},
		{"GET /api/v1/why", "", 400, "?url="},
		{"GET /api/v1/stop", "", 405, "use POST"},
		{"GET /api/v2/status", "", 404, "openapi.json"},
		{"GET /page/absent.js", "", 404, "no such"},
	} {
		got := s.ask(t, c.line, c.body)
		var problem struct{ Error string }
		if json.Unmarshal([]byte(got.body), &problem) != nil || got.code != c.code || !strings.Contains(problem.Error, c.words) ||
			got.header.Get("Content-Type") != "application/json" {
			t.Errorf("%s %s: got %v, want %d with %q", c.line, c.body, got, c.code, c.words)
		}
	}
	if calls := s.crawl.noted(); len(calls) > 0 {
		t.Errorf("the crawl was asked: %q", calls)
	}
}

// Neither request ever ends its body, so an answer shows that the server did not wait.
func TestLargeBodyIsRefusedBeforeItEnds(t *testing.T) {
	s := serve(t, options(t))
	const over = 4<<20 + 1
	for name, rest := range map[string]string{
		"announced": fmt.Sprintf("Content-Length: %d\r\n\r\n", over),
		"chunked":   fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", over, strings.Repeat(" ", over)),
	} {
		conn, err := net.Dial("tcp", s.address())
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
		_, err = io.WriteString(conn, "POST /api/v1/add HTTP/1.1\r\nHost: localhost\r\n"+rest)
		must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		if response.StatusCode != http.StatusRequestEntityTooLarge {
			t.Errorf("%s: got %s", name, response.Status)
		}
		must(t, conn.Close())
	}
}

func longList() (urls []string) {
	for i := range 1200 {
		urls = append(urls, fmt.Sprintf("http://a.test/%d/%s", i, strings.Repeat("x", 1000)))
	}
	return urls
}

func TestLargeAddArrivesWholeAndInOrder(t *testing.T) {
	s := serve(t, options(t))
	urls := longList()
	tasks := []model.Task{
		{ID: "large", Method: "POST", URL: "http://a.test/", Body: strings.Repeat("\n", 1<<20)},
		{ID: "small", URL: "http://a.test/"},
	}
	added, err := s.client(t).Add(t.Context(), api.Addition{URLs: urls, Tasks: tasks, Listed: true})
	must(t, err)
	if calls := s.crawl.noted(); len(calls) < 2 || slices.Contains(calls, "add, listed false") {
		t.Errorf("want several parts, each of a list: %q", calls)
	}
	if added.URLs != len(urls) || !slices.Equal(added.Tasks, []string{"large", "small"}) {
		t.Errorf("acknowledged %+v", added)
	}
	s.crawl.with(func() {
		if !slices.Equal(s.crawl.urls, urls) || !reflect.DeepEqual(s.crawl.tasks, tasks) {
			t.Errorf("%d URLs and %d tasks arrived, or not as they were sent", len(s.crawl.urls), len(s.crawl.tasks))
		}
	})
}

func TestOneBadItemKeepsAllOfALargeAddOut(t *testing.T) {
	s := serve(t, options(t))
	for _, c := range []struct {
		urls  []string
		tasks []model.Task
		words string
	}{
		{longList(), []model.Task{{URL: "http://a.test/", Body: strings.Repeat("\x01", 1<<20)}}, "task 1: it is larger than 4 MiB"},
		{longList(), []model.Task{{URL: "http://a.test/", Method: "NO GOOD"}}, "task 1"},
		{append(longList(), "ftp://a.test/"), nil, "URL 1201"},
		{[]string{"http://a.test/caf\xe9"}, nil, "UTF-8"},
	} {
		if _, err := s.client(t).Add(t.Context(), api.Addition{URLs: c.urls, Tasks: c.tasks}); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want an invalid request that names %q", err, c.words)
		}
	}
	if calls := s.crawl.noted(); len(calls) > 0 {
		t.Errorf("the crawl was asked: %q", calls)
	}
}
