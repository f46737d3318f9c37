package persistence

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/warc"
	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

const (
	writeBuffer = 256 << 10
	indexMemory = 2 << 20
	indexPiece  = 1 << 20 // CDXJ lines in one stored value
)

// output is the files under output/.
type output struct {
	dir      string
	disk     disk.Disk
	scratch  string
	node     string
	settings settings.Output
	db       *database
	cleaner  *cleaner
	fail     func(storage.Step) error

	last       uint64  // the newest file's number
	files      []*file // unsealed, oldest first
	sealed     []catalogEntry
	lost       lostOutcomes
	lines      lineEncoder
	revisits   warc.Writer
	duplicates deduplicator   // for the commit under way
	ops        storage.Ops    // for the commit under way
	uploads    *uploadQueue   // nil without output.upload
	serial     storage.Serial // of the outcome that is being written; 0 without uploads
	// uncommitted is true while the files may have bytes that no commit covers. They must not be sealed then.
	uncommitted bool
}

// file is an unsealed output file.
//
// Invariant: the file is in the catalog before it exists, and is synced up to the
// length in its stored entry. Bytes beyond that length belong to no commit.
type file struct {
	catalogEntry
	handle   *os.File // nil once it is full
	w        *bufio.Writer
	synced   int64 // the length at the last sync
	created  time.Time
	digester *digester // takes the bytes as they leave w

	// A WARC file's CDXJ lines are committed to the store, from which a restart
	// reads them again, and sorted as they come, so that sealing only merges.
	index    *disksort.Sorter
	unstored []byte // the CDXJ lines that are not yet in a commit
}

func (o *output) path(f *file) string { return filepath.Join(o.dir, f.Name) }

// append writes and syncs the records, and returns the operations that commit them.
func (o *output) append(records []storage.Record) (storage.Ops, error) {
	if err := o.fail(storage.StepAppend); err != nil {
		return nil, err
	}
	if err := o.checkFiles(); err != nil {
		return nil, err
	}
	o.ops, o.uncommitted = nil, true
	o.duplicates = deduplicator{db: o.db, writer: &o.revisits, hasFile: o.hasFile}
	archives := slices.Contains(o.settings.Formats, settings.WARC)
	jsonl := slices.Contains(o.settings.Formats, settings.JSONL)
	for i := range records {
		r := &records[i]
		if archives && (len(r.WARC) > 0 || r.Spool != "") {
			if err := o.appendWARC(r); err != nil {
				return nil, err
			}
		}
		if jsonl && r.Line {
			if err := o.appendLine(r); err != nil {
				return nil, err
			}
		}
		if r.Line && o.serial > 0 {
			o.serial++
		}
	}
	for _, f := range o.files {
		if f.Length > f.synced {
			if err := o.sync(f); err != nil {
				return nil, err
			}
		}
	}
	return o.ops, nil
}

func (o *output) appendLine(r *storage.Record) error {
	line, err := o.lines.encode(r)
	if err != nil {
		return err
	}
	f, err := o.current(settings.JSONL)
	if err != nil {
		return err
	}
	if _, err := f.Write(line); err != nil {
		return err
	}
	f.countOutcome(r)
	return o.rotate(f)
}

func (o *output) appendWARC(r *storage.Record) error {
	f, err := o.current(settings.WARC)
	if err != nil {
		return err
	}
	if r.Capture != nil {
		o.ops, err = o.duplicates.take(r, f, o.ops)
		if err != nil {
			return err
		}
	}
	r.Outcome.WARCFile, r.Outcome.WARCOffset, r.Outcome.WARCLength = f.Name, f.Length, r.ResponseLength
	if r.Spool != "" {
		err = copyFile(f, r.Spool)
	} else {
		_, err = f.Write(r.WARC)
	}
	if err != nil {
		return err
	}
	f.countOutcome(r)
	if len(r.CDXJ) > 0 {
		start := len(f.unstored)
		f.unstored = appendCDXJ(f.unstored, r)
		if err := f.index.Add(f.unstored[start:]); err != nil {
			return err
		}
		if len(f.unstored) >= indexPiece {
			o.storeIndex(f)
		}
	}
	return o.rotate(f)
}

func copyFile(w io.Writer, path string) error {
	spool, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, spool)
	return errors.Join(err, spool.Close())
}

