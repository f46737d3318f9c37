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

func TestRestartPolicyForgivesOnlyAfterProgress(t *testing.T) {
	var p restartPolicy
	for _, s := range []struct {
		why              string
		second, progress int64
		millisecond      int64
		restart          bool
	}{
		{"the first wait is short", 100, 0, 20, true},
		{"it doubles", 101, 0, 40, true},
		{"progress forgives", 110, 1, 20, true},
		{"but not a child that fails again at once", 111, 2, 40, true},
		{"a long time without progress forgives nothing", 1000, 2, 80, true},
		{"fourth", 2000, 2, 160, true},
		{"fifth", 3000, 2, 320, true},
		{"sixth", 4000, 2, 640, true},
		{"the wait is at most a second", 5000, 2, 1000, true},
		{"eighth", 6000, 2, 1000, true},
		{"the ninth failure in a row is the last", 7000, 2, 1000, false},
	} {
		if wait, restart := p.fail(time.Unix(s.second, 0), s.progress); wait.Milliseconds() != s.millisecond || restart != s.restart {
			t.Fatalf("%s: got %v, %v", s.why, wait, restart)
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
