package actors

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/actors/internal/supervisor"
)

// labPages is the size of a labSite's tree: / and /1 to /29.
const labPages = 30

// labSite is a site on loopback that fails its test if two requests are open at once.
type labSite struct {
	url  string
	open atomic.Int32
	mu   sync.Mutex
	hits map[string]int
}

// serveLab serves a tree of pages. odd, if set, sees each request first, and says whether it has answered.
func serveLab(t *testing.T, odd func(http.ResponseWriter, *http.Request) bool) *labSite {
	s := &labSite{hits: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.hits[r.URL.RequestURI()]++
		s.mu.Unlock()
		s.open.Add(1)
		defer s.open.Add(-1) // before a short answer leaves the server's buffer
		if !s.alone(r.Context()) {
			t.Errorf("%s is requested beside another", r.URL)
		}
		w.Header().Set("Content-Type", "text/html")
		if odd != nil && odd(w, r) {
			return
		}
		n, err := strconv.Atoi("0" + r.URL.Path[1:])
		if err != nil {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		for child := 3*n + 1; child <= 3*n+3 && child < labPages; child++ {
			fmt.Fprintf(w, `<a href="/%d">down</a><a href="/">up</a>`, child)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// alone gives another request the time to arrive, and one whose client has hung up the time to leave.
func (s *labSite) alone(ctx context.Context) bool {
	for range 2000 {
		if time.Sleep(time.Millisecond); s.open.Load() == 1 || ctx.Err() != nil {
			return true
		}
	}
	return false
}

func (s *labSite) requests(target string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for each, hits := range s.hits {
		if each == target || target == "" {
			n += hits
		}
	}
	return n
}

// lab is a crawl's folder, and the runs in it.
type lab struct {
	*testing.T
	cfg    config.Config
	faults supervisor.Faults
	log    bytes.Buffer // of all runs; read between them
	node   *Node        // the last
}

func newLab(t *testing.T, seeds ...string) *lab {
	cfg := config.Default()
	cfg.Crawl.Dir, cfg.Crawl.Seeds, cfg.Admin.Listen = t.TempDir(), seeds, ""
	cfg.Politeness.Delay, cfg.Politeness.LatencyFactor, cfg.Fetch.RetryWait = 0, 0, time.Millisecond
	cfg.Workers.Count, cfg.Workers.Slots, cfg.Output.MinFree = 2, 4, 0
	return &lab{T: t, cfg: cfg}
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// run crawls until the end, or until ctx ends.
func (l *lab) run(ctx context.Context) (err error) {
	l.Helper()
	l.node, err = New(l.cfg, Options{Logger: slog.New(slog.NewTextHandler(&l.log, nil)), faults: l.faults})
	l.must(err)
	bounded, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err = l.node.Run(bounded); bounded.Err() != nil && ctx.Err() == nil {
		l.Fatalf("the run does not end:\n%s", &l.log)
	}
	return err
}

func (l *lab) crawl() Status {
	l.Helper()
	l.must(l.run(l.Context()))
	status, err := l.node.Status(l.Context())
	l.must(err)
	return status
}

// output is the content of the output files with a suffix.
func (l *lab) output(suffix string) (all []byte) {
	l.Helper()
	paths, _ := filepath.Glob(filepath.Join(l.cfg.Crawl.Dir, "output", "*"+suffix))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		l.must(err)
		if strings.HasSuffix(path, ".gz") && len(content) > 0 {
			unzipped, err := gzip.NewReader(bytes.NewReader(content))
			l.must(err)
			content, err = io.ReadAll(unzipped)
			l.must(err)
		}
		all = append(all, content...)
	}
	return all
}

// outcomes reads the JSONL output, in which no URL may come twice.
func (l *lab) outcomes() map[string]Outcome {
	l.Helper()
	all := map[string]Outcome{}
	for line := range bytes.Lines(l.output(".jsonl")) {
		var o Outcome
		l.must(json.Unmarshal(line, &o))
		if _, twice := all[o.URL]; twice {
			l.Errorf("%.60s is in the output twice", o.URL)
		}
		all[o.URL] = o
	}
	return all
}

// expectTree finds each page of the site once in both formats, beside so many other outcomes.
func (l *lab) expectTree(site *labSite, others int) {
	l.Helper()
	outcomes, archive := l.outcomes(), l.output(".warc.gz")
	for n := range labPages {
		url := site.url + "/" + strings.TrimPrefix(strconv.Itoa(n), "0")
		records := bytes.Count(archive, []byte("WARC-Target-URI: "+url+"\r\n"))
		if o := outcomes[url]; o.Status != http.StatusOK || o.Error != "" || records != 2 {
			l.Errorf("%s has %d WARC records, and the outcome %+v", url, records, o)
		}
	}
	if len(outcomes) != labPages+others {
		l.Errorf("there are %d outcomes, want %d", len(outcomes), labPages+others)
	}
}