// appendCDXJ completes a record's index line. pywb writes the numbers as strings.
func appendCDXJ(b []byte, r *storage.Record) []byte {
	b = strconv.AppendInt(append(append(b, r.CDXJ...), `,"length":"`...), r.Outcome.WARCLength, 10)
	b = strconv.AppendInt(append(b, `","offset":"`...), r.Outcome.WARCOffset, 10)
	return append(append(append(b, `","filename":"`...), r.Outcome.WARCFile...), "\"}\n"...)
}

func (o *output) storeIndex(f *file) {
	if len(f.unstored) > 0 {
		o.ops = o.ops.Put(numbered(string(f.indexPrefix()), uint64(f.Length)), f.unstored)
		f.unstored = f.unstored[:0]
	}
}

func (f *file) Write(b []byte) (int, error) {
	n, err := f.w.Write(b)
	f.Length += int64(n)
	return n, err
}

// rotate ends a file that is large enough. It is sealed once its length is committed.
func (o *output) rotate(f *file) error {
	if o.settings.RotateSize <= 0 || f.Length < int64(o.settings.RotateSize) {
		return nil
	}
	f.State = full
	if err := o.sync(f); err != nil {
		return err
	}
	return f.close()
}

func (o *output) sync(f *file) error {
	if err := f.w.Flush(); err != nil {
		return err
	}
	if err := o.fail(storage.StepSync); err != nil {
		return err
	}
	if err := o.disk.Sync(f.handle); err != nil {
		return writeFault(err)
	}
	// The new tail is read first, so that the check covers it: if the file is emptied
	// in between, the old tail is gone too.
	tail, err := f.tailAt(f.Length)
	if err := cmp.Or(o.checkFile(f), err); err != nil {
		return err
	}
	f.synced, f.Tail, f.Hashing = f.Length, tail, f.digester.state()
	o.ops = o.ops.Put(f.key(), f.encode())
	o.storeIndex(f)
	return nil
}

func (f *file) close() (err error) {
	if f.handle != nil {
		err = f.handle.Close()
	}
	f.handle, f.w = nil, nil
	return err
}

// current returns the file that takes a format's next record.
func (o *output) current(format settings.Format) (*file, error) {
	for _, f := range slices.Backward(o.files) {
		if f.Format == format && f.State == growing {
			return f, nil
		}
	}
	return o.create(format, time.Now().UTC())
}

func (o *output) create(format settings.Format, now time.Time) (*file, error) {
	f := &file{catalogEntry: catalogEntry{Format: format, FirstSerial: o.serial}, created: now, index: disksort.New(o.scratch, indexMemory)}
	// A name that is taken must not enter the catalog: the next start would truncate that file.
	for taken := true; taken; {
		o.last++
		f.Number = o.last
		f.Name = fmt.Sprintf("troupe-%s-%s-%06d%s", now.Format(timeInName), o.node, f.Number, extension(format))
		_, err := os.Lstat(o.path(f))
		taken = err == nil
		if !taken && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := o.fail(storage.StepList); err != nil {
		return nil, err
	}
	if err := o.db.set(f.key(), f.encode()); err != nil {
		return nil, err
	}
	if err := o.fail(storage.StepCreate); err != nil {
		return nil, err
	}
	if err := o.openFile(f, os.O_CREATE|os.O_EXCL); err != nil {
		return nil, err
	}
	if format == settings.WARC {
		if err := writeWarcinfo(f, f.Name, now, o.settings); err != nil {
			return nil, err
		}
	}
	return f, o.disk.SyncDir(o.dir)
}

// openFile readies f for writing at its length, and adds it to the unsealed files.
func (o *output) openFile(f *file, flags int) (err error) {
	f.handle, err = os.OpenFile(o.path(f), os.O_RDWR|flags, 0o666)
	if err != nil {
		return err
	}
	o.files = append(o.files, f)
	f.digester, err = resumeDigester(f.Hashing, f.handle, f.Length)
	if err != nil {
		return err
	}
	f.w, f.synced = bufio.NewWriterSize(io.MultiWriter(f.handle, f.digester), writeBuffer), f.Length
	_, err = f.handle.Seek(f.Length, io.SeekStart)
	return err
}

// release closes the unsealed files without sealing them.
func (o *output) release() {
	for _, f := range o.files {
		_ = f.close()
		f.index.Close()
	}
	o.files = nil
}
