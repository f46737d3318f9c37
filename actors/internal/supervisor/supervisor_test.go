package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestRestartPolicy(t *testing.T) {
	var p restartPolicy
	for _, s := range []struct {
		why         string
		second      int64
		failures    int
		millisecond int64
		again       bool
	}{
		{"the first wait is short", 100, 1, 20, true},
		{"it doubles", 101, 1, 40, true},
		{"up to a second", 102, 6, 1000, true},
		{"the ninth failure in a row is the last", 132, 1, 1000, false},
		{"a quiet spell forgives", 163, 1, 20, true},
	} {
		for range s.failures - 1 {
			p.fail(time.Unix(s.second, 0))
		}
		if wait, again := p.fail(time.Unix(s.second, 0)); wait.Milliseconds() != s.millisecond || again != s.again {
			t.Fatalf("%s: got %v, %v", s.why, wait, again)
		}
	}
}

func TestJobOfAnEarlierWorkerLeavesNoSpoolFile(t *testing.T) {
	spooled := func() *message.Job {
		path := filepath.Join(t.TempDir(), "spool")
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		return &message.Job{Result: &wire.Result{Spool: path}}
	}
	own, earlier := spooled(), spooled()
	s := slots{generation: new(generation), all: []*slot{{job: own}}}
	s.free(earlier)
	s.free(own)
	s.generation.goroutines.Wait()
	_, kept := os.Stat(own.Result.Spool)
	if _, gone := os.Stat(earlier.Result.Spool); kept != nil || !errors.Is(gone, fs.ErrNotExist) || len(s.idle) != 1 {
		t.Errorf("its own file: %v; the other: %v; idle slots: %v", kept, gone, s.idle)
	}
}
