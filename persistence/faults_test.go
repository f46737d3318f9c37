package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-crawler/troupe/internal/storage"
)

func TestDeletedStateIsFatal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("this system does not delete open files")
	}
	for _, pattern := range []string{"state", "state/db/*"} {
		o := testOptions(t.TempDir())
		s := open(t, o)
		ok(t, s.Commit(round(0, false)))
		for _, path := range must(filepath.Glob(filepath.Join(o.Dir, pattern))) {
			ok(t, os.RemoveAll(path))
		}
		for _, err := range []error{s.Commit(round(1, false)), s.Close()} {
			if !errors.Is(err, storage.ErrDamaged) || !errors.Is(err, storage.ErrFatal) || !strings.Contains(err.Error(), "deleted or moved") {
				t.Errorf("without %s: got %v", pattern, err)
			}
		}
	}
}

func TestATableThatCannotBeWrittenFailsClose(t *testing.T) {
	o := testOptions(t.TempDir())
	s := open(t, o)
	commit(t, s, put(1, "k", "v"))
	for n := range 9 { // Badger takes a new name at each try
		ok(t, os.Mkdir(filepath.Join(o.Dir, "state", "db", fmt.Sprintf("%06d.sst", n)), 0o700))
	}
	if err := s.Close(); !errors.Is(err, storage.ErrFatal) {
		t.Errorf("got %v", err)
	}
}

func TestADiskThatFillsDuringACommit(t *testing.T) {
	o := testOptions(t.TempDir())
	s := open(t, o)
	ok(t, s.Commit(round(0, false)))
	s.db.fail = func(storage.Step) error { return &fs.PathError{Op: "write", Path: o.Dir, Err: syscall.ENOSPC} }
	if err := s.Commit(round(1, false)); !errors.Is(err, ErrDiskLow) || !strings.Contains(err.Error(), "make room") {
		t.Errorf("got %v", err)
	}
	ok(t, s.Close()) // must not seal the lines of the failed commit
	ok(t, open(t, o).Close())
	checkOutput(t, o.Dir, 3)
}

func TestShortRunsDoNotPileUpValueLogs(t *testing.T) {
	t.Parallel()
	o := testOptions(t.TempDir())
	const runs = 2*mergeAt + 1
	for run := range runs {
		s := open(t, o)
		commit(t, s, put(1, strconv.Itoa(run), strings.Repeat("v", 2*valueThreshold)))
		ok(t, s.Close())
		if logs := must(filepath.Glob(filepath.Join(o.Dir, "state", "db", "*.vlog"))); len(logs) > mergeAt {
			t.Fatalf("run %d left %d value logs", run+1, len(logs))
		}
	}
	if got := count(t, open(t, o), 1); got != runs {
		t.Errorf("%d of %d values can be read", got, runs)
	}
}
