package fetch

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// oddAnswers all show the page linked in a browser.
func oddAnswers() map[string]string {
	n := strconv.Itoa(len(linked))
	ok, rest := "HTTP/1.1 200 OK\r\n", htmlType+"Content-Length: "+n+"\r\n\r\n"+linked
	chunks := strings.TrimPrefix(chunked(htmlType, linked, 7), ok)
	coded := func(names, body string) string { return reply(200, htmlType+"Content-Encoding: "+names+"\r\n", body) }
	wrapped := encode("zlib", linked)
	return map[string]string{
		"no colon":               ok + "X-Note: first half\r\nsecond half\r\n" + rest,
		"control byte":           ok + "X-Note: a\x01b\r\n" + rest,
		"non-ASCII name":         ok + "X-Größe: 1\r\n" + rest,
		"first header indented":  ok + " X-Note: a\r\n" + rest,
		"space in name":          ok + "X Note: a\r\nX-Other : b\r\n" + rest,
		"folded":                 ok + "Content-Type:\r\n\ttext/html\r\n\r\n" + linked,
		"long header":            ok + "X-Note: " + strings.Repeat("a", 100<<10) + "\r\n" + rest,
		"lower case":             "http/1.1 200 OK\r\n" + rest,
		"no reason":              "HTTP/1.1 200\r\n" + rest,
		"blank line first":       "\r\n" + ok + rest,
		"byte order mark first":  "\uFEFF" + ok + rest,
		"bare LF":                strings.ReplaceAll(ok+rest, "\r\n", "\n"),
		"interim":                "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ok + rest,
		"length twice":           ok + htmlType + "Content-Length: " + n + ", " + n + "\r\n\r\n" + linked,
		"length no number":       ok + htmlType + "Content-Length: abc\r\n\r\n" + linked,
		"until close":            "HTTP/1.0 200 OK\r\n" + htmlType + "\r\n" + linked,
		"identity":               ok + "Transfer-Encoding: identity\r\n" + rest,
		"chunked":                ok + chunks,
		"chunked twice":          ok + "Transfer-Encoding: chunked\r\n" + chunks,
		"chunked with a length":  ok + "Content-Length: 3\r\n" + chunks,
		"chunked with bare LF":   strings.ReplaceAll(ok+chunks, "\r\n", "\n"),
		"chunked with no end":    strings.TrimSuffix(ok+chunks, "\r\n"),
		"bytes after the body":   ok + rest + "\r\njunk",
		"no type":                reply(200, "", linked),
		"no type, coded":         chunked("Content-Encoding: gzip\r\n", encode("gzip", linked), 9),
		"no type, long":          reply(200, "", linked+strings.Repeat(" ", 100<<10)),
		"gzip":                   coded("GZIP", encode("gzip", linked)),
		"gzip with stray bytes":  coded("gzip", encode("gzip", linked)+"\n<!-- 12 ms -->"),
		"gzip in two members":    coded("x-gzip", encode("gzip", linked[:40])+encode("gzip", linked[40:])),
		"deflate, wrapped":       coded("deflate", wrapped),
		"deflate, no checksum":   coded("deflate", wrapped[:len(wrapped)-4]),
		"deflate, bare":          coded("deflate", encode("flate", linked)),
		"brotli":                 coded("br", encode("br", linked)),
		"zstd":                   coded("zstd", encode("zstd", linked)),
		"stacked":                coded("gzip, br\r\nContent-Encoding: zstd", encode("zstd", encode("br", encode("gzip", linked)))),
		"coding that is none":    coded("utf-8", linked),
		"large":                  reply(200, htmlType, strings.Repeat(" ", 1<<21)+linked),
		"large, chunked":         chunked(htmlType, strings.Repeat(" ", 1<<21)+linked, 5000),
		"large only once undone": coded("gzip", encode("gzip", strings.Repeat(" ", 1<<21)+linked)),
	}
}

func TestOddAnswersGiveTheirLinks(t *testing.T) {
	f := fetcher(t, nil)
	for name, text := range oddAnswers() {
		t.Run(name, func(t *testing.T) {
			s := serve(t, closing(text))
			for _, r := range []*wire.Result{get(t, f, s.url+"/"), f.Replay(s.url+"/", strings.NewReader(text))} {
				expect(t, r, 200, "")
				expectLink(t, r, s.url+"/found")
				if r.Title != "t" || r.Truncated || r.Unsent || r.ContentType != "text/html" {
					t.Errorf("got %v", r)
				}
			}
		})
	}
}

