package persistence

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

// Options configure [Open].
type Options struct {
	Dir    string // holds state/ and output/
	Output settings.Output
	Logger *slog.Logger
	// Fail, if set, is called before each step, which fails with the error that it
	// returns. It lets tests break a commit anywhere.
	Fail func(storage.Step) error
}

// Store is a node's durable state and output.
type Store struct {
	state   string
	minFree int64
	db      *database
	cleaner *cleaner

	writing  sync.Mutex // locked during Commit and Close
	output   *output    // nil after OpenState
	upkeep   *upkeep    // nil after OpenState
	uploader *uploader  // nil without output.upload
	// upkeepErr is what made the upkeep set failed. Close returns it, since there may be no commit that would.
	upkeepErr error
	// Invariant: once failed is set, no commit is tried. The output files may then
	// have bytes beyond their committed lengths, which only Open cuts off.
	failed error
	// olderFormat is set until the first write, so that a command which only reads leaves the state open to its release.
	olderFormat bool

	mu sync.Mutex
	// Invariant: copies and closed change only while both writing and mu are
	// locked, so either lock is enough to read them.
	copies [model.Partitions + 1]copies
	closed bool
	// readers counts the reads under way. Close waits for them, since Badger
	// unmaps the memory that they read.
	readers sync.WaitGroup
}

var (
	_ storage.Store = (*Store)(nil)

	errClosed = errors.New("the store is closed")
)

// Open opens or creates the store in a folder that [Identity] has locked, and
// brings the output files back to the last commit.
func Open(o Options) (*Store, error) { return openOn(disk.Real(), o) }

func openOn(device disk.Disk, o Options) (*Store, error) {
	if o.Fail == nil {
		o.Fail = func(storage.Step) error { return nil }
	}
	s, err := openState(device, o)
	if err != nil {
		return nil, err
	}
	kept, err := storage.ReadKept(s)
	if err == nil {
		err = s.upgradeFormat()
	}
	if err == nil {
		s.output, err = openOutput(device, o, s.state, s.db, s.cleaner, newLostOutcomes(kept, copyPrefix(storage.Local, s.live(storage.Local))))
	}
	if err == nil && o.Output.Upload != "" {
		s.uploader, err = s.newUploader(cmp.Or(o.Logger, slog.New(slog.DiscardHandler)))
	}
	if err != nil {
		_ = s.Close() // the first error is the cause
		return nil, s.withRemedy(err)
	}
	s.upkeep = startUpkeep(s.output, s.changeOutput)
	if s.uploader != nil {
		s.uploader.start()
	}
	return s, nil
}

// changeOutput runs change between two commits. An error fails the store, as that of a commit does.
func (s *Store) changeOutput(change func(*output) error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if !s.closed && s.failed == nil {
		s.upkeepErr = s.withRemedy(change(s.output))
		s.failed = s.upkeepErr
		s.updateUploads()
	}
}

// updateUploads runs after each commit and each change to the output.
func (s *Store) updateUploads() {
	switch {
	case s.uploader == nil:
	case s.failed == nil:
		s.output.uploads.update(s.output)
	default:
		s.output.uploads.fail(s.failed)
	}
}

// OpenState opens the state alone, in a folder that [Identity] has locked. It
// touches no output, and its commits cannot hold records.
func OpenState(dir string) (*Store, error) {
	return openState(disk.Real(), Options{Dir: dir, Fail: func(storage.Step) error { return nil }})
}

func openState(device disk.Disk, o Options) (*Store, error) {
	state, err := stateDir(o.Dir)
	if err != nil {
		return nil, err
	}
	s := &Store{state: state, minFree: minFree(o.Output)}
	if err := checkRoom(state, minFreeToOpen(o.Output), 0); err != nil {
		return nil, err
	}
	s.olderFormat, err = checkFormat(state)
	if err != nil {
		return nil, err
	}
	log := cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s.db, err = openDatabase(filepath.Join(state, "db"), device, log, o.Fail)
	if err != nil {
		return nil, s.withRemedy(err)
	}
	err = s.load()
	if err == nil {
		s.cleaner, err = startCleaner(s.db, log)
	}
	if err != nil {
		_ = s.db.close()
		return nil, s.withRemedy(err)
	}
	return s, nil
}

func (s *Store) load() error {
	if err := s.db.finishJournal(); err != nil {
		return err
	}
	return s.db.each([]byte(copiesPrefix), func(partition, value []byte) error {
		s.copies[binary.BigEndian.Uint64(partition)] = decodeCopies(value)
		return nil
	})
}

// withRemedy adds the remedy to an error about damaged state or a full disk.
func (s *Store) withRemedy(err error) error {
	if errors.Is(err, storage.ErrDamaged) {
		return fmt.Errorf("%s: %w; restore the crawl's folder from a backup, or start over with --fresh", s.state, err)
	}
	return storage.ExplainFullDisk(err)
}

// Commit makes all of c durable, or none of it, and fills in the WARC fields of
// its records' outcomes. After an error the store must be closed and opened
// again, and only its content tells which of the two happened. A key may have
// 60,000 bytes and a value 63 MiB.
func (s *Store) Commit(c storage.Commit) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	defer removeSpools(c.Records)
	if s.closed {
		return errClosed
	}
	if s.failed == nil {
		s.failed = errors.New("a commit was interrupted") // stays set if commit panics
		err := s.commit(c)
		if err == nil && s.uploader != nil {
			err = s.output.uploads.committed(s.output, c)
		}
		if err != nil {
			err = cmp.Or(s.db.folder.check(), err) // a missing folder is the cause of whatever failed
		}
		s.failed = s.withRemedy(err)
		s.updateUploads()
	}
	return s.failed
}

