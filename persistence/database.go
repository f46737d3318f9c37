package persistence

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/troupe-crawler/troupe/internal/diskspace"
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

// database is Badger with checksummed values, atomic writes of any size, and errors
// where Badger itself would only log, retry for ever or hang.
type database struct {
	badger *badger.DB
	folder *badgerFolder
	halt   *halt
	fail   func(storage.Step) error
	batch  batch // a buffer for write; calls of write never overlap

	// committing is locked while a transaction commits. Badger makes each new
	// transaction wait for that commit, which after a halt never ends. Waiting for
	// this lock instead lets a reader see the halt.
	committing sync.RWMutex
	// Invariant: once writeErr is set, nothing is written. After a failed write
	// Badger may have no memtable, and would end the process at the next one.
	writeErr error
	logs     activeLogs // used while committing is locked
}

func openDatabase(dir string, device disk.Disk, log *slog.Logger, fail func(storage.Step) error) (*database, error) {
	if err := device.MakeDir(dir, 0o700); err != nil {
		return nil, err
	}
	if err := removeEmptyLogs(dir); err != nil {
		return nil, err
	}
	d := &database{halt: newHalt(), fail: fail, logs: activeLogs{dir: dir}}
	o := badger.DefaultOptions(dir).
		WithSyncWrites(true).WithLogger(badgerLog{log, d.halt}).
		WithMemTableSize(memTableSize).WithNumMemtables(2).WithNumCompactors(2).WithNumLevelZeroTables(4).
		WithValueThreshold(valueThreshold).WithValueLogFileSize(valueLogSize).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithDetectConflicts(false).WithMetricsEnabled(false)
	o.BaseTableSize, o.TableSizeMultiplier = tableSize, 1
	small, err := markSmallValueLogs(o)
	if err != nil {
		return nil, err
	}
	d.badger, err = openBadger(o)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	d.folder, err = openBadgerFolder(dir, device)
	if err != nil {
		return nil, errors.Join(err, d.halt.await(d.badger.Close))
	}
	for rewritten := true; rewritten && small > 0 && err == nil; small-- {
		rewritten, err = d.rewriteValueLog()
	}
	if err != nil {
		return nil, cmp.Or(err, d.close())
	}
	return d, nil
}

// openBadger waits a moment for Badger's own lock. A child process that is just being started,
// such as a browser, shares every open file until it runs, and so keeps the lock past a Close.
func openBadger(o badger.Options) (*badger.DB, error) {
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		db, err := badger.Open(o)
		// Badger keeps only the text of the cause.
		if err == nil || !strings.Contains(err.Error(), "Cannot acquire directory lock") || time.Since(start) >= lockWait {
			return db, err
		}
	}
}

// close leaves Badger open where closing it would hang or kill the process: after a
// halt, without its folder, and on a full disk. No commit is lost by that, since
// Badger's write-ahead log has them all. The error is then fatal, because this
// process cannot open the folder again.
func (d *database) close() error {
	defer d.folder.close()
	if err := cmp.Or(d.folder.check(), d.halt.err()); err != nil {
		return err
	}
	if free, err := diskspace.Free(d.folder.path); err == nil && free < 2*memTableSize {
		return checkRoom(d.folder.path, 0, 0)
	}
	return d.halt.await(d.badger.Close)
}

// update commits the transaction that write fills. If it returns nil, the
// transaction is durable, and so is the name of any log file that Badger made for it.
func (d *database) update(write func(*badger.Txn) error) error {
	txn, err := d.begin(true)
	if err != nil {
		return err
	}
	if err := write(txn); err != nil {
		txn.Discard()
		return err
	}
	d.committing.Lock()
	if d.writeErr == nil {
		_ = d.logs.refresh(time.Now()) // if this fails, as it does without /proc, the disk only writes more
		d.writeErr = d.halt.await(txn.Commit)
	} else {
		txn.Discard()
	}
	err = d.writeErr
	d.committing.Unlock()
	if err != nil {
		return err
	}
	return d.folder.sync()
}

// begin starts a transaction, which the caller must commit or discard.
func (d *database) begin(update bool) (*badger.Txn, error) {
	d.committing.RLock()
	defer d.committing.RUnlock()
	if err := cmp.Or(d.halt.err(), d.writeErr); err != nil {
		return nil, err
	}
	return d.badger.NewTransaction(update), nil
}

// rewriteValueLog has Badger move the live values out of the value log with the most
// dead bytes and delete it, if deadShare of that log is dead. It reports whether it did.
func (d *database) rewriteValueLog() (bool, error) {
	err := d.halt.await(func() error { return d.badger.RunValueLogGC(deadShare) })
	if errors.Is(err, badger.ErrNoRewrite) {
		return false, nil
	}
	return err == nil, cmp.Or(err, d.folder.sync())
}

func (d *database) get(key []byte) ([]byte, error) {
	txn, err := d.begin(false)
	if err != nil {
		return nil, err
	}
	defer txn.Discard()
	return get(txn, key)
}

// each visits the keys with prefix, which it cuts off. It is for the store's own keys.
func (d *database) each(prefix []byte, visit func(rest, value []byte) error) error {
	txn, err := d.begin(false)
	if err != nil {
		return err
	}
	defer txn.Discard()
	var stopped error
	err = scan(txn, prefix, nil, func(key, value []byte) bool {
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
