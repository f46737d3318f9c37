package verify

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// digester computes the kind of digest that a WARC field has, and counts the bytes.
type digester struct {
	hash.Hash
	size int64
}

// newDigester takes SHA-1, which Troupe writes, unless the field names SHA-256.
func newDigester(field string) *digester {
	if strings.HasPrefix(strings.ToLower(field), "sha256:") {
		return &digester{Hash: sha256.New()}
	}
	return &digester{Hash: sha1.New()}
}

func (d *digester) Write(b []byte) (int, error) {
	d.size += int64(len(b))
	return d.Hash.Write(b)
}

// valueOf returns a digest without its algorithm and padding, in upper case.
func valueOf(field string) string {
	return strings.ToUpper(strings.TrimRight(field[strings.IndexByte(field, ':')+1:], "="))
}

func (d *digester) value() string { return valueOf(base32.StdEncoding.EncodeToString(d.Sum(nil))) }

func (d *digester) matches(field string) bool {
	return valueOf(field) == d.value() || strings.EqualFold(valueOf(field), hex.EncodeToString(d.Sum(nil)))
}

// bodyDigests are those of a body with and without its chunk framing. Tools differ on which is the payload's.
type bodyDigests struct{ stored, unframed *digester }

func (d bodyDigests) has(field string) bool {
	return d.stored.matches(field) || d.unframed.matches(field)
}

// digestBody reads the rest of a message. A read that fails leaves digests that do not match.
func digestBody(m *captures.Message, field string) bodyDigests {
	stored := newDigester(field)
	d := bodyDigests{stored, stored}
	if m.Head.Chunked {
		d.unframed = newDigester(field)
		_, _ = io.Copy(d.unframed, m.Unframed(io.TeeReader(m.Stored(), stored)))
	}
	_, _ = io.Copy(stored, m.Stored())
	return d
}

// recordChecker checks the digests of one WARC file's records, and keeps what their index lines must say.
type recordChecker struct {
	verifier *verifier
	file     *outputs.File
	records  []indexable // in order of offset

	// Of the record that is being read:
	current outputs.Record
	block   *digester
	body    bodyDigests
}

// indexable is what an index line says of its record.
type indexable struct {
	offset, length, second int64
	url                    uint64    // a hash
	digests                [2]uint64 // hashes of the values that the line may have
}

func (r *recordChecker) Begin(record outputs.Record) io.Reader {
	r.current, r.block = record, newDigester(record.Header.Get("WARC-Block-Digest"))
	return io.TeeReader(record.Block, r.block)
}

func (r *recordChecker) Rest(m *captures.Message) {
	r.body = digestBody(m, r.current.Header.Get("WARC-Payload-Digest"))
}

func (r *recordChecker) End(c *captures.Capture) {
	r.verifier.summary.Records++
	hasPayload := c.Type == captures.Response || c.Type == captures.Resource
	var problem string
	switch blockDigest := r.current.Header.Get("WARC-Block-Digest"); {
	case r.current.Header.Get("Content-Length") != strconv.FormatInt(r.block.size, 10):
		problem = "is shorter than its Content-Length"
	case blockDigest != "" && !r.block.matches(blockDigest):
		problem = "does not match its WARC-Block-Digest"
	case hasPayload && c.Digest != "" && !r.body.has(c.Digest):
		problem = "does not match its WARC-Payload-Digest"
	}
	if problem != "" {
		r.verifier.fault(r.file.Path, fmt.Sprintf("%s, byte %d: the %s record %s (%s)",
			r.file.Path, c.Place.Offset, outputs.Line(string(c.Type)), problem, outputs.Line(c.URL)))
	}
	if hasPayload || c.Type == captures.Revisit {
		digests := [2]uint64{xxhash.Sum64String(valueOf(cmp.Or(c.Digest, "-"))), xxhash.Sum64String(r.body.unframed.value())}
		r.records = append(r.records, indexable{c.Place.Offset, c.Place.Length, c.Date.Unix(), xxhash.Sum64String(c.URL), digests})
	}
}

// checkIndex compares each line of an index with the records of its WARC file, which are whole up to end.
func (v *verifier) checkIndex(index *outputs.File, warc *recordChecker, end int64, isWhole bool) error {
	var lastKey string
	var beyond int // lines of records from the damage on
	err := index.EachIndexLine(func(line outputs.IndexLine, err error) error {
		v.summary.IndexLines++
		var problem string
		switch {
		case err != nil:
			problem = err.Error()
		case line.Key < lastKey:
			problem = "it is out of order"
		case line.Offset >= end && (!isWhole || v.named[warc.file.Path] > 0):
			beyond++
		default:
			problem = warc.problemOf(line)
		}
		if problem != "" {
			v.fault(index.Path, fmt.Sprintf("%s, line %d: %s", index.Path, line.Number, problem))
		}
		lastKey = line.Key
		return v.ctx.Err()
	})
	if beyond > 0 {
		v.Note(fmt.Sprintf("%d of the indexed records of %s are at or after the damage, and are not checked", beyond, warc.file.Path))
	}
	return err
}

// problemOf says what is wrong with an index line, or "".
func (r *recordChecker) problemOf(line outputs.IndexLine) string {
	i, found := slices.BinarySearchFunc(r.records, line.Offset, func(record indexable, offset int64) int { return cmp.Compare(record.offset, offset) })
	if !found || line.Filename != r.file.Name {
		return fmt.Sprintf("%s has no record of %s at byte %d", outputs.Line(line.Filename), outputs.Line(line.URL), line.Offset)
	}
	var field string
	switch record := r.records[i]; {
	case record.url != xxhash.Sum64String(line.URL):
		field = "URL"
	case record.length != line.Length:
		field = "length"
	case record.second != line.Time.Unix():
		field = "time"
	case !slices.Contains(record.digests[:], xxhash.Sum64String(valueOf(line.Digest))):
		field = "digest"
	default:
		return ""
	}
	return fmt.Sprintf("the record at byte %d has another %s (%s)", line.Offset, field, outputs.Line(line.URL))
}