func (s *Store) commit(c storage.Commit) error {
	if len(c.Records) == 0 && len(c.Writes) == 0 {
		return nil
	}
	p, err := s.prepare(c.Writes)
	if err != nil {
		return err
	}
	err = s.checkRoom(c.Records, p.size, s.minFree)
	if errors.Is(err, ErrDiskLow) && s.uploader != nil && s.output.uploads.waitForRoom(s.output) {
		err = s.checkRoom(c.Records, p.size, 0)
	}
	if err != nil {
		return err
	}
	if err := s.upgradeFormat(); err != nil {
		return err
	}
	if len(c.Records) > 0 {
		s.output.serial = c.FirstSerial
		lengths, err := s.output.append(c.Records)
		if err != nil {
			return err
		}
		p.changes = append(p.changes, change{ops: lengths})
	}
	if err := s.db.write(p.changes); err != nil {
		return err
	}
	// Readers move to the new copies before the cleaner starts to delete the old ones.
	s.mu.Lock()
	s.copies = p.copies
	s.mu.Unlock()
	s.cleaner.discard(p.garbage...)
	if len(c.Records) > 0 {
		s.output.uncommitted = false
		return s.output.sealFull()
	}
	return nil
}

// preparedWrites is a commit's writes in terms of stored keys.
type preparedWrites struct {
	changes []change
	copies  [model.Partitions + 1]copies
	garbage [][]byte // prefixes of discarded copies
	size    int64
}

// prepare turns writes into stored keys. It refuses any write that Badger would
// refuse, since a journal that cannot be applied would keep the store from ever opening.
func (s *Store) prepare(writes []storage.Write) (preparedWrites, error) {
	p := preparedWrites{copies: s.copies, changes: make([]change, 0, len(writes)+2)}
	var own storage.Ops
	for _, w := range writes {
		if err := checkWrite(w); err != nil {
			return p, fmt.Errorf("writing partition %d: %w", w.Partition, err)
		}
		next, target, discarded, err := p.copies[w.Partition].after(w)
		if err != nil {
			return p, fmt.Errorf("writing partition %d: %w", w.Partition, err)
		}
		if next != p.copies[w.Partition] {
			p.copies[w.Partition] = next
			own = own.Put(numbered(copiesPrefix, uint64(w.Partition)), next.encode())
		}
		for _, number := range discarded {
			prefix := copyPrefix(w.Partition, number)
			p.garbage = append(p.garbage, prefix)
			own = own.Put(garbageKey(prefix), nil)
		}
		p.changes = append(p.changes, change{copyPrefix(w.Partition, target), w.Ops})
		p.size += int64(len(w.Ops))
	}
	p.changes = append(p.changes, change{ops: own})
	return p, nil
}

func checkWrite(w storage.Write) error {
	if w.Partition > storage.Local {
		return errors.New("there is no such partition")
	}
	if len(w.Ops) <= maxKey {
		return nil
	}
	for op := range w.Ops.All() {
		if len(op.Key) > maxKey || len(op.Value) > maxValue {
			return fmt.Errorf("a key of %d bytes with a value of %d is over the limits of %d and %d",
				len(op.Key), len(op.Value), maxKey, maxValue)
		}
	}
	return nil
}

// checkRoom requires room for the whole commit in both state/ and output/, since
// the two are usually on one disk.
func (s *Store) checkRoom(records []storage.Record, stateSize, minFree int64) error {
	size := 3 * stateSize // the journal, the log and the tables
	if len(records) > 0 {
		if s.output == nil {
			return errors.New("the store is open without its output, and takes no records")
		}
		size += sizeOf(records)
		if err := checkRoom(s.output.dir, minFree, size); err != nil {
			return err
		}
	}
	return checkRoom(s.state, minFree, size)
}

func sizeOf(records []storage.Record) (size int64) {
	const line = 512
	for i := range records {
		r := &records[i]
		size += int64(line + len(r.Extracted) + len(r.WARC))
		if r.Spool != "" {
			if info, err := os.Stat(r.Spool); err == nil {
				size += info.Size()
			}
		}
	}
	return size
}

func removeSpools(records []storage.Record) {
	for i := range records {
		if records[i].Spool != "" {
			_ = os.Remove(records[i].Spool)
		}
	}
}

// Close seals the open output files, unless a commit failed or the disk is nearly
// full: then the next Open recovers them. Closing twice is harmless.
func (s *Store) Close() error {
	if s.upkeep != nil {
		s.upkeep.stop()
	}
	if s.uploader != nil {
		s.uploader.stop()
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.closed {
		return nil
	}
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.readers.Wait()
	s.cleaner.stop()
	var err error
	if s.output != nil {
		// A low disk does not prevent sealing, since sealed files are the ones that
		// the user can move away to make room.
		whole := s.failed == nil || errors.Is(s.failed, ErrDiskLow) && !s.output.uncommitted
		if whole && checkRoom(s.state, 0, 0) == nil {
			err = s.output.sealAll()
		}
		s.output.release()
	}
	return cmp.Or(s.withRemedy(cmp.Or(s.db.close(), err)), s.upkeepErr)
}
