package persistence

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/sealed"
	"github.com/troupe-crawler/troupe/internal/storage"
)

func TestFilesAreSealedByAgeWithoutACommit(t *testing.T) {
	t.Parallel()
	o := testOptions(t.TempDir())
	o.Output.RotateAfter = time.Hour
	s := open(t, o)
	ok(t, s.Commit(round(0, false)))
	s.changeOutput(func(o *output) error { return o.sealBegunBy(time.Now().Add(-time.Hour)) })
	if got := manifest(o.Dir); len(got) > 0 {
		t.Fatalf("young files are sealed: %q", got)
	}
	closeUnsealed(t, s)

	o.Output.RotateAfter = 20 * time.Millisecond
	s = open(t, o)
	eventually(t, "the files of the last run are sealed", func() bool { return len(manifest(o.Dir)) == 3 })
	ok(t, s.Commit(round(1, false)))
	eventually(t, "the new files are sealed", func() bool { return len(manifest(o.Dir)) == 6 })
	checkOutput(t, o.Dir, 6)
}

func TestCloseReportsAFailureToSealByAge(t *testing.T) {
	t.Parallel()
	o, broken, reached := testOptions(t.TempDir()), errors.New("broken"), make(chan struct{})
	o.Output.RotateAfter = time.Millisecond
	o.Fail = func(step storage.Step) error {
		if step != storage.StepSeal {
			return nil
		}
		close(reached)
		return broken
	}
	s := open(t, o)
	ok(t, s.Commit(round(0, false)))
	<-reached
	if err := s.Close(); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestFilesOfFormat2GetTheirDigests(t *testing.T) {
	t.Parallel()
	o := testOptions(t.TempDir())
	s := open(t, o)
	ok(t, errors.Join(s.Commit(round(0, false)), s.output.sealAll(), s.Commit(round(1, false))))
	entries := s.output.sealed
	for _, f := range s.output.files {
		entries = append(entries, f.catalogEntry)
	}
	for _, e := range entries {
		old := catalogEntry{Number: e.Number, Name: e.Name, Format: e.Format, Length: e.Length, State: e.State}
		ok(t, s.db.set(old.key(), old.encode()))
	}
	closeUnsealed(t, s)
	cut := files(o.Dir, "*.jsonl")[0]
	whole := must(os.ReadFile(cut))
	ok(t, os.Truncate(cut, 10))

	s = open(t, o)
	ok(t, errors.Join(s.Commit(round(2, false)), s.Close()))
	for _, f := range must(sealed.Load(os.DirFS(filepath.Dir(cut)))) {
		if isCut := f.Name == filepath.Base(cut); isCut != (f.SHA256 == "") || isCut && f.Size != int64(len(whole)) {
			t.Errorf("got %+v, want a digest for all but the cut file, and the size that it was sealed with", f)
		}
	}
	ok(t, os.WriteFile(cut, whole, 0o600))
	ok(t, open(t, o).Close())
	checkOutput(t, o.Dir, 9)
}
