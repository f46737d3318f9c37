package admin_test

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestHealthAndMetrics(t *testing.T) {
	o := options(t)
	var stuck atomic.Bool
	o.Healthy = func() error {
		if stuck.Load() {
			return errors.New("no progress for a minute")
		}
		return nil
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "troupe_fetches_total"}))
	o.Metrics = registry
	s := serve(t, o)
	if got := s.ask(t, "GET /metrics", ""); !strings.Contains(got.body, "troupe_fetches_total 0") {
		t.Errorf("metrics: %v", got)
	}
	if got := s.ask(t, "GET /healthz", ""); got.code != 200 {
		t.Errorf("healthy: %v", got)
	}
	must(t, admin.AskHealth(t.Context(), s.address()))
	stuck.Store(true)
	if err := admin.AskHealth(t.Context(), s.address()); err == nil || !strings.Contains(err.Error(), "no progress") {
		t.Errorf("AskHealth gives %v", err)
	}
	if got := s.ask(t, "GET /healthz", ""); got.code != 503 || !strings.Contains(got.body, "no progress") {
		t.Errorf("stuck: %v", got)
	}
}

func TestProfilesAreOptIn(t *testing.T) {
	o := options(t)
	serve(t, o).expect(t, []attempt{{"GET /debug/pprof/heap", nil, 404}})
	o.Settings.Pprof = true
	s := serve(t, o)
	s.expect(t, []attempt{{"GET /debug/pprof/absent", nil, 404}, {"GET /debug/pprof/profile?seconds=9999", nil, 400}})
	const gzip = "\x1f\x8b"
	for path, start := range map[string]string{
		"": "profile", "heap": gzip, "goroutine?debug=1": "goroutine profile", "profile?seconds=0.01": gzip, "trace?seconds=0.01": "go 1.",
	} {
		if got := s.ask(t, "GET /debug/pprof/"+path, ""); !strings.HasPrefix(got.body, start) {
			t.Errorf("%s: %v", path, got)
		}
	}
}

func TestTakenAddress(t *testing.T) {
	first := serve(t, options(t))
	o := options(t)
	o.Settings.Listen = first.address()
	if _, err := admin.Start(o); err == nil || !strings.Contains(err.Error(), "admin.listen") {
		t.Fatalf("an address that the user set: got %v", err)
	}

	var log bytes.Buffer
	settings.LetMove(&o.Settings, true)
	o.Logger = slog.New(slog.NewTextHandler(&log, nil))
	second := serve(t, o)
	if !strings.Contains(log.String(), "WARN") || !strings.Contains(log.String(), second.address()) {
		t.Errorf("logged %q", log.String())
	}
	must(t, second.client(t).Pause(t.Context()))
	if len(first.crawl.noted()) != 0 || len(second.crawl.noted()) != 1 {
		t.Errorf("the first crawl got %q, the second %q", first.crawl.noted(), second.crawl.noted())
	}
}

func notRunning(t *testing.T, when, dir string) {
	t.Helper()
	if _, err := find(dir); !errors.Is(err, admin.ErrNotRunning) {
		t.Errorf("%s: got %v, want ErrNotRunning", when, err)
	}
}

func TestNoAddressServesNothing(t *testing.T) {
	o := options(t)
	o.Settings.Listen = ""
	if url := serve(t, o).URL(); url != "" {
		t.Errorf("serving at %s", url)
	}
	notRunning(t, "without an address", o.Dir)
}

func TestFindDrivesOnlyItsOwnCrawl(t *testing.T) {
	s := serve(t, options(t))
	old := s.client(t)
	path := filepath.Join(s.dir, "state", "admin.json")
	info, err := os.Stat(path)
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(s.dir)))
	notRunning(t, "in a copy of the folder", copied)

	stale, err := os.ReadFile(path)
	must(t, err)
	must(t, s.Close())
	if _, err := os.Stat(path); err == nil {
		t.Error("Close left the file")
	}
	notRunning(t, "after Close", s.dir)
	must(t, os.WriteFile(path, stale[:10], 0o600))
	notRunning(t, "with half a file", s.dir)
	must(t, os.WriteFile(path, stale, 0o600))
	notRunning(t, "after a crash", s.dir)

	o := options(t)
	o.Settings.Listen = s.address()
	other := serve(t, o)
	notRunning(t, "with another crawl on the port", s.dir)
	if err := old.Stop(t.Context()); !errors.Is(err, admin.ErrNotRunning) || len(other.crawl.noted()) > 0 {
		t.Errorf("an old client got %v, and the other crawl %q", err, other.crawl.noted())
	}
}

func TestFindContactsOnlyTheAddressInTheFile(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another address was contacted") }))
	defer elsewhere.Close()
	for name, handler := range map[string]http.HandlerFunc{
		"a server that agrees to anything": func(http.ResponseWriter, *http.Request) {},
		"a redirect":                       http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
	} {
		stranger := httptest.NewServer(handler)
		dir := t.TempDir()
		must(t, os.Mkdir(filepath.Join(dir, "state"), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, "state", "admin.json"), []byte(`{"address":"`+stranger.Listener.Addr().String()+`","key":"old"}`), 0o600))
		notRunning(t, name, dir)
		stranger.Close()
	}
}

func TestCloseLetsStopBeAnswered(t *testing.T) {
	o := options(t)
	entered, release := make(chan struct{}), make(chan struct{})
	o.Control.(*fake).onStop = func() { close(entered); <-release }
	s := serve(t, o)
	client, stopped, closed := s.client(t), make(chan error), make(chan error)
	go func() { stopped <- client.Stop(t.Context()) }()
	<-entered
	go func() { closed <- s.Close() }()
	for {
		conn, err := net.Dial("tcp", s.address())
		if err != nil {
			break
		}
		must(t, conn.Close())
		time.Sleep(time.Millisecond)
	}
	close(release)
	must(t, <-stopped)
	must(t, <-closed)
}

func TestCloseDoesNotWaitForARequestThatHangs(t *testing.T) {
	o := options(t)
	entered := make(chan struct{})
	o.Control.(*fake).onStop = func() { close(entered); <-t.Context().Done() }
	s := serve(t, o)
	client, stopped := s.client(t), make(chan error)
	go func() { stopped <- client.Stop(t.Context()) }()
	<-entered
	must(t, s.Close())
	if err := <-stopped; err == nil {
		t.Error("a request that was cut off reported success")
	}
}
