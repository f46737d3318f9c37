package captures

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/coding"
	"github.com/troupe-crawler/troupe/internal/disksort"
)

// Catalog holds the captures of some WARC files. It is not safe for concurrent use.
type Catalog struct {
	byURL   *disksort.Sorter
	places  placeTable
	records *outputs.RecordReader
	message Message
}

// NewCatalog returns an empty catalog for the files of a listing.
func NewCatalog(listing *outputs.Listing) *Catalog {
	return &Catalog{
		byURL: disksort.New("", outputs.SortMemory), places: placeTable{sorter: disksort.New("", outputs.SortMemory)},
		records: listing.Records(),
	}
}

// ErrNoWARC means that a tool that needs WARC files has none.
var ErrNoWARC = errors.New(`there is no WARC file in the folders; crawl with "warc" in output.formats`)

// Load catalogs all WARC files of a listing. It also returns how many bytes of each, by name, are whole records.
func Load(ctx context.Context, listing *outputs.Listing) (_ *Catalog, lengths map[string]int64, err error) {
	c, lengths := NewCatalog(listing), map[string]int64{}
	for _, f := range listing.Files {
		if err == nil && f.IsWARC() && listing.Named(f.Name) == f { // a copy in a second folder is left out
			var index Observer
			if index, err = readIndex(listing, f); err == nil {
				lengths[f.Name], err = c.AddFile(ctx, f, index)
			}
		}
	}
	if err == nil && len(lengths) == 0 {
		err = ErrNoWARC
	}
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	return c, lengths, nil
}

// Observer sees each record as [Catalog.AddFile] reads it, so that a file is read once.
type Observer interface {
	// Begin returns the block that the catalog is to read, such as r.Block with a tap on it.
	Begin(r outputs.Record) io.Reader
	// Rest may read what the catalog has left of the block.
	Rest(m *Message)
	// End is called if the record is whole.
	End(c *Capture)
}

// AddFile adds the captures of a WARC file, and returns where its last whole record ends. If it fails,
// the captures before that place are added. The observer may be nil. AddFile must not follow Original.
func (c *Catalog) AddFile(ctx context.Context, f *outputs.File, observer Observer) (end int64, _ error) {
	content, err := f.Open()
	if err != nil {
		return 0, err
	}
	defer content.Close()
	var record Capture
	var answer *Capture // waits for its request record, which follows it
	end, err = content.EachRecord(func(r outputs.Record) {
		if observer != nil {
			r.Block = observer.Begin(r)
		}
		record = Describe(r, &c.message)
		if record.Type == request {
			record.Request = c.message.readRequest()
		}
		if observer != nil {
			observer.Rest(&c.message)
		}
	}, func(at outputs.Place) error {
		record.Place = at
		if observer != nil {
			observer.End(&record)
		}
		if answer != nil && record.Type == request && record.URL == answer.URL {
			answer.Request = record.Request
		}
		err := errors.Join(ctx.Err(), c.add(answer))
		answer = nil
		if record.Type == Response || record.Type == Revisit || record.Type == Resource {
			answer = new(record)
		}
		return err
	})
	if f.Sealed == nil && answer != nil && answer.Type != Resource {
		return answer.Place.Offset, err // no commit covers an answer without its request
	}
	return end, errors.Join(err, c.add(answer))
}

// add files a capture behind a key of its URL, its request and its date. It does nothing with nil.
func (c *Catalog) add(capture *Capture) error {
	if capture == nil {
		return nil
	}
	entry := append([]byte(capture.URL), 0)
	entry = binary.BigEndian.AppendUint64(entry, xxhash.Sum64(append([]byte(capture.Request.Method), capture.Request.Body...)))
	entry = binary.BigEndian.AppendUint64(entry, uint64(capture.Date.UnixMicro()))
	text, err := json.Marshal(capture)
	return errors.Join(err, c.byURL.Add(append(entry, text...)), c.places.add(capture.ID, capture.Place))
}

// Each visits the captures of each URL and request, oldest first, in order of URL.
func (c *Catalog) Each(ctx context.Context, visit func(history []Capture) error) error {
	var key []byte
	var history []Capture
	err := c.byURL.Each(func(entry []byte) error {
		split := bytes.IndexByte(entry, 0) + 1 + 8
		if key != nil && !bytes.Equal(key, entry[:split]) {
			if err := errors.Join(ctx.Err(), visit(history)); err != nil {
				return err
			}
			history = history[:0]
		}
		key, history = append(key[:0], entry[:split]...), append(history, Capture{})
		return json.Unmarshal(entry[split+8:], &history[len(history)-1])
	})
	if err != nil || key == nil {
		return err
	}
	return visit(history)
}

// maxSteps bounds a chain of revisits. A 304 may refer to the revisit of a duplicate, which makes two.
const maxSteps = 4

// Original returns the capture that has a capture's body: itself, unless it is a revisit. It returns nil if
// the catalog does not have the original. The Request of a revisit's original is not filled in.
func (c *Catalog) Original(capture *Capture) (*Capture, error) {
	for step := 0; capture.Type == Revisit; step++ {
		at, found, err := c.places.find(capture.RefersTo)
		if !found || step == maxSteps {
			return nil, err
		}
		err = c.Read(at, func(referred *Capture, _ *Message) error {
			capture = referred
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return capture, nil
}

// Served is an answer as a browser had it. The head and the body of a revisit are in different records, and
// a duplicate's head may give the same bytes another type or content coding than its original's head does.
type Served struct {
	Head *Capture // never a 304
	Body *Capture // never a revisit
}

// Served returns the answer of the last capture in history, which is a start of what [Catalog.Each] gave.
// It reports false if the catalog does not have the original.
func (c *Catalog) Served(history []Capture) (_ Served, found bool, _ error) {
	last := &history[len(history)-1]
	original, err := c.Original(last)
	if original == nil {
		return Served{}, false, err
	}
	// A 304 confirms the URL's last answer with that payload. Only that answer's head is sure to be of this URL.
	for i := range slices.Backward(history) {
		head := &history[i]
		if head.Status != http.StatusNotModified && (head == last || head.Place == original.Place || head.RefersTo == original.ID) {
			return Served{head, original}, true, nil
		}
	}
	return Served{original, original}, true, nil
}

// Read calls use with the capture at a place, and with its message, of which the head has been read.
func (c *Catalog) Read(at outputs.Place, use func(*Capture, *Message) error) error {
	return c.records.Read(at, func(r outputs.Record) error {
		capture := Describe(r, &c.message)
		capture.Place = at
		return use(&capture, &c.message)
	})
}

// CopyBody writes the body of the capture at a place to w, with codings undone. bodyErr says that the server sent
// a body that cannot be decoded, of which w has the start. err is any other fault.
func (c *Catalog) CopyBody(w io.Writer, at outputs.Place, codings []coding.Coding) (bodyErr, err error) {
	err = c.Read(at, func(_ *Capture, m *Message) error {
		var body io.Reader
		if body, bodyErr = m.Decoded(codings); bodyErr != nil {
			return nil
		}
		_, err := io.Copy(w, &untilError{body, &bodyErr})
		return err
	})
	return bodyErr, err
}

// untilError ends at an error, which it keeps, so that io.Copy returns only the writer's errors.
type untilError struct {
	io.Reader
	err *error
}

func (r *untilError) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		*r.err, err = err, io.EOF
	}
	return n, err
}

// Close closes the files and deletes the temporary ones.
func (c *Catalog) Close() {
	c.byURL.Close()
	c.places.close()
	c.records.Close()
}
