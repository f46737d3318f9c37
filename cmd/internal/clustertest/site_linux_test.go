package clustertest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	siteHosts = 12
	delay     = 150 * time.Millisecond
)

// site is a web that grows until it is ended, so that no test races the end of its
// crawl. On each host, /N leads to /N+1, and to a leaf on the next host that nothing else links to.
type site struct {
	origins []string
	broken  func(path string) bool // set before the crawl
	// rewrite, if set, gives the body of every answer with the status 200.
	rewrite func(http.ResponseWriter, *http.Request) []byte
	slow    time.Duration // the time that an answer takes

	mu    sync.Mutex
	ended bool
	hosts [siteHosts]siteHost
	asked map[string][]time.Time // by URL, without robots.txt
	from  map[netip.Addr]int
	rude  []string
}

type siteHost struct {
	last       int // the highest page that has been linked to
	open       int
	answeredAt time.Time
}

// download is larger than any body that a Worker keeps in memory, and does not
// compress, so that it crosses to a runner in many pieces.
func download() []byte {
	body := make([]byte, 10<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	return body
}

func newSite(t *testing.T, first netip.Addr) *site {
	s := &site{asked: map[string][]time.Time{}, from: map[netip.Addr]int{}, origins: make([]string, siteHosts)}
	for host, address := 0, first; host < siteHosts; host, address = host+1, address.Next() {
		listener, err := net.Listen("tcp", address.String()+":0")
		must(t, err)
		s.origins[host] = "http://" + listener.Addr().String()
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(host, w, r) })}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { server.Close() })
	}
	return s
}

func (s *site) serve(host int, w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	h, url := &s.hosts[host], s.origins[host]+r.URL.Path
	if gap := time.Since(h.answeredAt); h.open > 0 || gap < delay {
		s.rude = append(s.rude, fmt.Sprintf("%s from %s: %d others open, %v after the last answer", url, r.RemoteAddr, h.open, gap))
	}
	if r.URL.Path != "/robots.txt" {
		s.asked[url] = append(s.asked[url], time.Now())
	}
	s.from[netip.MustParseAddrPort(r.RemoteAddr).Addr()]++
	h.open++
	s.mu.Unlock()

	select {
	case <-time.After(s.slow):
	case <-r.Context().Done():
	}

	s.mu.Lock()
	status, body := s.page(host, r.URL.Path)
	h.open--
	if r.Context().Err() == nil {
		h.answeredAt = time.Now()
	}
	s.mu.Unlock()
	w.Header().Set("Content-Type", "text/html")
	if r.URL.Path == "/download" {
		w.Header().Set("Content-Type", "application/octet-stream")
		body = download()
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	}
	if s.rewrite != nil && status == http.StatusOK {
		body = s.rewrite(w, r)
	}
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (s *site) page(host int, path string) (status int, body []byte) {
	var n int
	if path == "/robots.txt" || path == "/missing" {
		return http.StatusNotFound, nil
	}
	if s.broken != nil && s.broken(path) {
		return http.StatusInternalServerError, nil
	}
	if _, err := fmt.Sscanf(path, "/%d", &n); err != nil {
		return http.StatusOK, []byte("<title>Leaf</title>")
	}
	h := &s.hosts[host]
	if !s.ended {
		h.last = max(h.last, n+1)
	}
	return http.StatusOK, fmt.Appendf(nil, `<a href="/%d">on</a> <a href="%s">over</a>`, min(n+1, h.last), s.leaf(host, n))
}

func (s *site) leaf(host, n int) string {
	return fmt.Sprintf("%s/leaf-%d", s.origins[(host+1)%siteHosts], n)
}

func (s *site) seeds() (urls []string) {
	for _, origin := range s.origins {
		urls = append(urls, origin+"/0")
	}
	return urls
}

// end stops the growth, and returns every page.
func (s *site) end() (urls []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	for host, h := range s.hosts[:] {
		for n := range h.last + 1 {
			urls = append(urls, fmt.Sprintf("%s/%d", s.origins[host], n), s.leaf(host, n))
		}
	}
	return urls
}

func (s *site) visits() map[string][]time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.asked)
}

// count is the number of requests for URLs with a prefix.
func (s *site) count(prefix string) (n int) {
	for url, times := range s.visits() {
		if strings.HasPrefix(url, prefix) {
			n += len(times)
		}
	}
	return n
}

// countFrom is the number of requests from an address.
func (s *site) countFrom(address netip.Addr) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.from[address]
}

func (s *site) wasAskedPolitely(t *testing.T) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.rude) > 0 {
		t.Errorf("rude requests:\n%s", strings.Join(s.rude, "\n"))
	}
}
