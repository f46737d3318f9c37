package actors_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
)

// Complete stands for every step: they share the code that calls them, and its stop is the quickest.
func TestStepsThatNeverReturnStopTheRun(t *testing.T) {
	t.Parallel()
	const pages = 400
	var links []string
	for i := range pages - 1 {
		links = append(links, fmt.Sprint("/", i))
	}
	site := apiServe(t, map[string][]string{"/": links})
	cfg := apiConfig(t.TempDir(), site.url)
	cfg.Extract.Timeout = time.Millisecond
	var calls atomic.Int32
	never := make(chan struct{})
	opts := actors.Options{Pipeline: actors.Pipeline[int]{Complete: func(context.Context, actors.Outcome, []int) error {
		calls.Add(1)
		<-never
		return nil
	}}}
	err := apiNode(t, cfg, opts).Run(apiContext(t))
	if err == nil || !strings.Contains(err.Error(), "ignore their context") || calls.Load() != 256 {
		t.Errorf("after %d calls: %v", calls.Load(), err)
	}
	close(never)
	cfg.Extract.Timeout = time.Minute
	if apiRun(t, cfg, opts); calls.Load() != pages {
		t.Errorf("two runs made %d calls for %d pages", calls.Load(), pages)
	}
}
