package fetch

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"io"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/buffer"
	"github.com/troupe-crawler/troupe/fetch/internal/warc"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxValidator bounds what a server can make the store keep for each URL.
const maxValidator = 512

// compareVisit returns what the store keeps of this visit, and whether the page is the same as at the last, which may be nil.
func compareVisit(r *response, last *wire.Visit, at time.Time) (visit *wire.Visit, unchanged bool) {
	status := r.head.Status
	var sum [sha1.Size]byte
	visit = &wire.Visit{Digest: warc.Digest(r.digest.Sum(sum[:0])), StoredAt: at.UnixNano()}
	unchanged = last.GetDigest() != "" && !last.Rendered &&
		(status == http.StatusNotModified || status == http.StatusOK && r.cut == "" && visit.Digest == last.Digest)
	if unchanged {
		visit.Digest, visit.StoredAt, visit.Etag, visit.LastModified = last.Digest, last.StoredAt, last.Etag, last.LastModified
		visit.ContentDigest = last.ContentDigest
	} else if status/100 != 2 || r.cut != "" && r.cut != warc.CutLength {
		return visit, false // with its validators, a later 304 would confirm an error page, or half a page
	}
	visit.Etag, visit.LastModified = validator(r.head.ETag, visit.Etag), validator(r.head.LastModified, visit.LastModified)
	return visit, unchanged
}

func validator(given, earlier []byte) []byte {
	if len(given) == 0 || len(given) > maxValidator {
		return earlier
	}
	return bytes.Clone(given)
}

// archiver makes WARC records. It is safe for concurrent use.
type archiver struct {
	writer warc.Writer
	budget *buffer.Budget
	// spooling bounds how many large bodies are compressed at once: each occupies a compressor for long.
	spooling chan struct{}
}

func newArchiver(budget *buffer.Budget) *archiver {
	return &archiver{budget: budget, spooling: make(chan struct{}, runtime.GOMAXPROCS(0)+1)}
}

// write puts the records and the index line into r, whose Visit is set. The request must be encoded without its secrets.
func (a *archiver) write(ctx context.Context, sent *request, trip *roundTrip, received *response, r *wire.Result) error {
	head := &received.head
	capture := warc.Capture{
		URL: sent.url, Date: trip.start, Addr: trip.addr, Request: sent.encoded, Status: head.Status,
		MediaType: mediaType(r.ContentType), Head: head.Raw, Body: &received.body, Chunked: head.Chunked,
		Cut: received.cut, Digest: r.Visit.Digest,
	}
	if r.Unchanged {
		capture.Original = time.Unix(0, r.Visit.StoredAt)
	}
	var err error
	if _, inMemory := received.body.Bytes(); inMemory || r.Unchanged {
		r.Warc, r.ResponseLength, err = a.writer.Bytes(&capture)
	} else if err = a.spool(ctx, &capture, r); err != nil {
		err = buffer.FileError{Err: err}
	}
	if err == nil {
		r.Cdxj = warc.Index(&capture)
	}
	return err
}

// spool writes the records of a large body to a file.
func (a *archiver) spool(ctx context.Context, capture *warc.Capture, r *wire.Result) error {
	select {
	case a.spooling <- struct{}{}:
		defer func() { <-a.spooling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	file, err := a.budget.CreateFile("records-*.warc.gz")
	if err != nil {
		return err
	}
	defer file.Close()
	r.Spool, capture.Body = file.Name(), interruptible{capture.Body, ctx}
	out := bufio.NewWriterSize(file, 64<<10)
	r.ResponseLength, err = a.writer.Write(out, capture)
	if err = errors.Join(err, out.Flush(), file.Close()); err != nil {
		os.Remove(r.Spool)
		r.Spool, r.ResponseLength = "", 0
	}
	return err
}

// interruptible is a body whose readers stop when ctx ends: gigabytes take a while.
type interruptible struct {
	warc.Body
	ctx context.Context
}

func (b interruptible) Open() io.Reader { return contextReader{b.ctx, b.Body.Open()} }

type contextReader struct {
	ctx    context.Context
	reader io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}
