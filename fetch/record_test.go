package fetch

import (
	"bytes"
	"crypto/sha1"
	"encoding/base32"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

type record struct {
	fields *gowarc.WarcFields
	block  string
}

// records validates a result's two members strictly, and returns them.
func records(t *testing.T, r *wire.Result) (response, request record) {
	t.Helper()
	members := r.Warc
	if r.Spool != "" {
		var err error
		if members, err = os.ReadFile(r.Spool); err != nil || len(r.Warc) > 0 {
			t.Fatalf("the spool file: %v, beside %d bytes in memory", err, len(r.Warc))
		}
		os.Remove(r.Spool)
	}
	response, request = validate(t, members[:r.ResponseLength]), validate(t, members[r.ResponseLength:])
	if response.fields.Get("WARC-Concurrent-To") != request.fields.Get("WARC-Record-ID") ||
		request.fields.Get("WARC-Concurrent-To") != response.fields.Get("WARC-Record-ID") ||
		request.fields.Get("WARC-Type") != "request" || response.fields.Get("WARC-IP-Address") != "127.0.0.1" {
		t.Errorf("the records do not belong together:\n%v\n%v", response.fields, request.fields)
	}
	return response, request
}

func validate(t *testing.T, member []byte) record {
	t.Helper()
	reader, err := gowarc.NewWarcFileReaderFromStream(bytes.NewReader(member), 0,
		gowarc.WithStrictValidation(), gowarc.WithBufferTmpDir(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	one, err := reader.Next()
	if err != nil || len(one.Validation) > 0 {
		t.Fatalf("gowarc says %v, %v", err, one.Validation)
	}
	defer one.Close()
	if findings, err := one.WarcRecord.ValidateDigest(); err != nil || len(findings) > 0 {
		t.Fatalf("gowarc says of the digests %v, %v", err, findings)
	}
	zip, err := gzip.NewReader(bytes.NewReader(member))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(zip)
	_, block, _ := strings.Cut(string(text), "\r\n\r\n")
	if err != nil || !bytes.HasPrefix(text, []byte("WARC/1.1\r\n")) {
		t.Fatalf("%v in %.40q", err, text)
	}
	return record{one.WarcRecord.WarcHeader(), strings.TrimSuffix(block, "\r\n\r\n")}
}

func digestOf(payload string) string {
	sum := sha1.Sum([]byte(payload))
	return "sha1:" + base32.StdEncoding.EncodeToString(sum[:])
}

func TestOddAnswersAreArchivedAsReceived(t *testing.T) {
	f := fetcher(t, withWARC)
	for name, text := range oddAnswers() {
		t.Run(name, func(t *testing.T) {
			s := serve(t, closing(text))
			r := get(t, f, s.url+"/")
			expectLink(t, r, s.url+"/found")
			response, request := records(t, r)
			want := strings.TrimSuffix(text[strings.Index(strings.ToLower(text[:min(80, len(text))]), " 200")-8:], "\r\njunk")
			if response.block != want || request.block != s.last() || response.fields.Has("WARC-Truncated") {
				t.Errorf("stored %.200q\nand %q", response.block, request.block)
			}
			if (r.Spool != "") != (len(text) > 1<<20) {
				t.Errorf("%d bytes, and the spool file is %q", len(text), r.Spool)
			}
		})
	}
}

func TestCutAnswersSayWhy(t *testing.T) {
	f := fetcher(t, func(o *Options) {
		withWARC(o)
		o.Config.Limits.PageSize, o.Config.Fetch.IdleTimeout = 1000, 300*time.Millisecond
	})
	long, parts := strings.Repeat("x", 2000), chunked(htmlType, linked, 9)
	for why, respond := range map[string]answer{
		"length":      closing(chunked(htmlType, long, 300)),
		"time":        stalling(parts[:90]),
		"disconnect":  closing(reply(500, htmlType, long)[:500]),
		"unspecified": closing(strings.Replace(parts, "0\r\n\r\n", "x", 1)),
	} {
		response, _ := records(t, get(t, f, serve(t, respond).url+"/"))
		if got := response.fields.Get("WARC-Truncated"); got != why {
			t.Errorf("truncated by %q, want %s", got, why)
		}
	}
}

func TestRequestRecordHoldsNoSecret(t *testing.T) {
	t.Setenv("TROUPE_TEST_KEY", "sesame")
	f := fetcher(t, func(o *Options) {
		withWARC(o)
		o.Config.Hosts = []settings.Host{{
			Match: "*", Token: "env:TROUPE_TEST_KEY", SecretHeaders: map[string]settings.Secret{"X-Own": "env:TROUPE_TEST_KEY"},
		}}
	})
	s := serve(t, keeping(reply(200, "", "")))
	lease := taskLease(t, model.Task{
		Method: "POST", URL: s.url + "/", Body: "a=1", Headers: map[string]string{"X-Api-Key": "sesame", "X-Plain": "shown"},
	})
	lease.Cookie, lease.SeedOrigin = []byte("a=sesame"), true
	_, request := records(t, f.Fetch(t.Context(), lease, nil))
	expectText(t, request.block, "Authorization: REDACTED\r\n", "Cookie: REDACTED\r\n", "X-Own: REDACTED\r\n", "shown", "\r\n\r\na=1")
	if strings.Contains(request.block, "sesame") || strings.Count(s.last(), "sesame") != 4 {
		t.Errorf("stored %q\nand sent %q", request.block, s.last())
	}
}

func TestIndexLine(t *testing.T) {
	url := serve(t, keeping(chunked("Content-Type: Text/HTML; charset=utf-8\r\n", linked, 9))).url + `/A?b=\`
	r := get(t, fetcher(t, withWARC), url)
	start := urls.SURT(url) + time.Unix(0, r.FetchedAt).UTC().Format(" 20060102150405 ")
	var got struct{ URL, Mime, Status, Digest string }
	err := json.Unmarshal([]byte(strings.TrimPrefix(string(r.Cdxj), start)+"}"), &got)
	if err != nil || got.URL != url || got.Mime != "text/html" || got.Status != "200" || "sha1:"+got.Digest != digestOf(linked) {
		t.Errorf("got %s: %v", r.Cdxj, err)
	}
}

func TestRevisits(t *testing.T) {
	f, answers := fetcher(t, withWARC), make(chan string, 1)
	s := serve(t, func(conn net.Conn, _ *http.Request) bool { return say(conn, <-answers) })
	visit := func(last *wire.Visit, text string) *wire.Result {
		answers <- text
		return f.Fetch(t.Context(), &wire.Lease{Url: s.url + "/", Last: last}, nil)
	}
	first := visit(nil, reply(200, htmlType+"ETag: \"1\"\r\nLast-Modified: then\r\n", linked))
	original, _ := records(t, first)
	if first.Unchanged || first.Visit.Digest != digestOf(linked) || original.fields.Get("WARC-Payload-Digest") != first.Visit.Digest {
		t.Fatalf("got %v", first.Visit)
	}
	for _, c := range []struct{ text, profile, etag string }{
		{"HTTP/1.1 304 Not Modified\r\n\r\n", "server-not-modified", `"1"`},
		{chunked(htmlType+"ETag: \"2\"\r\n", linked, 5), "identical-payload-digest", `"2"`},
	} {
		r := visit(first.Visit, c.text)
		expectText(t, s.last(), "If-None-Match: \"1\"\r\n", "If-Modified-Since: then\r\n")
		if v := r.Visit; !r.Unchanged || len(r.Links) > 0 || v.Digest != first.Visit.Digest || v.StoredAt != first.Visit.StoredAt ||
			string(v.Etag) != c.etag || string(v.LastModified) != "then" {
			t.Errorf("%s: got %v", c.profile, r.Visit)
		}
		revisit, _ := records(t, r)
		for name, want := range map[string]string{
			"WARC-Type": "revisit", "WARC-Profile": "http://netpreserve.org/warc/1.1/revisit/" + c.profile,
			"WARC-Refers-To-Target-URI": s.url + "/", "WARC-Refers-To-Date": original.fields.Get("WARC-Date"),
			"WARC-Payload-Digest": first.Visit.Digest,
		} {
			if got := revisit.fields.Get(name); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
		if indexed := strings.Contains(string(r.Cdxj), `"mime":"warc/revisit"`); indexed != (r.Status == http.StatusOK) || indexed != (r.Cdxj != nil) {
			t.Errorf("%s has the index line %q", c.profile, r.Cdxj)
		} else if indexed {
			expectText(t, revisit.block, "\r\nX-Crawler-Transfer-Encoding: chunked\r\n", "\r\nContent-Length: ")
		}
		if !strings.HasSuffix(revisit.block, "\r\n\r\n") || strings.Contains(revisit.block, "<") {
			t.Errorf("the revisit holds %q", revisit.block)
		}
	}
	changed := visit(first.Visit, reply(200, htmlType, linked+"."))
	if expectLink(t, changed, s.url+"/found"); changed.Unchanged || changed.Visit.Etag != nil || changed.Visit.StoredAt != changed.FetchedAt {
		t.Errorf("a changed page gave %v", changed.Visit)
	}
	if gone := visit(first.Visit, reply(404, "ETag: \"3\"\r\n", linked)); gone.Unchanged || gone.Visit.Etag != nil {
		t.Errorf("a page that is gone gave %v", gone.Visit)
	}
}

func TestVisitOnlyWhenAskedFor(t *testing.T) {
	s := serve(t, keeping(reply(200, "Content-Type: image/png\r\n", strings.Repeat("x", 2<<20))))
	if r := get(t, fetcher(t, nil), s.url+"/"); r.Visit != nil || r.Warc != nil || r.Size != 2<<20 {
		t.Errorf("got %v", r)
	}
	r := get(t, fetcher(t, func(o *Options) { o.Config.Recrawl.Enabled = true }), s.url+"/")
	if r.Visit.GetDigest() != digestOf(strings.Repeat("x", 2<<20)) || r.Warc != nil || r.Spool != "" {
		t.Errorf("got %v", r)
	}
}

func TestSpoolFailureIsAnOwnFaultAndLoggedOnce(t *testing.T) {
	var logged bytes.Buffer
	s := serve(t, keeping(reply(200, "Content-Type: image/png\r\n", strings.Repeat("x", 2<<20))))
	f := fetcher(t, func(o *Options) {
		withWARC(o)
		o.SpoolDir, o.Logger = writeFile(t, "a file, not a folder"), slog.New(slog.NewTextHandler(&logged, nil))
	})
	for range 2 {
		r := get(t, f, s.url+"/")
		if r.OwnFault != string(model.FaultDisk) || !r.Cancelled || r.Unsent || r.ErrorKind != "" || r.Cdxj != nil {
			t.Errorf("got %v", r)
		}
	}
	if strings.Count(logged.String(), "not a directory") != 1 {
		t.Errorf("logged %q", &logged)
	}
}
