package fetch

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func subrequestLease(url, page string, headers ...string) *wire.Lease {
	sub := &wire.Subrequest{Url: url, Page: page}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		sub.Headers = append(sub.Headers, &wire.Header{Name: []byte(name), Value: []byte(value)})
	}
	return &wire.Lease{Url: url, Kind: uint32(model.KindSubrequest), SeedOrigin: true, Subrequest: sub}
}

func TestSubrequestKeepsThePagesHeadersButNotTheCrawlers(t *testing.T) {
	s := serve(t, keeping(reply(404, "Content-Type: application/json\r\nContent-Encoding: gzip\r\nX-Own: 1\r\n", encode("gzip", `{"a":1}`))))
	lease := subrequestLease(s.url+"/api", s.url+"/", "Accept: application/json", "User-Agent: Chrome", "Cookie: b=2", "Content-Length: 9")
	lease.Subrequest.Method, lease.Subrequest.Body, lease.Cookie = "POST", []byte("\xff\x00"), []byte("a=1")
	r := fetcher(t, withWARC).Fetch(t.Context(), lease, nil)
	expect(t, r, 404, "")
	expectText(t, s.last(), "POST /api HTTP/1.1\r\n", "Accept: application/json\r\n", "User-Agent: troupe/", "Cookie: a=1\r\n", "Content-Length: 2\r\n")
	if string(r.Response.GetBody()) != `{"a":1}` || !strings.Contains(r.Response.String(), "X-Own") || len(r.Warc) == 0 {
		t.Errorf("the browser gets %v, with %d bytes of WARC", r.Response, len(r.Warc))
	}
}

func TestSecretsGoOnlyWithSubrequestsOfTheirOwnSite(t *testing.T) {
	t.Setenv("SITE_PASSWORD", "sesame")
	s := serve(t, keeping(reply(200, "", "x")))
	f := fetcher(t, func(o *Options) {
		o.Config.Hosts = []settings.Host{{Match: "127.0.0.1", Username: "ann", Password: "env:SITE_PASSWORD", Headers: map[string]string{"X-Api-Key": "1", "Accept-Language": "de"}}}
	})
	for page, want := range map[string]bool{s.url + "/": true, "http://other.test/": false} {
		expect(t, f.Fetch(t.Context(), subrequestLease(s.url+"/api", page), nil), 200, "")
		if strings.Contains(s.last(), "Authorization") != want || strings.Contains(s.last(), "X-Api-Key") != want || !strings.Contains(s.last(), "Accept-Language") {
			t.Errorf("for a page at %s, the site gets %q", page, s.last())
		}
	}
}

func TestSubrequestThatNeverEndsFreesItsHost(t *testing.T) {
	f := fetcher(t, func(o *Options) { o.Config.Render.Timeout = 50 * time.Millisecond })
	events := serve(t, stalling("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"))
	if r := f.Fetch(t.Context(), subrequestLease(events.url+"/", ""), nil); r.Response != nil || r.ErrorKind == "" {
		t.Errorf("a stream of events gives %v", r)
	}
	expect(t, f.Fetch(t.Context(), subrequestLease(serve(t, stalling("")).url+"/", ""), nil), 0, model.ErrTimeout)
}

func TestRouteIsNotSentAndOutlivesARedirect(t *testing.T) {
	s := serve(t, keeping(reply(302, "Location: /app/\r\n", "")))
	r := get(t, fetcher(t, nil), s.url+"/app#/guide")
	expectText(t, s.last(), "GET /app HTTP/1.1\r\n")
	if r.Location != s.url+"/app/#/guide" {
		t.Errorf("it leads to %s", r.Location)
	}
}
