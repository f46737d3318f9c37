package persistence

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

func TestIdentityIsLastingAndPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "crawl")
	identity := func(dir string) string {
		id, lock, err := Identity(dir)
		ok(t, err)
		ok(t, lock.Close())
		return id
	}
	if first := identity(dir); first != identity(dir) || first == identity(t.TempDir()) {
		t.Error("want one id for each folder")
	}
	if perm := must(os.Stat(filepath.Join(dir, "state"))).Mode().Perm(); perm != 0o700 && runtime.GOOS != "windows" {
		t.Errorf("state/ has mode %v", perm)
	}
}

func TestAnOlderFormatOpensAndIsThenClosedToItsRelease(t *testing.T) {
	o := Options{Dir: t.TempDir()}
	path := filepath.Join(o.Dir, "state", "format")
	ok(t, os.Mkdir(filepath.Dir(path), 0o700))
	ok(t, os.WriteFile(path, []byte("1\n"), 0o600))
	s, err := Open(o)
	ok(t, err)
	ok(t, s.Close())
	if text, err := os.ReadFile(path); string(text) != "3\n" {
		t.Errorf("the format is %q, %v", text, err)
	}
}

func TestAnOlderFormatStaysUntilTheFirstCommit(t *testing.T) {
	o := testOptions(t.TempDir())
	ok(t, open(t, o).Close())
	path := filepath.Join(o.Dir, "state", "format")
	ok(t, os.WriteFile(path, []byte("2\n"), 0o600))
	s := must(OpenState(o.Dir))
	afterOpen := must(os.ReadFile(path))
	ok(t, s.Commit(storage.Commit{Writes: round(0, false).Writes}))
	ok(t, s.Close())
	if afterCommit := must(os.ReadFile(path)); string(afterOpen) != "2\n" || string(afterCommit) != "3\n" {
		t.Errorf("the format is %q once open, and %q after a commit", afterOpen, afterCommit)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	o := testOptions(t.TempDir())
	ok(t, open(t, o).Close())
	ok(t, os.WriteFile(filepath.Join(o.Dir, "state", "format"), []byte("4\n"), 0o600))
	if _, err := Open(o); !errors.Is(err, errNewerFormat) || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestALowDiskStopsBeforeWriting(t *testing.T) {
	o := testOptions(t.TempDir())
	s := open(t, o)
	ok(t, s.Commit(round(0, false)))
	s.minFree = math.MaxInt64 / 2
	err := s.Commit(round(1, false))
	if !errors.Is(err, ErrDiskLow) || !strings.Contains(err.Error(), o.Dir) || !strings.Contains(err.Error(), "output.min_free") {
		t.Errorf("Commit: got %v", err)
	}
	ok(t, s.Close())
	checkOutput(t, o.Dir, 3)
	o.Output.MinFree = math.MaxInt64 / 2
	if _, err := Open(o); !errors.Is(err, ErrDiskLow) {
		t.Errorf("Open: got %v", err)
	}
}

func TestDamageIsAnError(t *testing.T) {
	flip := func(data []byte) []byte { return bytes.Replace(data, []byte("chunk"), []byte("chunK"), 1) }
	for name, c := range map[string]struct {
		pattern string
		repeats int
		damage  func([]byte) []byte
	}{
		"a bit in a table":     {"*.sst", 1, flip},
		"a bit in a value log": {"*.vlog", 1000, flip},
		"a value log's tail":   {"*.vlog", 1000, func(data []byte) []byte { return data[:len(data)/2] }},
	} {
		t.Run(name, func(t *testing.T) {
			o := testOptions(t.TempDir())
			s := open(t, o)
			commit(t, s, put(1, "k", strings.Repeat("chunk", c.repeats)))
			ok(t, s.Close())
			path := must(filepath.Glob(filepath.Join(o.Dir, "state", "db", c.pattern)))[0]
			ok(t, os.WriteFile(path, c.damage(must(os.ReadFile(path))), 0o600))
			s = open(t, o)
			snapshot := s.Snapshot(1)
			defer snapshot.Close()
			_, getErr := s.Get(1, []byte("k"))
			_, _, nextErr := snapshot.Next(100)
			for _, err := range []error{getErr, nextErr, s.Scan(1, nil, nil, func(_, _ []byte) bool { return true })} {
				if !errors.Is(err, storage.ErrDamaged) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestCommitsOfAnyShapeFit(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	for p, c := range []struct{ keys, keyLen, valueLen int }{
		{batchEntries + 10, 4, 0}, {30, maxKey, 1}, {3000, 4, valueThreshold - sumLen - 1}, {3, 4, batchBytes / 2},
	} {
		w := storage.Write{Partition: model.Partition(p)}
		key, value := make([]byte, c.keyLen), make([]byte, c.valueLen)
		for i := range c.keys {
			binary.BigEndian.PutUint32(key, uint32(i))
			w.Ops = w.Ops.Put(key, value)
		}
		w.Ops = w.Ops.Delete(make([]byte, c.keyLen))
		commit(t, s, w)
		if got := count(t, s, w.Partition); got != c.keys-1 {
			t.Errorf("%+v: %d keys are stored", c, got)
		}
	}
	if err := s.Commit(storage.Commit{Writes: []storage.Write{put(0, strings.Repeat("k", maxKey+1), "")}}); err == nil {
		t.Error("a key over the limit was accepted")
	}
}

func TestAClosedStoreAnswersWithErrors(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	snapshot := s.Snapshot(0)
	ok(t, s.Close())
	_, getErr := s.Get(0, nil)
	_, _, nextErr := snapshot.Next(1)
	snapshot.Close()
	for _, err := range []error{getErr, nextErr, s.Scan(0, nil, nil, nil), s.Commit(storage.Commit{})} {
		if !errors.Is(err, errClosed) {
			t.Errorf("got %v", err)
		}
	}
}

// Badger learns that a value is dead only when a compaction meets its deletion.
// Each Close here flushes a table, and four tables start a compaction.
func TestTheSpaceOfDeletedValuesComesBack(t *testing.T) {
	t.Parallel()
	o := testOptions(t.TempDir())
	chunk := put(1, "chunk", strings.Repeat("x", 1<<20))
	for _, w := range []storage.Write{chunk, chunk, {Partition: 1, Ops: storage.Ops{}.Delete([]byte("chunk"))}, put(1, "k", "v")} {
		s := open(t, o)
		commit(t, s, w)
		ok(t, s.Close())
	}
	logs := must(filepath.Glob(filepath.Join(o.Dir, "state", "db", "*.vlog")))[:2]
	s := open(t, o)
	s.cleaner.stop()
	eventually(t, "both chunks' logs are gone", func() bool {
		ok(t, s.cleaner.rewriteValueLogs(t.Context()))
		return !slices.ContainsFunc(logs, func(path string) bool { _, err := os.Stat(path); return err == nil })
	})
}

// BenchmarkCommit commits a thousand finished URLs, spread over the partitions.
func BenchmarkCommit(b *testing.B) {
	s := open(b, testOptions(b.TempDir()))
	c := storage.Commit{Writes: make([]storage.Write, 250)}
	for range 1000 {
		c.Records = append(c.Records, storage.Record{Outcome: typicalOutcome(), Line: true})
	}
	r, key, value := rand.New(rand.NewPCG(1, 1)), make([]byte, 9), make([]byte, 150)
	b.ReportAllocs()
	for b.Loop() {
		for p := range c.Writes {
			w := &c.Writes[p]
			w.Partition, w.Ops = model.Partition(p), w.Ops[:0]
			for range 4 {
				binary.BigEndian.PutUint64(key[1:], r.Uint64())
				w.Ops = w.Ops.Put(key, value)
			}
		}
		ok(b, s.Commit(c))
	}
}
