package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestHostHeadersAndCookies(t *testing.T) {
	t.Setenv("TROUPE_TEST_KEY", "k3y")
	f := fetcher(t, func(o *Options) {
		o.Config.Hosts = []settings.Host{{
			Match: "a.test", Headers: map[string]string{"user-agent": "mine", "Cookie": "own=1"},
			SecretHeaders: map[string]settings.Secret{"X-Key": "env:TROUPE_TEST_KEY"},
			Username:      "ann", Password: settings.Secret("file:" + writeFile(t, "\xff\xfep\x00w\x00\r\x00\n\x00")),
		}}
	})
	s := serve(t, keeping(reply(200, "", "")))
	lease := &wire.Lease{Url: "http://a.test:" + s.port + "/a?b\\c", Cookie: []byte("jar=2"), SeedOrigin: true}
	f.Fetch(t.Context(), lease, nil)
	expectText(t, s.last(), "GET /a?b\\c HTTP/1.1\r\nHost: a.test:"+s.port+"\r\n", "user-agent: mine\r\n",
		"Cookie: own=1; jar=2\r\n", "X-Key: k3y\r\n", "Authorization: Basic YW5uOnB3\r\n")

	lease.SeedOrigin, lease.Cookie = false, []byte("a=1\r\nX-Injected: 1")
	f.Fetch(t.Context(), lease, nil)
	for _, unwanted := range []string{"troupe/", "Cookie", "X-Key", "Authorization", "Injected"} {
		if strings.Contains(s.last(), unwanted) {
			t.Errorf("%s is in %q", unwanted, s.last())
		}
	}
}

