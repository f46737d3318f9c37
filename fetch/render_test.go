package fetch

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const shellResponse = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Loading</title><div id=app></div><script src=/app.js></script>"

func replayer(t *testing.T, render settings.Render) *Fetcher {
	cfg := settings.Default()
	cfg.Render, cfg.Cluster.Listen = render, "127.0.0.1:1" // a node of a cluster can do without a browser
	cfg.Render.Browser = "no-such-browser"
	f, err := New(Options{Config: cfg})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func TestWhichPagesAreLeftToABrowser(t *testing.T) {
	article := shellResponse + strings.Repeat("word ", 300)
	f := replayer(t, settings.Render{Mode: settings.RenderAuto, Rules: []settings.RenderRule{
		{Match: "/never", Mode: settings.RenderOff}, {Match: "/always", Mode: settings.RenderAlways}, {Match: "/scroll", Scroll: new(true)},
	}})
	for _, c := range []struct {
		path, response string
		want           bool
	}{
		{"/", shellResponse, true}, {"/", article, false}, {"/#/route", article, true}, {"/scroll", shellResponse, true},
		{"/never", shellResponse, false}, {"/always", article, true},
		{"/always", strings.Replace(shellResponse, "200", "404", 1), false}, {"/always", strings.Replace(shellResponse, "text/html", "text/plain", 1), false},
	} {
		if r := f.Replay("https://example.org"+c.path, strings.NewReader(c.response)); (r.Response != nil) != c.want || r.NeedsBrowser {
			t.Errorf("%s, %.40q: got %v", c.path, c.response, r)
		}
	}
	if f.Browser() != nil {
		t.Error("there is a browser")
	}
	r := replayer(t, settings.Render{}).Replay("https://example.org/", strings.NewReader(shellResponse))
	if r.Response != nil || !r.NeedsBrowser || r.Title != "Loading" {
		t.Errorf("with rendering off, a shell gives %v", r)
	}
}

func TestADOMKeepsItsRoutes(t *testing.T) {
	r := replayer(t, settings.Render{}).ReplayDOM("https://example.org/app#/here", strings.NewReader(`<meta charset=koi8-r><title>ü</title>
		<a href="#/here?id=a"></a><a href="#top"></a><a href="#/"></a><a href="#!/there?id=a&b=1"></a><a href="other#/x"></a><a href="plain#y"></a>`))
	var links []string
	for link := range model.Links(r.Links).All() {
		links = append(links, strings.TrimPrefix(string(link.URL), "https://example.org"))
	}
	if got := r.Title + " " + strings.Join(links, " "); got != "ü /app /app#!/there?b=1 /other#/x /plain" {
		t.Error("got", got)
	}
}

func TestARevisitUnderANewModeLooksAtThePageAgain(t *testing.T) {
	const shell = "<div id=app></div><script src=/app.js></script>"
	pages := map[string]string{"/shell": shell, "/article": shell + strings.Repeat("word ", 300)}
	s := serve(t, func(conn net.Conn, r *http.Request) bool {
		if r.Header.Get("If-None-Match") != "" {
			return say(conn, "HTTP/1.1 304 Not Modified\r\n\r\n")
		}
		return say(conn, chunked(htmlType+"ETag: \"1\"\r\n", pages[r.URL.Path], 500))
	})
	last := map[string]*wire.Visit{}
	for i, c := range []struct {
		mode    settings.RenderMode
		path    string
		status  uint32
		record  string
		renders bool
	}{
		{settings.RenderOff, "/shell", 200, "response", false},
		{settings.RenderAuto, "/shell", 200, "response", true},
		{settings.RenderOff, "/article", 200, "response", false},
		{settings.RenderAuto, "/article", 200, "revisit", false},
		{settings.RenderAuto, "/article", 304, "revisit", false},
		{settings.RenderAlways, "/article", 200, "response", true},
	} {
		f := fetcher(t, func(o *Options) {
			withWARC(o)
			o.Config.Render.Mode, o.Config.Render.Browser, o.Config.Cluster.Listen = c.mode, "no-such-browser", "127.0.0.1:1"
		})
		r := f.Fetch(t.Context(), &wire.Lease{Url: s.url + c.path, Last: last[c.path]}, nil)
		record, _ := records(t, r)
		if kind := record.fields.Get("WARC-Type"); r.Status != c.status || kind != c.record || (r.Response != nil) != c.renders {
			t.Errorf("visit %d: status %d, a %s record, left to a browser: %v", i, r.Status, kind, r.Response != nil)
		}
		last[c.path] = r.Visit
	}
}

func TestABrowserGetsAPageAsItWasServed(t *testing.T) {
	const body = `<?xml version="1.0" encoding="SJIS"?><html>` + "\x95\x5c"
	served := &wire.RenderJob{Lease: &wire.Lease{Url: "https://example.org/"}, ContentType: "application/xhtml+xml", Response: &wire.Response{Status: 200, Body: []byte(body)}}
	x := replayer(t, settings.Render{}).begin(job{ctx: t.Context(), lease: served.Lease}, new(wire.Result))
	defer x.end()
	if err := x.restoreHead(served.Response); err != nil {
		t.Fatal(err)
	}
	if got := x.pageForBrowser(served); string(got.HTML) != body || got.Charset != "shift_jis" || !got.XHTML {
		t.Errorf("got %+v", got)
	}
}
