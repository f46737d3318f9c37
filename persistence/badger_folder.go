package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

// badgerFolder is state/db. It does for Badger's files what Badger leaves undone.
type badgerFolder struct {
	path   string
	disk   disk.Disk
	handle *os.File
	// registry is a file that Badger writes once, when it creates a database. It tells
	// this database from an emptied folder, and from another that took its place.
	registry fs.FileInfo
}

func openBadgerFolder(path string, device disk.Disk) (*badgerFolder, error) {
	registry, err := os.Stat(filepath.Join(path, badger.KeyRegistryFileName))
	if err != nil {
		return nil, err
	}
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &badgerFolder{path: path, disk: device, handle: handle, registry: registry}, nil
}

// check fails if the database was deleted or moved. Writes to its open files would
// still succeed, and be lost.
func (f *badgerFolder) check() error {
	registry, err := os.Stat(filepath.Join(f.path, badger.KeyRegistryFileName))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(registry, f.registry) {
		return fmt.Errorf("%w: it was deleted or moved while the crawl ran", storage.ErrDamaged)
	}
	return err
}

// sync makes the names of new log files durable. Badger syncs only their content.
func (f *badgerFolder) sync() error {
	if err := f.disk.Sync(f.handle); err != nil {
		return writeFault(err)
	}
	return f.check()
}

func (f *badgerFolder) close() { _ = f.handle.Close() } // it was only read

// removeEmptyLogs removes the empty log files that are left when the process is
// killed while Badger creates or deletes a log. Badger refuses to open a folder
// with such a file.
func removeEmptyLogs(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext != writeAheadLogExt && ext != valueLogExt {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Size() == 0 {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

const (
	smallValueLog  = 4 << 20
	valueLogHeader = 20 // Badger itself deletes a log that has no more
	// Small logs are merged once there are this many, and up to mergeBytes at one start.
	mergeAt    = 4
	mergeBytes = 16 << 20
)

// markSmallValueLogs marks small value logs as dead in Badger's statistics, so that
// its next rewrites merge them into the new log. It returns how many it marked.
// Badger starts a log at each Open and keeps every log open, so without this a
// crawl of many short runs would run out of file descriptors.
func markSmallValueLogs(o badger.Options) (int, error) {
	entries, err := os.ReadDir(o.ValueDir)
	if err != nil {
		return 0, err
	}
	var small []uint32
	var total int64
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), valueLogExt)
		number, err := strconv.ParseUint(name, 10, 32)
		if !isLog || err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return 0, err
		}
		if size := info.Size(); size > valueLogHeader && size < smallValueLog && total+size <= mergeBytes {
			small, total = append(small, uint32(number)), total+size
		}
	}
	if len(small) < mergeAt {
		return 0, nil
	}
	stats, err := badger.InitDiscardStats(o)
	if err != nil {
		return 0, err
	}
	for _, number := range small {
		stats.Update(number, 2*valueLogSize) // more than any other log has, so these go first
	}
	return len(small), stats.Close(-1)
}