func TestBrokenAnswers(t *testing.T) {
	f := fetcher(t, nil)
	whole, zipped := chunked(htmlType, linked, 9), encode("gzip", linked)
	for name, c := range map[string]struct {
		text   string
		status uint32
		kind   model.ErrorKind
	}{
		"nothing":        {"", 0, model.ErrNetwork},
		"half a head":    {"HTTP/1.1 200 OK\r\nConte", 0, model.ErrNetwork},
		"no head":        {linked, 0, model.ErrProtocol},
		"two lengths":    {reply(200, "Content-Length: 1\r\n", linked), 0, model.ErrProtocol},
		"huge head":      {reply(200, strings.Repeat("A: b\r\n", 50_000), ""), 0, model.ErrLimit},
		"all interim":    {strings.Repeat("HTTP/1.1 100 Continue\r\n\r\n", 11_000), 0, model.ErrLimit},
		"short body":     {strings.TrimSuffix(reply(200, htmlType, linked), "a>"), 200, model.ErrNetwork},
		"no last chunk":  {strings.TrimSuffix(whole, "0\r\n\r\n"), 200, model.ErrNetwork},
		"bad chunk":      {strings.Replace(whole, "9\r\n", "x\r\n", 1), 200, model.ErrProtocol},
		"not gzip":       {reply(200, htmlType+"Content-Encoding: gzip\r\n", linked), 200, model.ErrDecode},
		"half a gzip":    {reply(200, htmlType+"Content-Encoding: gzip\r\n", zipped[:20]), 200, model.ErrDecode},
		"coded too much": {reply(200, htmlType+"Content-Encoding: br,br,br,br,br\r\n", "x"), 200, model.ErrDecode},
		"empty gzip":     {reply(200, htmlType+"Content-Encoding: gzip\r\n", ""), 200, ""},
		"not found":      {reply(404, htmlType, linked), 404, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := get(t, f, serve(t, closing(c.text)).url+"/")
			expect(t, r, c.status, c.kind)
			if r.Unsent || r.Stale || len(r.Links) > 0 {
				t.Errorf("got %v", r)
			}
		})
	}
}

func TestRedirectIsReportedNotFollowed(t *testing.T) {
	f := fetcher(t, func(o *Options) { o.Config.Crawl.DropParams = []string{"utm_*"} })
	for location, want := range map[string]string{
		"v3": "/a/v3", "/café?t=ü": "/caf%C3%A9?t=%C3%BC", "/caf\xe9?t=\xfc": "/caf%E9?t=%FC", "/100%": "/100%",
		"/b?utm_source=x&c=1#top": "/b?c=1", "mailto:a@b.test": "", "": "",
	} {
		s := serve(t, keeping(reply(302, "Location: "+location+"\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\n", "")))
		r := get(t, f, s.url+"/a/b")
		expect(t, r, 302, "")
		requests, _ := s.seen()
		if strings.TrimPrefix(r.Location, s.url) != want || len(requests) != 1 || len(r.SetCookies) != 2 {
			t.Errorf("%q: got %v after %d requests", location, r, len(requests))
		}
	}
	s := serve(t, closing("HTTP/1.1 301 Moved\r\nLocation: /new\r\nContent-Length: 500\r\n\r\nmoved"))
	r := get(t, f, s.url+"/")
	if expect(t, r, 301, ""); r.Location != s.url+"/new" {
		t.Errorf("with a short body: got %v", r)
	}
}

func TestRetryAfter(t *testing.T) {
	f := fetcher(t, nil)
	for headers, want := range map[string]time.Duration{
		"Retry-After: 7\r\n": 7 * time.Second,
		"Retry-After: Wed, 21 Oct 2015 07:28:00 GMT\r\nDate: Wed, 21 Oct 2015 07:27:00 GMT\r\n": time.Minute,
		"Retry-After: Wed, 21 Oct 2015 07:28:00 GMT\r\n":                                        0,
		"Retry-After: 99999999999999999999999\r\n":                                              (1<<31 - 1) * time.Second,
		"Retry-After: -1\r\n": 0, "Retry-After: NaN\r\n": 0,
	} {
		if got := get(t, f, serve(t, closing(reply(429, headers, ""))).url+"/").RetryAfter; got != int64(want) {
			t.Errorf("%q: got %v, want %v", headers, time.Duration(got), want)
		}
	}
}

