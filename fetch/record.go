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
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/hold"
	"github.com/troupe-crawler/troupe/fetch/internal/warc"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxValidator bounds what a server can make the store keep for each URL.
const maxValidator = 512

// record compares the answer with the last visit, and archives it.
func (x *exchange) record() error {
	if !x.visits {
		return nil
	}
	x.visit()
	if !x.archive {
		return nil
	}
	r := x.result
	x.render(redacted)
	capture := warc.Capture{
		URL: x.url, Date: x.start, Addr: x.addr, Request: x.request, Status: x.head.Status,
		MediaType: mediaType(r.ContentType), Head: x.head.Raw, Body: &x.body, Chunked: x.head.Chunked,
		Cut: x.cut, Digest: r.Visit.Digest,
	}
	if r.Unchanged {
		capture.Original = time.Unix(0, r.Visit.StoredAt)
	}
	var err error
	if _, inMemory := x.body.Bytes(); inMemory || r.Unchanged {
		r.Warc, r.ResponseLength, err = x.warc.Bytes(&capture)
	} else if err = x.spool(&capture); err != nil {
		err = hold.FileError{Err: err}
	}
	if err == nil {
		r.Cdxj = warc.Index(&capture)
	}
	return err
}

func (x *exchange) visit() {
	status, last := x.head.Status, x.lease.Last
	var sum [sha1.Size]byte
	visit := &wire.Visit{Digest: warc.Digest(x.digest.Sum(sum[:0])), StoredAt: x.start.UnixNano()}
	x.result.Visit = visit
	x.result.Unchanged = last != nil &&
		(status == http.StatusNotModified || status == http.StatusOK && x.cut == "" && visit.Digest == last.Digest)
	if x.result.Unchanged {
		visit.Digest, visit.StoredAt, visit.Etag, visit.LastModified = last.Digest, last.StoredAt, last.Etag, last.LastModified
	} else if status/100 != 2 || x.cut != "" && x.cut != warc.CutLength {
		return // its validators would let a 304 vouch for an error page, or for half a page
	}
	visit.Etag, visit.LastModified = validator(x.head.ETag, visit.Etag), validator(x.head.LastModified, visit.LastModified)
}

func validator(given, earlier []byte) []byte {
	if len(given) == 0 || len(given) > maxValidator {
		return earlier
	}
	return bytes.Clone(given)
}

// spool writes the records of a large body to a file.
func (x *exchange) spool(capture *warc.Capture) error {
	select {
	case x.spooling <- struct{}{}:
		defer func() { <-x.spooling }()
	case <-x.ctx.Done():
		return x.ctx.Err()
	}
	file, err := x.budget.CreateFile("records-*.warc.gz")
	if err != nil {
		return err
	}
	defer file.Close()
	r := x.result
	r.Spool, capture.Body = file.Name(), interruptible{capture.Body, x.ctx}
	out := bufio.NewWriterSize(file, 64<<10)
	r.ResponseLength, err = x.warc.Write(out, capture)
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
