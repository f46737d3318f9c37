package persistence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/warc"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// storedPayload is an entry of the index of digests, which output.deduplicate keeps.
//
// Invariant: an entry is committed with the record that it names. So a revisit's original is
// committed before the revisit, or with it.
type storedPayload struct {
	warc.Original
	// SHA256 tells apart two payloads with one SHA-1 digest, which are published and easily served.
	SHA256 []byte
}

// deduplicator replaces the records of a payload that this node has stored by a revisit of that.
// It lasts for one commit.
type deduplicator struct {
	db      *database
	writer  *warc.Writer
	hasFile func(name string) bool
	added   map[string]*storedPayload // by digest; not yet in db
}

func payloadKey(digest string) []byte { return []byte(payloadPrefix + digest) }

// take makes r a revisit if its payload is stored. Otherwise it adds to ops the entry that makes r,
// which will be written at the end of f, the original.
func (d *deduplicator) take(r *storage.Record, f *file, ops storage.Ops) (storage.Ops, error) {
	c := r.Capture
	stored, err := d.find(c.Digest)
	notModified := c.Status == http.StatusNotModified
	switch {
	case err != nil:
		return ops, err
	case stored == nil && !notModified:
		stored = &storedPayload{warc.Original{URL: c.Url, Date: time.Unix(0, c.Date).UTC(), Chunked: c.Chunked, File: f.Name, Offset: f.Length}, c.Sha256}
		if d.added == nil {
			d.added = map[string]*storedPayload{}
		}
		d.added[c.Digest] = stored
		value, err := json.Marshal(stored)
		return ops.Put(payloadKey(c.Digest), value), err
	case stored != nil && (notModified || bytes.Equal(stored.SHA256, c.Sha256)):
		return ops, d.replace(r, c, stored.Original)
	}
	return ops, nil
}

// find returns nil for a payload that was never stored, or whose file has gone or was cut: it may be lost.
func (d *deduplicator) find(digest string) (*storedPayload, error) {
	if stored := d.added[digest]; stored != nil {
		return stored, nil
	}
	value, err := d.db.get(payloadKey(digest))
	if err != nil || value == nil {
		return nil, err
	}
	stored := new(storedPayload)
	if err := json.Unmarshal(value, stored); err != nil {
		return nil, fmt.Errorf("%w (payload %s): %w", storage.ErrDamaged, digest, err)
	}
	if !d.hasFile(stored.File) {
		return nil, nil
	}
	return stored, nil
}

func (d *deduplicator) replace(r *storage.Record, c *wire.Capture, original warc.Original) (err error) {
	if c.Unchanged {
		original.File = ""
	} else {
		r.Outcome.DuplicateOf = original.URL
	}
	revisit := warc.Capture{
		URL: c.Url, Date: time.Unix(0, c.Date), Request: c.Request, Status: int(c.Status), Head: c.Head,
		Chunked: c.Chunked, PayloadSize: c.PayloadSize, Digest: c.Digest, Original: &original,
	}
	_ = revisit.Addr.UnmarshalBinary(c.Addr) // an address that stays invalid is left out
	removeSpools([]storage.Record{*r})
	r.Spool, r.CDXJ = "", warc.Index(&revisit)
	following := r.WARC[len(r.WARC)-int(c.Following):]
	r.WARC, r.ResponseLength, err = d.writer.Bytes(&revisit)
	r.WARC = append(r.WARC, following...)
	return err
}

// hasFile reports whether an output file is open, uploaded, or in the folder with the size that it was sealed with.
// A file that the user has declared lost may still be in the folder, but is not in the catalog.
func (o *output) hasFile(name string) bool {
	if slices.ContainsFunc(o.files, func(f *file) bool { return f.Name == name }) {
		return true
	}
	i := slices.IndexFunc(o.sealed, func(e catalogEntry) bool { return e.Name == name })
	if i < 0 {
		return false
	}
	if o.sealed[i].Uploaded != "" {
		return true
	}
	info, err := os.Stat(filepath.Join(o.dir, name))
	return err == nil && info.Size() == o.sealed[i].Length
}
