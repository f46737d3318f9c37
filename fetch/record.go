package fetch

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/buffer"
	"github.com/troupe-crawler/troupe/internal/warc"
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
		visit.ContentDigest, visit.Framing = last.ContentDigest, last.Framing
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
	writer      warc.Writer
	budget      *buffer.Budget
	deduplicate bool // output.deduplicate
	// spooling bounds how many large bodies are compressed at once: each occupies a compressor for long.
	spooling chan struct{}
}

func newArchiver(budget *buffer.Budget, deduplicate bool) *archiver {
	return &archiver{budget: budget, deduplicate: deduplicate, spooling: make(chan struct{}, runtime.GOMAXPROCS(0)+1)}
}

// write puts the records and the index line into r, whose Visit is set. The request must be encoded without its secrets.
func (a *archiver) write(ctx context.Context, sent *request, trip *roundTrip, received *response, r *wire.Result) error {
	head := &received.head
	capture := warc.Capture{
		URL: sent.url, Date: trip.start, Addr: trip.addr, Request: sent.encoded, Status: head.Status,
		MediaType: mediaType(r.ContentType), Head: head.Raw, Body: &received.body, Chunked: head.Chunked,
		Cut: received.cut, Digest: r.Visit.Digest, PayloadSize: received.size, Method: sent.method,
	}
	capture.Compressed = len(received.codings) > 0 || isCompressed(capture.MediaType)
	if sent.body != "" {
		capture.Query = warc.RequestQuery(sent.method, sent.value("Content-Type"), sent.body)
	}
	err := a.relate(ctx, &capture, received, r)
	if err != nil {
		return err
	}
	if _, inMemory := received.body.Bytes(); inMemory || capture.Original != nil {
		r.Warc, r.ResponseLength, err = a.writer.Bytes(&capture)
	} else if err = a.spool(ctx, &capture, r); err != nil {
		err = buffer.FileError{Err: err}
	}
	if err == nil {
		r.Cdxj = warc.Index(&capture)
	}
	return err
}

// relate makes the capture a revisit if the URL's last visit stored its payload. Otherwise it notes
// in r what the next visit, and with output.deduplicate the store, must know of the capture.
func (a *archiver) relate(ctx context.Context, c *warc.Capture, received *response, r *wire.Result) error {
	visit, notModified := r.Visit, r.Unchanged && c.Status == http.StatusNotModified
	known := r.Unchanged && visit.Framing != wire.Framing_FRAMING_UNKNOWN
	if known || notModified {
		c.Original = &warc.Original{URL: c.URL, Date: time.Unix(0, visit.StoredAt), Chunked: visit.Framing == wire.Framing_FRAMING_CHUNKED}
	} else {
		visit.StoredAt = c.Date.UnixNano()
	}
	switch whole := c.Status == http.StatusOK && c.Cut == "" && c.PayloadSize > 0; {
	case known:
	case a.deduplicate && c.Method == http.MethodGet && (whole || notModified):
		// The framing stays unknown, since only the store learns whether this record becomes a revisit.
		r.Capture = &wire.Capture{
			Url: c.URL, Date: c.Date.UnixNano(), Addr: c.Addr.AsSlice(), Request: bytes.Clone(c.Request), Status: uint32(c.Status),
			Head: bytes.Clone(c.Head), Chunked: c.Chunked, PayloadSize: c.PayloadSize, Digest: c.Digest, Unchanged: r.Unchanged,
		}
		if whole {
			sum := sha256.New()
			if _, err := io.Copy(sum, contextReader{ctx, received.openPayload()}); err != nil {
				return err
			}
			r.Capture.Sha256 = sum.Sum(nil)
		}
	case notModified:
	case c.Chunked:
		visit.Framing = wire.Framing_FRAMING_CHUNKED
	default:
		visit.Framing = wire.Framing_FRAMING_PLAIN
	}
	return nil
}

// isCompressed reports whether files of a media type are compressed by their format.
func isCompressed(media string) bool {
	switch media {
	case "image/jpeg", "image/png", "image/gif", "image/webp", "image/avif", "font/woff", "font/woff2", "audio/mpeg", "audio/mp4", "audio/ogg",
		"video/mp4", "video/webm", "application/zip", "application/gzip", "application/x-gzip", "application/x-xz", "application/zstd":
		return true
	}
	return false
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