func TestCharsetsAndDirectives(t *testing.T) {
	f := fetcher(t, func(o *Options) {
		o.Config.Hosts = []settings.Host{{Match: "own.test", Charset: "koi8-r", IgnoreNofollow: true}}
	})
	s := serve(t, keeping(reply(200, "X-Robots-Tag: nofollow\r\n", "<html><meta charset=latin1><title>\xc4</title><a href=/found>")))
	if r := get(t, f, s.url+"/"); r.Title != "Ä" || !r.Nofollow || len(r.Links) > 0 {
		t.Errorf("a sniffed type must leave the charset to the page: got %v", r)
	}
	if r := get(t, f, "http://own.test:"+s.port+"/"); r.Title != "д" || len(links(r)) != 1 {
		t.Errorf("with the host's settings: got %v", r)
	}
	s = serve(t, keeping(reply(200, "Content-Type: text/html; x=\xff\x00\r\nRefresh: 0; url=/found\r\n", "")))
	r := get(t, f, s.url+"/")
	if expectLink(t, r, s.url+"/found"); !utf8.ValidString(r.ContentType) {
		t.Errorf("the content type is %q", r.ContentType)
	}
}

func TestBodyLimits(t *testing.T) {
	const pageSize, downloadSize = 100_000, 3_000_000
	f := fetcher(t, func(o *Options) {
		o.Config.Limits.PageSize, o.Config.Limits.DownloadSize = pageSize, downloadSize
		o.Config.Limits.ByType = map[string]settings.Size{"video/*": 0, "Video/Small": 10}
	})
	open := func(headers string) string { return "HTTP/1.1 200 OK\r\n" + headers + "\r\n" }
	bomb := linked + strings.Repeat(" ", 20*pageSize)
	type limitCase struct {
		respond answer
		key     string
		size    int64
		links   int
	}
	cases := map[string]limitCase{
		"endless page":     {endless(open(htmlType)+linked, " "), "limits.page_size", pageSize, 1},
		"endless, no type": {endless(open("")+linked, " "), "limits.page_size", pageSize, 1},
		"endless framing":  {endless(open(htmlType+"Transfer-Encoding: chunked\r\n")+"1;", "x"), "limits.page_size", 0, 0},
		"endless download": {endless(open("Content-Type: image/png\r\n"), "x"), "limits.download_size", downloadSize, 0},
		"by wildcard":      {stalling(open("Content-Type: video/mp4\r\nContent-Length: 5\r\n")), `"video/*"`, 0, 0},
		"by exact type":    {endless(open("Content-Type: video/small\r\n"), "x"), "limits.by_type", 10, 0},
		"just fits":        {closing(open(htmlType) + bomb[:pageSize]), "", pageSize, 1},
		"fits in chunks":   {closing(chunked(htmlType, bomb[:pageSize], 1000)), "", pageSize, 1},
		"one byte over":    {closing(reply(200, htmlType, bomb[:pageSize+1])), "limits.page_size", pageSize, 1},
	}
	for _, coding := range []string{"gzip", "br", "zstd"} {
		text := reply(200, htmlType+"Content-Encoding: "+coding+"\r\n", encode(coding, bomb))
		cases[coding+" bomb"] = limitCase{closing(text), "limits.page_size", pageSize, 1}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			r := get(t, f, serve(t, c.respond).url+"/")
			if c.key == "" {
				expect(t, r, 200, "")
			} else {
				expect(t, r, 200, model.ErrLimit)
			}
			expectText(t, r.Error, c.key)
			if r.Truncated != (c.key != "") || r.Size != c.size || len(links(r)) != c.links {
				t.Errorf("got %v", r)
			}
		})
	}
}

func TestSmallBudgetSlowsButNeverStops(t *testing.T) {
	f := fetcher(t, func(o *Options) { o.Config.Limits.Buffered = 300_000 })
	body := strings.Repeat(" ", 400_000) + linked
	texts := []string{reply(200, htmlType, body), reply(200, htmlType+"Content-Encoding: gzip\r\n", encode("gzip", body))}
	stalled := make(chan *wire.Result)
	release := make(chan struct{})
	slow := serve(t, func(conn net.Conn, _ *http.Request) bool {
		say(conn, texts[0][:300_000])
		<-release
		return say(conn, texts[0][300_000:])
	})
	go func() { stalled <- get(t, f, slow.url+"/") }()
	var group sync.WaitGroup
	for i := range 12 {
		s := serve(t, keeping(texts[i%2]))
		group.Go(func() {
			if r := get(t, f, s.url+"/"); len(links(r)) != 1 || r.Error != "" {
				t.Errorf("got %v", r)
			}
		})
	}
	group.Wait()
	close(release)
	expectLink(t, <-stalled, slow.url+"/found")
}

