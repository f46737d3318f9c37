package actors

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // it does not fail
	return b
}

// cutAfter drops the connection after that many bytes of a body.
type cutAfter struct {
	http.ResponseWriter
	left int
}

func (c *cutAfter) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	c.left -= n
	if n < len(p) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestBrokenDownloadGoesOn(t *testing.T) {
	t.Parallel()
	film := randomBytes(500_000)
	for _, c := range []struct {
		why string
		// answer gives the nth request's ETag and how many bytes it gets. It may spoil the request.
		answer           func(n int32, r *http.Request) (etag string, size int)
		requests, stored int
		whole            bool
	}{
		{"every try is cut", func(int32, *http.Request) (string, int) { return `"1"`, 110_000 }, 5, 1, true},
		{"the file changes", func(n int32, _ *http.Request) (string, int) { return fmt.Sprintf(`"%d"`, min(n, 2)), 300_000 }, 3, 1, true},
		{"the server ignores ranges", func(_ int32, r *http.Request) (string, int) { r.Header.Del("Range"); return `"1"`, 110_000 }, 3, 1, false},
		{"the server sends another range", func(n int32, r *http.Request) (string, int) {
			if n == 2 {
				r.Header.Set("Range", "bytes=7-")
			}
			return `"1"`, 300_000
		}, 4, 1, true},
		{"a few bytes are no progress", func(int32, *http.Request) (string, int) { return `"1"`, 10 }, 2, 1, false},
		{"a weak ETag allows no range", func(int32, *http.Request) (string, int) { return `W/"1"`, 300_000 }, 2, 2, false},
	} {
		var n atomic.Int32
		site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/film" {
				return false
			}
			etag, size := c.answer(n.Add(1), r)
			w.Header().Set("ETag", etag)
			w.Header().Set("Content-Type", "video/mp4")
			http.ServeContent(&cutAfter{w, size}, r, "", time.Time{}, bytes.NewReader(film))
			return true
		})
		l := newLab(t, site.url+"/film")
		l.cfg.Fetch.Retries = 1
		l.crawl()
		o, archive := l.outcomes()[site.url+"/film"], l.output(".warc.gz")
		stored, indexed := bytes.Count(archive, []byte("Content-Type: video/mp4")), bytes.Contains(l.output(".cdxj"), []byte("/film"))
		if site.requests("/film") != c.requests || stored != c.stored || (o.Error == "") != c.whole || indexed != c.whole ||
			bytes.Contains(archive, film) != c.whole || bytes.Contains(archive, []byte("WARC-Truncated")) == c.whole || bytes.Contains(archive, []byte("If-Range")) {
			t.Errorf("%s: %d requests, %d records, indexed is %v, and the outcome is %+v", c.why, site.requests("/film"), stored, indexed, o)
		}
	}
}

func TestRetriedAnswerIsNotIndexed(t *testing.T) {
	t.Parallel()
	var n atomic.Int32
	site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/" && n.Add(1) == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return true
	})
	l := newLab(t, site.url+"/")
	l.crawl()
	if index := string(l.output(".cdxj")); strings.Contains(index, `"500"`) || !strings.Contains(index, ")/ ") || !bytes.Contains(l.output(".warc.gz"), []byte("HTTP/1.1 500")) {
		t.Errorf("want the 500 in the WARC file, and only the 200 in the index:\n%s", index)
	}
}

func TestPayloadIsStoredOnce(t *testing.T) {
	t.Parallel()
	payload := randomBytes(1500)
	site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/robots.txt" {
			return false
		}
		w.Header().Set("Content-Type", "image/png")
		if r.URL.Path == "/chunked" {
			_ = http.NewResponseController(w).Flush()
		}
		_, _ = w.Write(payload)
		return true
	})
	l := newLab(t, site.url+"/first", site.url+"/chunked")
	l.cfg.Output.Deduplicate = true
	l.crawl()
	l.cfg.Crawl.Seeds = append(l.cfg.Crawl.Seeds, site.url+"/next-run")
	l.crawl()
	archive, outcomes := l.output(".warc.gz"), l.outcomes()
	if bytes.Count(archive, payload) != 1 || bytes.Count(archive, []byte("WARC-Refers-To-Target-URI: "+site.url+"/first\r\n")) != 2 ||
		!bytes.Contains(archive, []byte("X-Crawler-Transfer-Encoding")) || outcomes[site.url+"/next-run"].DuplicateOf != site.url+"/first" {
		t.Fatalf("want one copy and two revisits, of which one is framed anew:\n%q", archive)
	}

	l.must(os.Remove(filepath.Join(l.cfg.Crawl.Dir, "output", outcomes[site.url+"/first"].WARCFile)))
	l.cfg.Crawl.Seeds = append(l.cfg.Crawl.Seeds, site.url+"/after-the-loss")
	l.crawl()
	if copies := bytes.Count(l.output(".warc.gz"), payload); copies != 1 {
		t.Errorf("%d copies after the original's file has gone", copies)
	}
}
