package persistence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

const (
	// Badger flushes a memtable through a buffer of the same size, which it pools and
	// never shrinks. A small memtable keeps that buffer small.
	memTableSize = 4 << 20
	valueLogSize = 64 << 20
	// A compaction builds a dozen tables at once, each in a buffer of twice its size.
	tableSize = 2 << 20
	// Larger values go to the value log. Left in the tree, queue chunks make
	// compactions take a gigabyte of memory, and the records of finished URLs take
	// four times the tables, each an open file.
	valueThreshold = 96
)

// database is Badger with checksummed values and atomic writes of any size.
type database struct {
	badger *badger.DB
	dir    string
	fail   func(storage.Step) error
	batch  batch // a buffer for write; calls of write never overlap
}

func openDatabase(dir string, log *slog.Logger, fail func(storage.Step) error) (*database, error) {
	if err := disk.MakeDir(dir, 0o700); err != nil {
		return nil, err
	}
	if err := removeEmptyLogs(dir); err != nil {
		return nil, err
	}
	o := badger.DefaultOptions(dir).
		WithSyncWrites(true).WithLogger(badgerLog{log}).
		WithMemTableSize(memTableSize).WithNumMemtables(2).WithNumCompactors(2).WithNumLevelZeroTables(4).
		WithValueThreshold(valueThreshold).WithValueLogFileSize(valueLogSize).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithDetectConflicts(false).WithMetricsEnabled(false)
	o.BaseTableSize, o.TableSizeMultiplier = tableSize, 1
	db, err := badger.Open(o)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	return &database{badger: db, dir: dir, fail: fail}, nil
}

// removeEmptyLogs removes the empty log files that are left when the process is
// killed while Badger creates or deletes a log. Badger refuses to open a folder
// with such a file.
func removeEmptyLogs(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext != ".mem" && ext != ".vlog" {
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

// close leaves Badger open on a full disk, where flushing its memtable would kill
// the process. Nothing is lost: Badger's write-ahead log has every commit.
func (d *database) close() error {
	if free, err := disk.Free(d.dir); err == nil && free < 2*memTableSize {
		return checkRoom(d.dir, 0, 0)
	}
	return d.badger.Close()
}

func (d *database) update(write func(*badger.Txn) error) error {
	return d.badger.Update(write)
}

func (d *database) get(key []byte) ([]byte, error) {
	txn := d.badger.NewTransaction(false)
	defer txn.Discard()
	return get(txn, key)
}

// each visits the keys with prefix, which it cuts off. It is for the store's own keys.
func (d *database) each(prefix []byte, visit func(rest, value []byte) error) error {
	txn := d.badger.NewTransaction(false)
	defer txn.Discard()
	var stopped error
	err := scan(txn, prefix, nil, func(key, value []byte) bool {
		stopped = visit(key[len(prefix):], value)
		return stopped == nil
	})
	return errors.Join(err, stopped)
}

func get(txn *badger.Txn, key []byte) ([]byte, error) {
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return readValue(item, nil)
}

// scan hands visit copies of the values: reading in place would hold a lock of the
// value log, and a visit that reads too could then deadlock with a commit.
func scan(txn *badger.Txn, prefix, from []byte, visit func(key, value []byte) bool) (err error) {
	it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	if bytes.Compare(from, prefix) < 0 {
		from = prefix
	}
	var value []byte
	for it.Seek(from); it.Valid(); it.Next() {
		value, err = readValue(it.Item(), value)
		if err != nil {
			return err
		}
		if !visit(it.Item().Key(), value) {
			break
		}
	}
	return nil
}

// deletePrefix deletes keys a transaction at a time. Badger's DropPrefix would
// make commits fail meanwhile. It may run concurrently with write.
func (d *database) deletePrefix(ctx context.Context, prefix []byte) error {
	for from := prefix; from != nil; {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := d.update(func(txn *badger.Txn) error {
			it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
			defer it.Close()
			count, size := 0, 0
			for it.Seek(from); it.Valid(); it.Next() {
				from = it.Item().KeyCopy(nil)
				count, size = count+1, size+len(from)
				if count > batchEntries/4 || size > batchWeight/2 {
					return nil
				}
				if err := txn.Delete(from); err != nil {
					return err
				}
			}
			from = nil
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// badgerLog passes on Badger's errors and warnings, and drops its other messages.
type badgerLog struct{ log *slog.Logger }

func (l badgerLog) Errorf(format string, args ...any) {
	l.log.Error("store: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (l badgerLog) Warningf(format string, args ...any) {
	l.log.Warn("store: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (badgerLog) Infof(string, ...any)  {}
func (badgerLog) Debugf(string, ...any) {}
