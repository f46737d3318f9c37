// Package buckettest runs a real S3 server, versitygw, on loopback for tests.
package buckettest

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The bucket that the server has, and the keys that it takes.
const (
	Address   = "s3://crawls/test"
	AccessKey = "tester"
	SecretKey = "loopback-only"
)

// Server is versitygw behind a proxy, which shows the requests to a test and can fail them.
type Server struct {
	URL string
	Dir string // has the objects under Address as plain files

	mu     sync.Mutex
	refuse func(*http.Request) bool
}

// Start skips the test if versitygw is not installed.
func Start(t testing.TB) *Server {
	program, err := exec.LookPath("versitygw")
	if err != nil {
		t.Skip("versitygw is not installed")
	}
	root := t.TempDir()
	s := &Server{Dir: filepath.Join(root, "crawls", "test")}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || free.Close() != nil || os.Mkdir(filepath.Dir(s.Dir), 0o700) != nil {
		t.Fatal("no port or no folder for the store")
	}
	address := free.Addr().String()
	server := exec.Command(program, "--access", AccessKey, "--secret", SecretKey, "--port", address, "--quiet", "posix", root)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			break
		} else if time.Now().After(deadline) {
			t.Fatal("versitygw does not listen:", err)
		}
	}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: address})
		r.Out.Host = r.In.Host // it is signed
	}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.refuses(r) {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	s.URL = front.URL
	return s
}

// Refuse has each request shown to refuse, one at a time, and answered with 503 if that returns true. nil ends it.
func (s *Server) Refuse(refuse func(*http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuse = refuse
}

// All refuses every request.
func All(*http.Request) bool { return true }

func (s *Server) refuses(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refuse != nil && s.refuse(r)
}

// Env returns the variables that lead a process to the server.
func (s *Server) Env() []string {
	return []string{"AWS_ENDPOINT_URL=" + s.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey}
}

// SetEnv gives this process these AWS_ variables and no others, so that no test finds the developer's own keys or store.
// Unless they name a store, it is a closed port on loopback, since the default would be Amazon S3.
func SetEnv(t testing.TB, variables ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	absent := filepath.Join(t.TempDir(), "absent")
	defaults := []string{"AWS_ENDPOINT_URL=http://127.0.0.1:1", "AWS_SHARED_CREDENTIALS_FILE=" + absent, "AWS_CONFIG_FILE=" + absent}
	for _, variable := range slices.Concat(defaults, variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}
