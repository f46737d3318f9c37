package persistence

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

// fileState is the state of an output file. The numbers are stored.
type fileState uint8

const (
	growing    fileState = iota // takes records
	full                        // takes no more records, and waits to be sealed
	handedOver                  // is sealed: belongs to the user; the crawl never touches it again
)

// catalogEntry is the store's record of an output file.
type catalogEntry struct {
	Number uint64          `json:"number"`
	Name   string          `json:"name"`
	Format settings.Format `json:"format"`
	Length int64           `json:"length"` // as stored, the bytes that are committed
	// Tail is the checksum of the bytes just before Length, by which a file that was
	// emptied or edited is noticed. It is 0 in the entries of format 2.
	Tail  uint32    `json:"tail,omitempty"`
	State fileState `json:"stage"`
	// Outcomes counts those that the file has, by the name of the node.
	Outcomes map[string]int64 `json:"outcomes,omitempty"`
	// Hashing is the state of SHA-256 after Length bytes. With it, neither a restart nor sealing reads the file again.
	Hashing []byte `json:"hashing,omitempty"`
	// SHA256 and Index are set when the file is sealed. The entries of format 2 get them from [upkeep].
	SHA256 string `json:"sha256,omitempty"`
	Index  digest `json:"index,omitzero"` // of a WARC file's CDXJ file
	// FirstSerial is that of the first outcome that the file has a part of. It is 0 if the file was begun without uploads.
	FirstSerial storage.Serial `json:"first_serial,omitempty"`
	// Uploaded is the bucket and prefix that has the file and its index, or "".
	Uploaded string `json:"uploaded,omitempty"`
}

func (l catalogEntry) hasDigests() bool { return l.SHA256 != "" }

// timeInName is the layout of the time in a file's name.
const timeInName = "20060102T150405Z"

// begun returns when the file was created, to the second.
func (l catalogEntry) begun() time.Time {
	stamp, _, _ := strings.Cut(strings.TrimPrefix(l.Name, "troupe-"), "-")
	t, _ := time.Parse(timeInName, stamp) // the store made the name
	return t
}

func (l catalogEntry) key() []byte         { return numbered(filePrefix, l.Number) }
func (l catalogEntry) indexPrefix() []byte { return numbered(indexPrefix, l.Number) }
func (l catalogEntry) indexName() string {
	return strings.TrimSuffix(l.Name, extension(l.Format)) + ".cdxj"
}

func (l catalogEntry) encode() []byte {
	text, _ := json.Marshal(l) // numbers and strings cannot fail
	return text
}

func extension(format settings.Format) string {
	if format == settings.WARC {
		return ".warc.gz"
	}
	return ".jsonl"
}

// openOutput brings the output folder back to the last commit.
func openOutput(device disk.Disk, opts Options, state string, db *database, c *cleaner, lost lostOutcomes) (*output, error) {
	node, err := nodeID(state)
	if err != nil {
		return nil, err
	}
	o := &output{
		dir: filepath.Join(opts.Dir, "output"), scratch: filepath.Join(state, "sort"), node: node,
		disk: device, settings: opts.Output, db: db, cleaner: c, fail: opts.Fail, lost: lost,
	}
	if err := errors.Join(o.disk.MakeDir(o.dir, 0o755), os.RemoveAll(o.scratch), os.MkdirAll(o.scratch, 0o700)); err != nil {
		return nil, err
	}
	if err := o.recover(); err != nil {
		o.release()
		return nil, err
	}
	return o, nil
}

func (o *output) recover() error {
	var unsealed []catalogEntry
	err := o.db.each([]byte(filePrefix), func(_, value []byte) error {
		var l catalogEntry
		if err := json.Unmarshal(value, &l); err != nil {
			return err
		}
		o.last = l.Number
		if l.State == handedOver {
			o.sealed = append(o.sealed, l)
		} else {
			unsealed = append(unsealed, l)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Each file is tried, so that one message names all that are missing.
	for _, l := range unsealed {
		err = errors.Join(err, o.truncateToCommit(&file{catalogEntry: l, created: l.begun(), index: disksort.New(o.scratch, indexMemory)}))
	}
	if err != nil {
		return err
	}
	if err := checkRoom(o.dir, minFreeToOpen(o.settings), 0); err != nil {
		return err
	}
	if err := o.sealFull(); err != nil {
		return err
	}
	return o.writeManifest()
}

// truncateToCommit opens an unsealed file and cuts it to its committed length.
func (o *output) truncateToCommit(f *file) error {
	path := o.path(f)
	if f.Length == 0 {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := o.disk.SyncDir(o.dir); err != nil {
			return err
		}
		return o.db.set(f.key(), nil)
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return o.forgetLost(f, "is missing")
	case err != nil:
		return err
	case info.Size() < f.Length:
		return o.forgetLost(f, fmt.Sprintf("has only %d bytes", info.Size()))
	}
	if err := o.openFile(f, 0); err != nil {
		return err
	}
	tail, err := f.tailAt(f.Length)
	if err != nil {
		return err
	}
	if f.Tail != 0 && tail != f.Tail {
		o.files = o.files[:len(o.files)-1]
		return errors.Join(f.close(), o.forgetLost(f, "has other content than the crawl wrote"))
	}
	f.Tail = tail
	if err := errors.Join(f.handle.Truncate(f.Length), o.disk.Sync(f.handle)); err != nil {
		return err
	}
	return o.db.each(f.indexPrefix(), func(_, lines []byte) error {
		for line := range bytes.Lines(lines) {
			if err := f.index.Add(line); err != nil {
				return err
			}
		}
		return nil
	})
}

// forgetLost removes a file that lacks committed records from the catalog, if the
// user has agreed by creating a .lost file. Otherwise it returns an error that says how.
func (o *output) forgetLost(f *file, fault string) error {
	consent := o.path(f) + ".lost"
	if _, err := os.Stat(consent); err != nil {
		return storage.Fatal(fmt.Errorf("%s %s, but it was not sealed and the crawl had written %d bytes to it; put it back and run again, "+
			"or, to go on without the pages that it held, create an empty file named %s", o.path(f), fault, f.Length, consent))
	}
	// The index lines are deleted first, since the file's number may be used again.
	if err := o.db.deletePrefix(context.Background(), f.indexPrefix()); err != nil {
		return err
	}
	var b batch
	b.add(nil, storage.Op{Key: f.key()})
	for op := range o.lost.add(f.catalogEntry).All() {
		b.add(o.lost.localPrefix, op)
	}
	return o.db.apply(b.ops)
}
