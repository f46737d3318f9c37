package wacz

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/version"
	"github.com/troupe-crawler/troupe/internal/warc"
)

// copies is one more WARC file in the WACZ. For each capture that replay tools cannot show as it is
// stored, it has a response with the capture's URL and date, and with the decoded body of its original.
type copies struct {
	packer  *packer
	catalog *captures.Catalog
	name    string
	entry   *entry // nil until the first copy
	member  *gzip.Writer
}

// newCopies chooses a name that no WARC file has: the folders may hold the files of an earlier WACZ.
func newCopies(p *packer, catalog *captures.Catalog, warcs map[string]int64) *copies {
	name := "replay-copies.warc.gz"
	for n := 2; warcs[name] > 0; n++ {
		name = fmt.Sprintf("replay-copies-%d.warc.gz", n)
	}
	return &copies{packer: p, catalog: catalog, name: name}
}

// add writes the copy of c, and returns it as a capture.
func (w *copies) add(c *captures.Capture, served captures.Served) (*captures.Capture, error) {
	if w.entry == nil {
		if err := w.begin(); err != nil {
			return nil, err
		}
	}
	// A record's header has its length and digest, so the body is decoded twice. A body that cannot
	// be decoded is copied as far as it can, which is what a browser would have shown.
	body := &entry{out: io.Discard, sum: sha1.New()}
	if _, err := w.catalog.CopyBody(body, served.Body.Place, served.Head.Codings); err != nil {
		return nil, err
	}
	head, err := w.headOf(served.Head, body.size)
	if err != nil {
		return nil, err
	}
	copied := *served.Head
	copied.Type = captures.Response
	copied.ID, copied.Request, copied.Digest = c.ID, c.Request, warc.Digest(body.sum.Sum(nil))
	fields := fmt.Sprintf("WARC-Target-URI: %s\r\nWARC-Payload-Digest: %s\r\nContent-Type: application/http;msgtype=response\r\n", c.URL, copied.Digest)
	if served.Body.Cut != "" {
		fields += "WARC-Truncated: " + served.Body.Cut + "\r\n"
	}
	copied.Place, err = w.write(captures.Response, c.Date, fields, int64(len(head))+body.size, func(out io.Writer) error {
		_, headErr := out.Write(head)
		_, err := w.catalog.CopyBody(out, served.Body.Place, served.Head.Codings)
		return cmp.Or(headErr, err)
	})
	return &copied, err
}

func (w *copies) begin() error {
	w.entry, w.member = w.packer.begin("archive/"+w.name), gzip.NewWriter(nil)
	info := "software: troupe/" + version.Number + "\r\nformat: WARC File Format 1.1\r\n" +
		"description: Decoded copies of captures in the other WARC files of this WACZ, made for replay. No server sent them in this form.\r\n"
	fields := "WARC-Filename: " + w.name + "\r\nContent-Type: application/warc-fields\r\n"
	_, err := w.write("warcinfo", w.packer.created, fields, int64(len(info)), func(out io.Writer) error {
		_, err := io.WriteString(out, info)
		return err
	})
	return err
}

// headOf returns a capture's head, for a body of that size without framing or coding.
func (w *copies) headOf(c *captures.Capture, size int64) ([]byte, error) {
	var head bytes.Buffer
	fmt.Fprintf(&head, "HTTP/1.1 %d %s\r\n", c.Status, http.StatusText(c.Status))
	err := w.catalog.Read(c.Place, func(_ *captures.Capture, m *captures.Message) error {
		for name, value := range m.Head.Fields() {
			if !slices.Contains([]string{"content-length", "content-encoding", "transfer-encoding"}, strings.ToLower(string(name))) {
				fmt.Fprintf(&head, "%s: %s\r\n", name, value)
			}
		}
		return nil
	})
	return fmt.Appendf(head.Bytes(), "Content-Length: %d\r\n\r\n", size), err
}

// write writes one record, whose block has length bytes.
func (w *copies) write(kind captures.Type, date time.Time, fields string, length int64, block func(io.Writer) error) (outputs.Place, error) {
	start := w.entry.size
	w.member.Reset(w.entry)
	// The compressor keeps its first error, and Close returns it.
	_, _ = fmt.Fprintf(w.member, "WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: <%s>\r\nWARC-Date: %s\r\n%sContent-Length: %d\r\n\r\n",
		kind, uuid.New().URN(), date.UTC().Format(time.RFC3339Nano), fields, length)
	err := block(w.member)
	_, _ = io.WriteString(w.member, "\r\n\r\n")
	err = cmp.Or(err, w.member.Close())
	return outputs.Place{File: w.name, Offset: start, Length: w.entry.size - start}, err
}
