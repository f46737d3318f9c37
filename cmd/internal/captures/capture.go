// Package captures reads the WARC files of a crawl record by record, for the tools that
// need every stored answer: also those that have no JSONL line, such as a rendered page's subrequests.
//
// Package outputs opens the files. This one pairs answers with their requests, finds the
// originals of revisits, and decodes bodies, all in bounded memory. Start with [Load].
package captures

import (
	"net/http"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/coding"
	"github.com/troupe-crawler/troupe/internal/contenttype"
)

// Type is a record's WARC-Type.
type Type string

// The types of record that are captures, and that of their requests.
const (
	Response Type = "response"
	Revisit  Type = "revisit"
	Resource Type = "resource"
	request  Type = "request"
)

// ID names a record as a revisit does.
type ID struct {
	URL  string
	Date time.Time
}

// Capture is what a response, revisit or resource record says of itself.
type Capture struct {
	ID
	Type     Type
	Place    outputs.Place
	Digest   string `json:",omitempty"` // WARC-Payload-Digest
	Cut      string `json:",omitempty"` // WARC-Truncated, of a response
	RefersTo ID     `json:",omitzero"`  // of a revisit
	// Unindexed says that the crawl gave the record no index line. Only [Load] sets it.
	Unindexed bool `json:",omitempty"`

	Status      int    // 200 for a resource; 0 if the record has no HTTP head
	ContentType string `json:",omitempty"`
	Location    []byte `json:",omitempty"`
	Refresh     []byte `json:",omitempty"`
	Chunked     bool   `json:",omitempty"`
	// Codings are those of Content-Encoding.
	Codings []coding.Coding `json:",omitempty"`
	// DefeatsReplay says that a replay tool would not undo the Codings.
	DefeatsReplay bool `json:",omitempty"`

	Request Request `json:",omitzero"`
}

// Request is the request that a capture answers. It is zero for a GET.
type Request struct {
	Method      string
	ContentType string
	Body        []byte
}

// IsGet reports whether the capture answers a GET.
func (c *Capture) IsGet() bool { return c.Request.Method == "" }

// MediaType is ContentType in lower case, without its parameters.
func (c *Capture) MediaType() string {
	essence, _, _ := strings.Cut(c.ContentType, ";")
	return strings.ToLower(strings.TrimSpace(essence))
}

// Failed reports whether the capture tells nothing of its URL: the server had a fault, or the body broke off.
func (c *Capture) Failed() bool {
	switch c.Status {
	case 0, http.StatusPartialContent, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotModified:
		return c.Type != Revisit
	}
	return c.Status >= http.StatusInternalServerError || c.Cut != "" && c.Cut != "length" && !c.IsRedirect()
}

// IsRedirect reports whether the capture sends a browser to another URL.
func (c *Capture) IsRedirect() bool {
	return c.Status/100 == 3 && c.Status != http.StatusNotModified && len(c.Location) > 0
}

// IsHTML reports whether a media type is that of a page.
func IsHTML(mediaType string) bool {
	return mediaType == "text/html" || mediaType == "application/xhtml+xml"
}

// Describe reads a record's header, and with m the head of the answer in it. It leaves Place and Request zero.
func Describe(r outputs.Record, m *Message) Capture {
	c := Capture{
		ID: idOf(r, "WARC-Target-URI", "WARC-Date"), Type: Type(r.Header.Get("WARC-Type")), Digest: r.Header.Get("WARC-Payload-Digest"),
	}
	m.reset(r.Block)
	switch c.Type {
	case Resource:
		c.Status, c.ContentType = http.StatusOK, r.Header.Get("Content-Type")
		return c
	case Response:
		c.Cut = r.Header.Get("WARC-Truncated")
	case Revisit:
		c.RefersTo = idOf(r, "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date")
	default:
		return c
	}
	if m.readHead() {
		c.Status, c.ContentType, c.Location = m.Head.Status, contenttype.Choose(string(m.Head.ContentType)), []byte(string(m.Head.Location))
		c.Refresh = []byte(string(m.Head.Refresh))
		c.Chunked, c.Codings = m.Head.Chunked, coding.Parse(nil, m.Head.Encodings)
		c.DefeatsReplay = coding.DefeatsReplay(m.Head.Encodings)
	}
	return c
}

func idOf(r outputs.Record, urlField, dateField string) ID {
	date, _ := time.Parse(time.RFC3339, r.Header.Get(dateField)) // without one, no revisit finds the record
	return ID{strings.Trim(r.Header.Get(urlField), "<>"), date}
}