func TestKinds(t *testing.T) {
	f := fetcher(t, func(o *Options) { o.Config.Crawl.Requisites, o.Config.Limits.PageSize = true, 1000 })
	fetch := func(kind model.Kind, seed bool, respond answer) *wire.Result {
		r := f.Fetch(t.Context(), &wire.Lease{Id: 7, Url: serve(t, respond).url + "/", Kind: uint32(kind), Seed: seed}, nil)
		if expect(t, r, 200, ""); r.Lease != 7 || r.FetchedAt == 0 || r.Elapsed <= 0 || r.Received == 0 {
			t.Errorf("%v: got %v", kind, r)
		}
		return r
	}
	const rule = "Disallow: /abc\n"
	r := fetch(model.KindRobots, false, closing(reply(200, "Content-Encoding: gzip\r\n", encode("gzip", rule))))
	if string(r.Robots) != rule {
		t.Errorf("robots.txt is %q", r.Robots)
	}
	r = fetch(model.KindRobots, false, endless("HTTP/1.1 200 OK\r\n\r\n", rule))
	if len(r.Robots) != robots.MaxSize/len(rule)*len(rule) || !r.Truncated {
		t.Errorf("an endless robots.txt gave %d bytes, not its whole lines within the limit", len(r.Robots))
	}
	r = fetch(model.KindCheck, false, endless("HTTP/1.1 200 OK\r\n"+htmlType+"\r\n", linked))
	if len(r.Links) > 0 || r.Truncated || r.Size > checkSize {
		t.Errorf("a check gave %v", r)
	}
	if r = fetch(model.KindRequisite, false, closing(reply(200, htmlType, linked))); len(r.Links) > 0 {
		t.Error("a requisite's HTML was parsed")
	}
	if r = fetch(model.KindRequisite, false, closing(reply(200, "Content-Type: text/css\r\n", "a{b:url(c.png)}"))); len(links(r)) != 1 {
		t.Errorf("a style sheet gave %q", links(r))
	}
	sitemap := "<urlset>" + strings.Repeat(" ", 5000) + "<url><loc>http://a.test/listed</loc></url></urlset>"
	const binary = "Content-Type: application/octet-stream\r\n"
	expectLink(t, fetch(model.KindSitemap, false, closing(reply(200, binary, encode("gzip", sitemap)))), "http://a.test/listed")
	expectLink(t, fetch(model.KindPage, true, closing(reply(200, binary, sitemap))), "http://a.test/listed")
	r = fetch(model.KindPage, true, func(conn net.Conn, _ *http.Request) bool {
		say(conn, "HTTP/1.1 200 OK\r\n"+binary+"Content-Length: "+strconv.Itoa(51<<20)+"\r\n\r\n")
		for piece, i := make([]byte, 1<<20), 0; i < 51; i++ {
			_, _ = conn.Write(piece)
		}
		return false
	})
	if r.Size != 51<<20 || r.Truncated {
		t.Errorf("a seed too large for a sitemap is a download: got %v", r)
	}
}

func TestReplayParsesACutBody(t *testing.T) {
	text := reply(200, htmlType, linked+"and more")
	r := fetcher(t, nil).Replay("http://a.test/", strings.NewReader(text[:len(text)-4]))
	expect(t, r, 200, "")
	if expectLink(t, r, "http://a.test/found"); !r.Truncated {
		t.Error("it is not marked as truncated")
	}
}

func FuzzReplay(f *testing.F) {
	for _, text := range oddAnswers() {
		if len(text) < 1000 {
			f.Add(text)
		}
	}
	o := Options{Config: settings.Default(), SpoolDir: f.TempDir()}
	o.Config.Limits.PageSize = 10_000
	fetcher, err := newFetcher(o, lookup)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := fetcher.Replay("http://a.test/", strings.NewReader(text))
		if r.ErrorKind == string(model.ErrPanic) || !utf8.ValidString(r.Error+" "+r.ContentType+" "+r.Location+" "+r.Title) {
			t.Fatalf("got %v", r)
		}
	})
}