func TestWhereCredentialsGo(t *testing.T) {
	cfg := settings.Default()
	for _, match := range []string{"a.test:8080", "a.test:8081", "s.test:443", "[::1]:81", "*.b.test"} {
		cfg.Hosts = append(cfg.Hosts, settings.Host{Match: match, Headers: map[string]string{"Authorization": match}})
	}
	hosts, err := newHosts(cfg)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		url  string
		seed bool
		want string
	}{
		{"http://a.test:8080/", false, "a.test:8080"}, {"http://a.test:8081/", false, "a.test:8081"},
		{"http://a.test/", true, ""}, {"https://a.test/", false, ""},
		{"https://s.test/", false, "s.test:443"}, {"http://s.test:443/", false, ""},
		{"http://[::1]:81/", false, "[::1]:81"}, {"http://[::1]:82/", true, ""},
		{"https://x.b.test/", false, "*.b.test"}, {"http://x.b.test/", false, ""}, {"http://x.b.test/", true, "*.b.test"},
		{"https://b.test:8443/", false, ""}, {"https://notb.test/", true, ""},
	} {
		parts, got := urls.Split(c.url), ""
		for _, h := range hosts.credentials(&parts, c.seed) {
			got = h.Value
		}
		if got != c.want {
			t.Errorf("%s (seed origin: %v) gets the credentials of %q, want %q", c.url, c.seed, got, c.want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, host := range map[string]settings.Host{
		"token: the environment variable TROUPE_UNSET": {Token: "env:TROUPE_UNSET"},
		`password: say where`:                          {Username: "ann", Password: "sesame"},
		"is empty":                                     {Token: settings.Secret("file:" + writeFile(t, "\r\n"))},
		"token: the value for Authorization":           {Token: settings.Secret("file:" + writeFile(t, "sesame\nsesame"))},
		`headers: "A B"`:                               {Headers: map[string]string{"A B": "c"}},
	} {
		host.Match = "a.test"
		_, err := newFetcher(options(t, func(o *Options) { o.Config.Hosts = []settings.Host{host} }), lookup)
		if err == nil || strings.Contains(err.Error(), "sesame") {
			t.Fatalf("%s: got %v", want, err)
		}
		expectText(t, err.Error(), `host "a.test"`, want)
	}
	_, err := newFetcher(options(t, func(o *Options) { o.Config.Fetch.CAFile = writeFile(t, "none") }), lookup)
	if err == nil || !strings.Contains(err.Error(), "fetch.ca_file") {
		t.Errorf("got %v", err)
	}
}

func TestTasks(t *testing.T) {
	f := fetcher(t, nil)
	s := serve(t, func(conn net.Conn, request *http.Request) bool {
		text := reply(200, htmlType, linked)
		if request.URL.Path == "/api" {
			text = reply(422, "Content-Type: application/json; charset=latin1\r\n", "[\"\xe9\"]")
		} else if request.Method == http.MethodHead {
			text = strings.TrimSuffix(text, linked)
		}
		return say(conn, text)
	})
	run := func(task model.Task) *wire.Result { return f.Fetch(t.Context(), taskLease(t, task), nil) }
	expect(t, run(model.Task{Method: "HEAD", URL: s.url + "/"}), 200, "")
	expectLink(t, run(model.Task{URL: s.url + "/"}), s.url+"/found")
	if r := run(model.Task{Method: "POST", URL: s.url + "/", Repeat: true}); len(r.Links) > 0 || r.Title != "t" || r.Extracted != nil {
		t.Errorf("got %v", r)
	}
	expectText(t, s.last(), "Content-Length: 0\r\n")
	expectConnections(t, s, 1)

	body := `{"q":"` + strings.Repeat("x", 500_000) + `"}`
	r := run(model.Task{
		Method: "POST", URL: s.url + "/api", Body: body, Token: "t0",
		Headers: map[string]string{"Accept": "a/b"}, Cookies: map[string]string{"b": "2", "a": "1"},
	})
	expect(t, r, 422, "")
	expectConnections(t, s, 2)
	head, sent, _ := strings.Cut(s.last(), "\r\n\r\n")
	expectText(t, head, "POST /api ", "Accept: a/b\r\n", "Cookie: a=1; b=2\r\n", "Bearer t0\r\n", "Content-Type: application/json\r\n")
	if sent != body || string(r.Extracted) != `{"body":"[\"é\"]"}` {
		t.Errorf("sent %d bytes, and extracted %s", len(sent), r.Extracted)
	}
}

func TestTaskTextIsReadInItsCharset(t *testing.T) {
	f := fetcher(t, nil)
	for _, c := range []struct{ contentType, body string }{
		{"text/plain", "é"}, {"text/plain", "\uFEFFé"}, {"text/plain", "\xff\xfe\xe9\x00"},
		{"text/plain; charset=latin1", "\xe9"}, {"text/plain; charset=latin1", "\uFEFFé"},
	} {
		s := serve(t, keeping(reply(200, "Content-Type: "+c.contentType+"\r\n", c.body)))
		if r := f.Fetch(t.Context(), taskLease(t, model.Task{URL: s.url + "/"}), nil); string(r.Extracted) != `{"body":"é"}` {
			t.Errorf("%q: got %s", c, r.Extracted)
		}
	}
}

func TestBeforeHook(t *testing.T) {
	s := serve(t, keeping(reply(200, "", "")))
	f := fetcher(t, func(o *Options) {
		o.Hooks.Before = func(_ context.Context, request *model.Task) (bool, error) {
			switch strings.TrimPrefix(request.URL, s.url) {
			case "/skip", "/robots.txt":
				return false, nil
			case "/fail":
				return true, errors.New("no\nway \xff" + strings.Repeat("é", 500))
			case "/move":
				request.URL += "d"
			case "/leave":
				request.URL = "http://missing.test/leave"
			}
			request.Method, request.Body, request.Query["b"], request.Headers["X-Own"] = "put", "c=3", "2", "yes"
			return true, nil
		}
	})
	for path, kind := range map[string]model.ErrorKind{
		"/skip": model.ErrSkipped, "/fail": model.ErrPipeline, "/move": model.ErrPipeline, "/leave": model.ErrPipeline,
	} {
		r := get(t, f, s.url+path)
		if expect(t, r, 0, kind); !r.Unsent || len(r.Error) > 300 || strings.ToValidUTF8(r.Error, "") != r.Error {
			t.Errorf("%s: got %v", path, r)
		}
	}
	expectConnections(t, s, 0)
	expect(t, get(t, f, s.url+"/go?a=1"), 200, "")
	expectText(t, s.last(), "PUT /go?a=1&b=2 ", "X-Own: yes\r\n", "\r\n\r\nc=3")
	expect(t, f.Fetch(t.Context(), &wire.Lease{Url: s.url + "/robots.txt", Kind: uint32(model.KindRobots)}, nil), 200, "")
}

func TestProcessHook(t *testing.T) {
	const latin = "Content-Type: text/html; charset=latin1\r\nx-own: 1\r\n"
	s := serve(t, func(conn net.Conn, request *http.Request) bool {
		switch request.URL.Path {
		case "/busy":
			return say(conn, reply(503, "", ""))
		case "/gone":
			return say(conn, reply(404, latin, "\xe9"+linked))
		case "/image":
			return say(conn, reply(200, "Content-Type: image/png\r\nContent-Encoding: gzip\r\n", encode("gzip", "\x89PNG")))
		}
		return say(conn, reply(200, latin, linked+"\xe9"))
	})
	pages := map[string]*model.Page{}
	f := fetcher(t, func(o *Options) {
		o.Hooks.Process = func(_ context.Context, page *model.Page) ([]model.Data, []model.Task, error) {
			path := strings.TrimPrefix(page.URL, s.url)
			pages[path] = page
			switch path {
			case "/fail":
				return []model.Data{model.Data("1")}, nil, errors.New("no way")
			case "/bad-item":
				return []model.Data{model.Data("{")}, nil, nil
			case "/bad-request":
				return nil, []model.Task{{URL: "mailto:a@b.test"}}, nil
			}
			return []model.Data{model.Data(`{"a": 1}`)}, []model.Task{{Method: "post", URL: "next"}}, nil
		}
	})
	r := f.Fetch(t.Context(), &wire.Lease{Url: s.url + "/dir/page", Depth: 3}, nil)
	var task model.Task
	if err := json.Unmarshal(r.Tasks[0], &task); err != nil || task.URL != s.url+"/dir/next" || task.Method != "POST" || task.ID == "" {
		t.Errorf("the new request is %s", r.Tasks)
	}
	if string(r.Extracted) != `{"items":[{"a":1}]}` {
		t.Errorf("extracted %s", r.Extracted)
	}
	for _, path := range []string{"/fail", "/bad-item", "/bad-request"} {
		r := get(t, f, s.url+path)
		expect(t, r, 200, model.ErrPipeline)
		if expectLink(t, r, s.url+"/found"); r.Extracted != nil {
			t.Errorf("%s: extracted %s", path, r.Extracted)
		}
	}
	for _, path := range []string{"/busy", "/gone", "/image"} {
		if r := get(t, f, s.url+path); len(r.Links) > 0 || r.Error != "" {
			t.Errorf("%s: got %v", path, r)
		}
	}
	// By now the buffers have been used again, so these must be copies.
	page := pages["/dir/page"]
	if string(page.Body) != linked+"é" || page.Depth != 3 || page.Header.Get("X-Own") != "1" || page.Task != nil {
		t.Errorf("the hook saw %+v", page)
	}
	if pages["/busy"] != nil || string(pages["/gone"].Body) != "é"+linked || string(pages["/image"].Body) != "\x89PNG" {
		t.Errorf("the hook saw %v, %+v and %+v", pages["/busy"], pages["/gone"], pages["/image"])
	}
}
