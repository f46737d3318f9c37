package persistence

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/storage"
)

func TestAFailureAtEachStepLosesAndRepeatsNothing(t *testing.T) {
	injected := errors.New("injected")
	for _, step := range storage.Steps() {
		for _, nth := range []int{1, 2} {
			t.Run(fmt.Sprint(step, nth), func(t *testing.T) {
				t.Parallel()
				o := testOptions(t.TempDir())
				o.Output.RotateSize = 700
				s := open(t, o)
				ok(t, s.Commit(round(0, false)))
				closeUnsealed(t, s)

				failing, calls := o, 0
				failing.Fail = func(at storage.Step) error {
					if at == step {
						if calls++; calls == nth {
							return injected
						}
					}
					return nil
				}
				s = open(t, failing)
				big := step >= storage.StepJournal && step <= storage.StepClear
				acknowledged := 1
				var err error
				for ; err == nil && acknowledged < 10; acknowledged++ {
					err = s.Commit(round(acknowledged, big))
				}
				if acknowledged--; !errors.Is(err, injected) || s.Commit(round(0, false)) == nil {
					t.Fatalf("got %v, want the injected failure, and no commit after it", err)
				}
				ok(t, s.Close())

				s = open(t, o)
				want := acknowledged
				if step >= storage.StepApply { // past the journal's mark, or the transaction
					want++
				}
				if got := rounds(t, s); got != want {
					t.Fatalf("%d rounds are stored, want %d", got, want)
				}
				ok(t, s.Commit(round(want, false)))
				ok(t, s.Close())
				checkOutput(t, o.Dir, 3*(want+1))
			})
		}
	}
}

func TestAFailedTransactionIsCutFromTheOutput(t *testing.T) {
	o := testOptions(t.TempDir())
	s := open(t, o)
	ok(t, s.Commit(round(0, false)))
	s.db.fail = func(storage.Step) error { return os.ErrInvalid }
	if s.Commit(round(1, false)) == nil || len(outcomes(t, o.Dir)) != 6 {
		t.Fatal("want a failure after the lines were written")
	}
	ok(t, s.Close())
	ok(t, open(t, o).Close())
	checkOutput(t, o.Dir, 3)
}

const childDir = "TROUPE_TEST_COMMIT_FOREVER"

func killOptions(dir string) Options {
	o := testOptions(dir)
	o.Output.RotateSize = 2000
	return o
}

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		commitUntilKilled(dir)
	}
	os.Exit(m.Run())
}

func commitUntilKilled(dir string) {
	_, lock, err := Identity(dir)
	defer must(lock, err).Close()
	s := must(Open(killOptions(dir)))
	n, _ := strconv.Atoi(string(must(s.Get(1, []byte("rounds")))))
	for ; ; n++ {
		must(n, s.Commit(round(n, n%8 == 3)))
		fmt.Println(n + 1)
	}
}

func TestKill(t *testing.T) {
	t.Parallel()
	dir, r := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	stored := 0
	for kill := range 6 {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
		lines := bufio.NewScanner(must(child.StdoutPipe()))
		ok(t, child.Start())
		if !lines.Scan() {
			t.Fatal("the child made no commit")
		}
		if kill == 0 {
			if _, _, err := Identity(dir); !errors.Is(err, ErrLocked) {
				t.Errorf("a second process got %v", err)
			}
		}
		time.Sleep(time.Duration(r.IntN(40_000)) * time.Microsecond) // picks the moment
		ok(t, child.Process.Kill())
		acknowledged := must(strconv.Atoi(lines.Text()))
		for lines.Scan() {
			acknowledged = must(strconv.Atoi(lines.Text()))
		}
		_ = child.Wait()

		_, lock, err := Identity(dir)
		ok(t, err)
		s := must(OpenState(dir))
		stored = rounds(t, s)
		if stored != acknowledged && stored != acknowledged+1 {
			t.Fatalf("%d rounds are stored, and %d were acknowledged", stored, acknowledged)
		}
		ok(t, errors.Join(s.Close(), lock.Close()))
	}
	ok(t, open(t, killOptions(dir)).Close())
	checkOutput(t, dir, 3*stored)
}

func TestEmptyLogsDoNotStopOpen(t *testing.T) {
	o := testOptions(t.TempDir())
	s := open(t, o)
	commit(t, s, put(1, "k", "v"))
	ok(t, s.Close())
	for _, name := range []string{"00007.mem", "000007.vlog"} {
		ok(t, os.WriteFile(filepath.Join(o.Dir, "state", "db", name), nil, 0o600))
	}
	if got := dump(t, open(t, o), 1, "", ""); got != "k=v" {
		t.Errorf("got %q", got)
	}
}

func TestDiscardedCopiesAreDeletedAfterARestart(t *testing.T) {
	o := testOptions(t.TempDir())
	s := open(t, o)
	s.cleaner.stop()
	ok(t, s.Commit(round(0, true)))
	commit(t, s, storage.Write{Partition: 2, Mode: storage.Drop}, put(2, "k", "v"))
	stored := func(prefix string) (n int) {
		ok(t, s.db.each([]byte(prefix), func(_, _ []byte) error { n++; return nil }))
		return n
	}
	if got := stored("\x00\x02"); got != bigKeys+1 {
		t.Fatalf("%d keys are stored before the restart", got)
	}
	ok(t, s.Close())
	s = open(t, o)
	eventually(t, "only the live key is stored", func() bool {
		return stored("\x00\x02") == 1 && stored(garbagePrefix)+stored(indexPrefix)+stored(journalPrefix) == 0
	})
}
