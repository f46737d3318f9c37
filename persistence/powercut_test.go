package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

// syncedDisk remembers what a power cut would keep: the content of each file at its
// last sync, and the names in each folder at its last sync.
type syncedDisk struct {
	mu      sync.Mutex
	files   []syncedFile // oldest first
	folders map[string][]fs.FileInfo
}

type syncedFile struct {
	info    fs.FileInfo
	content []byte
}

func (d *syncedDisk) sync(f *os.File) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if info := must(f.Stat()); !info.IsDir() {
		d.files = append(d.files, syncedFile{info, must(os.ReadFile(f.Name()))})
		return nil
	}
	var names []fs.FileInfo
	for _, entry := range must(os.ReadDir(f.Name())) {
		if info, err := entry.Info(); err == nil { // Badger deletes files at any time
			names = append(names, info)
		}
	}
	d.folders[f.Name()] = names
	return nil
}

// kept returns the files of a folder as a power cut would leave them, by name.
func (d *syncedDisk) kept(dir string) map[string][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	kept := map[string][]byte{}
	for _, named := range d.folders[dir] {
		kept[named.Name()] = nil
		for _, f := range d.files {
			if os.SameFile(f.info, named) {
				kept[named.Name()] = f.content
			}
		}
	}
	return kept
}

func openOnSyncedDisk(t *testing.T, o Options) (*Store, *syncedDisk) {
	t.Helper()
	d := &syncedDisk{folders: map[string][]fs.FileInfo{}}
	s, err := openOn(disk.Disk{Sync: d.sync}, o)
	ok(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s, d
}

// The state keeps every transaction and the output only what was synced, which is
// the worst that a power cut can do.
func TestAPowerCutKeepsTheOutputOfEveryCommit(t *testing.T) {
	cut := errors.New("the power is cut")
	for _, c := range []struct {
		step storage.Step
		nth  int
	}{{storage.StepAppend, 2}, {storage.StepAppend, 4}, {storage.StepSync, 5}, {storage.StepApply, 3}, {storage.StepSeal, 2}, {storage.StepManifest, 2}} {
		t.Run(fmt.Sprint(c.step, c.nth), func(t *testing.T) {
			t.Parallel()
			o := testOptions(t.TempDir())
			o.Output.RotateSize = 1000
			failing, calls := o, 0
			failing.Fail = func(step storage.Step) error {
				if step == c.step {
					calls++
				}
				if calls == c.nth {
					return cut
				}
				return nil
			}
			s, device := openOnSyncedDisk(t, failing)
			acknowledged := 0
			for s.Commit(round(acknowledged, false)) == nil {
				acknowledged++
			}
			if !errors.Is(s.failed, cut) {
				t.Fatal(s.failed)
			}
			output := filepath.Join(o.Dir, "output")
			kept := device.kept(output)
			ok(t, errors.Join(s.Close(), os.RemoveAll(output), os.Mkdir(output, 0o700)))
			for name, content := range kept {
				ok(t, os.WriteFile(filepath.Join(output, name), content, 0o600))
			}

			s = open(t, o)
			stored := rounds(t, s)
			if stored < acknowledged {
				t.Fatalf("%d rounds are stored, and %d were acknowledged", stored, acknowledged)
			}
			ok(t, s.Close())
			checkOutput(t, o.Dir, 3*stored)
		})
	}
}

func TestAPowerCutKeepsTheNamesOfBadgersLogs(t *testing.T) {
	o := testOptions(t.TempDir())
	s, device := openOnSyncedDisk(t, o)
	commit(t, s, put(1, "k", "v"))
	dir := filepath.Join(o.Dir, "state", "db")
	for _, pattern := range []string{"*.vlog", "*.mem"} {
		name := filepath.Base(must(filepath.Glob(filepath.Join(dir, pattern)))[0])
		if _, kept := device.kept(dir)[name]; !kept {
			t.Errorf("a power cut would lose %s", name)
		}
	}
}
