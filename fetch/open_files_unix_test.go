//go:build unix

package fetch

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// fetcherWithFewFiles makes a Fetcher under a limit on open files that allows three requests at a time.
func fetcherWithFewFiles(t *testing.T, change func(*Options)) *Fetcher {
	t.Helper()
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 80, Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
			t.Error(err)
		}
	}()
	return fetcher(t, change)
}

// A request keeps its body's file while a hook runs, so a limit on connections alone would not do.
func TestFewOpenFilesBoundTheRequests(t *testing.T) {
	s := serve(t, keeping(reply(200, htmlType, linked)))
	inHook, release := make(chan struct{}, 5), make(chan struct{})
	f := fetcherWithFewFiles(t, func(o *Options) {
		o.Hooks.Process = func(ctx context.Context, _ *model.Page) ([]model.Data, []model.Task, error) {
			inHook <- struct{}{}
			select {
			case <-release:
			case <-ctx.Done():
			}
			return nil, nil, nil
		}
	})
	var running sync.WaitGroup
	for range 3 {
		running.Go(func() { get(t, f, s.url+"/") })
		<-inHook
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if r := f.Fetch(ctx, &wire.Lease{Url: s.url + "/"}, nil); !r.Cancelled || !r.Unsent {
		t.Errorf("a fourth request did not wait: %v", r)
	}
	close(release)
	running.Wait()
	expect(t, get(t, f, s.url+"/"), 200, "")
}

func TestFewOpenFilesOverruleMaxConnectionsWithAWarning(t *testing.T) {
	for most, want := range map[int]bool{0: false, 3: false, 4: true} {
		var logged bytes.Buffer
		fetcherWithFewFiles(t, func(o *Options) {
			o.Config.Fetch.MaxConnections, o.Logger = most, slog.New(slog.NewTextHandler(&logged, nil))
		})
		if warned := bytes.Contains(logged.Bytes(), []byte("ulimit -n")); warned != want {
			t.Errorf("with max_connections %d it logged %q", most, &logged)
		}
	}
}
