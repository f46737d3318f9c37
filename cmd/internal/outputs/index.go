package outputs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/internal/bucket"
	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// SortMemory is what each sort of an offline tool keeps in memory.
const SortMemory = 16 << 20

// Crawl is an index of the visits in some output folders. It is not safe for
// concurrent use.
type Crawl struct {
	// Has says what at least one JSONL line has.
	Has struct{ Text, Markdown, Links, Checks bool }

	listing   *Listing
	files     []*File // the JSONL and WARC files
	found     found
	warcs     map[string]*File // by name
	index     *disksort.Sorter
	openFiles openFiles
	warc      warcReader
	scratch   []byte
}

// entry is where one visit is. Encoded behind its URL and task, it sorts by time.
type entry struct {
	Time           uint64 // Unix nanoseconds
	File           uint32
	Offset, Length int64
	Finding        finding
	Digest         uint64 // a hash of the payload's digest; 0 if the visit has none
	HasDOM         bool   // of a visit without a line: a DOM follows its records
}

const entrySize = 8 + 4 + 8 + 8 + 1 + 8 + 1

func hashOf(digest string) uint64 {
	if digest == "" {
		return 0
	}
	return xxhash.Sum64String(digest)
}

// NoOutputIn returns [ErrNoOutput] with the remedy.
func NoOutputIn(dirs []string) error {
	remedy := "name the folder of a crawl that has fetched something"
	if slices.ContainsFunc(dirs, bucket.IsAddress) {
		remedy = "check the prefix, or wait: a running crawl uploads its first files after output.rotate_after"
	}
	return fmt.Errorf("%w in %s; %s", ErrNoOutput, strings.Join(dirs, " or "), remedy)
}

// Open indexes dirs, each a crawl's folder or its output folder. The visits are
// the JSONL lines, and the responses in WARC files to which no line refers.
func Open(ctx context.Context, dirs []string) (*Crawl, error) {
	listing, err := List(dirs)
	if err != nil {
		return nil, err
	}
	c := &Crawl{listing: listing, warcs: map[string]*File{}, found: found{map[string]int64{}, map[*File]int64{}, map[*File]bool{}}, openFiles: openFiles{}}
	c.files = slices.DeleteFunc(slices.Clone(listing.Files), func(f *File) bool { return !f.IsJSONL() && !f.IsWARC() })
	// A node that stands by writes nothing, so only all of them together must have output.
	if len(c.files) == 0 {
		if address := listing.UploadedTo(); address != "" {
			return nil, fmt.Errorf("%w in %s, because they were uploaded; name %s", ErrNoOutput, strings.Join(dirs, " or "), Line(address))
		}
		return nil, NoOutputIn(dirs)
	}
	c.index = disksort.New("", SortMemory)
	if err := c.build(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// ErrNoOutput means that the folders have no file with visits.
var ErrNoOutput = errors.New("there is no *.jsonl or *.warc.gz file")

// Listing returns the files that the crawl is read from.
func (c *Crawl) Listing() *Listing { return c.listing }

func (c *Crawl) build(ctx context.Context) error {
	for _, f := range c.files {
		if err := c.checkLength(f); err != nil {
			return err
		}
	}
	referred := map[string]bool{}
	for number, f := range c.files {
		if f.IsWARC() {
			c.warcs[f.Name] = f
		} else if err := c.indexLines(ctx, number, referred); err != nil {
			return err
		}
	}
	for number, f := range c.files {
		if f.IsWARC() && !referred[f.Name] {
			if err := c.indexRecords(ctx, number); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Crawl) indexLines(ctx context.Context, file int, referred map[string]bool) error {
	f, err := c.openFiles.open(c.files[file])
	if err != nil {
		return err
	}
	sum := sha256.New()
	err = eachLine(io.TeeReader(f.Reader(), sum), func(l line) error {
		var o model.Outcome
		err := json.Unmarshal(l.text, &o)
		switch {
		case err != nil && !l.ended && f.File.Sealed == nil:
			return nil
		case err == nil && (o.URL == "" || strings.ContainsRune(o.URL, 0)):
			err = errors.New("it has no url")
			fallthrough
		case err != nil:
			return damaged(f.File, fmt.Sprint("line ", l.number), err)
		}
		referred[o.WARCFile] = true
		c.found.lines[o.Node]++
		c.found.linesIn[f.File]++
		c.Has.Text = c.Has.Text || o.Text != ""
		c.Has.Checks = c.Has.Checks || o.Kind == model.KindCheck.String()
		c.Has.Markdown = c.Has.Markdown || o.Markdown != ""
		c.Has.Links = c.Has.Links || len(o.Links) > 0
		found := findingOf(o.Status, o.Change == model.Unchanged)
		if model.Retryable(o.ErrorKind) { // the body broke off
			found = foundNothing
		}
		return c.add(ctx, o.URL, o.Task, entry{unixNanos(o.FetchedAt), uint32(file), l.offset, int64(len(l.text)), found, hashOf(o.Digest), false})
	})
	return cmp.Or(err, f.File.CheckSHA256(sum))
}

// indexRecords indexes a response once its request record follows, which shows that both are whole.
func (c *Crawl) indexRecords(ctx context.Context, file int) error {
	f, err := c.openFiles.open(c.files[file])
	if err != nil {
		return err
	}
	// A visit is added when the next record is seen, since a DOM gives the page's URL with its #/route.
	var answer scanned
	var visit *recordedVisit
	addVisit := func(next string) error {
		v := visit
		visit = nil
		if v == nil {
			return nil
		}
		if url, isDOM := strings.CutPrefix(next, rendering.DOMPrefix); isDOM {
			v.url, v.entry.HasDOM = url, true
		}
		return c.add(ctx, v.url, v.task, v.entry)
	}
	err = c.warc.scan(f, func(r scanned) error {
		if err := addVisit(r.url()); err != nil {
			return err
		}
		last := answer
		answer = r
		if r.kind() != "request" || last.kind() != "response" && last.kind() != "revisit" ||
			!strings.Contains(last.url(), "://") || urls.Split(last.url()).Target == "/robots.txt" {
			return nil
		}
		c.found.withoutLines[c.files[file]] = true
		var task string // a WARC file has no task ids, but different requests are different tasks
		if !strings.HasPrefix(r.prefix, http.MethodGet+" ") {
			task = r.header.Get("WARC-Block-Digest")
		}
		found := findingOf(statusOf(last.prefix), last.saysUnchanged())
		visit = &recordedVisit{last.url(), task, entry{unixNanos(last.date()), uint32(file), last.offset, last.length, found, 0, false}}
		return nil
	})
	if err != nil {
		return err
	}
	return addVisit("")
}

// recordedVisit is a visit that only WARC records tell of.
type recordedVisit struct {
	url, task string
	entry     entry
}

func (r warcRecord) date() time.Time {
	t, _ := time.Parse(time.RFC3339, r.header.Get("WARC-Date"))
	return t
}

// statusOf reads the status from the first bytes of a response.
func statusOf(prefix string) int {
	_, rest, _ := strings.Cut(prefix, " ")
	status, _ := strconv.Atoi(rest[:min(3, len(rest))])
	return status
}

func unixNanos(t time.Time) uint64 {
	if t.Unix() <= 0 {
		return 0
	}
	return uint64(t.UnixNano())
}

func (c *Crawl) add(ctx context.Context, url, task string, e entry) error {
	b := append(append(c.scratch[:0], url...), 0)
	b = append(append(binary.AppendUvarint(b, uint64(len(task))), task...), 0)
	b, err := binary.Append(b, binary.BigEndian, e)
	if err != nil {
		return err
	}
	c.scratch = b
	return errors.Join(ctx.Err(), c.index.Add(c.scratch))
}

// HasWARC reports whether the folders hold any WARC file.
func (c *Crawl) HasWARC() bool { return len(c.warcs) > 0 }

// Close closes the files and deletes the index.
func (c *Crawl) Close() {
	c.openFiles.close()
	c.index.Close()
}
