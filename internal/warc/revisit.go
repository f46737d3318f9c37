package warc

import (
	"bytes"
	"net/http"
	"strconv"
	"time"
)

const profiles = "http://netpreserve.org/warc/1.1/revisit/"

// The fields that place the original of a deduplicated response. Heritrix writes them too.
const (
	RefersToFile   = "WARC-Refers-To-Filename"
	RefersToOffset = "WARC-Refers-To-File-Offset"
)

// Original is the response record that holds the payload of a revisit.
type Original struct {
	URL     string
	Date    time.Time
	Chunked bool // its body is stored with chunk framing
	// File is empty if the revisit says that its URL's payload is unchanged.
	File   string
	Offset int64
}

func (e *encoder) revisit(c *Capture, own, other id) error {
	e.begin("revisit", own, other)
	e.field("Content-Type", "application/http;msgtype=response")
	head := c.Head
	if c.Status == http.StatusNotModified {
		e.field("WARC-Profile", profiles+"server-not-modified")
	} else {
		e.field("WARC-Profile", profiles+"identical-payload-digest")
		e.field("WARC-Truncated", string(CutLength)) // as the profile asks of a block with only the head
		if c.Chunked != c.Original.Chunked {
			head = reframe(head, c.Original.Chunked, c.PayloadSize)
		}
	}
	e.field("WARC-Refers-To-Target-URI", c.Original.URL)
	e.header = c.Original.Date.UTC().AppendFormat(e.name("WARC-Refers-To-Date"), dateLayout)
	if c.Original.File != "" {
		e.field(RefersToFile, c.Original.File)
		e.header = strconv.AppendInt(e.name(RefersToOffset), c.Original.Offset, 10)
	}
	if c.Digest != "" {
		e.field("WARC-Payload-Digest", c.Digest)
	}
	return e.finishBlock(head)
}

// reframe makes a head declare the framing of another record's body, because replay tools join
// a revisit's head to its original's stored bytes. The received fields stay, behind "X-Crawler-".
func reframe(head []byte, chunked bool, size int64) []byte {
	statusLine, fields, _ := bytes.Cut(head, []byte("\n"))
	out := append(bytes.Clone(statusLine), '\n')
	if chunked {
		out = bytes.Replace(out, []byte("HTTP/1.0"), []byte("HTTP/1.1"), 1) // HTTP/1.0 has no chunks
		out = append(out, "Transfer-Encoding: chunked\r\n"...)
	} else {
		out = append(strconv.AppendInt(append(out, "Content-Length: "...), size, 10), "\r\n"...)
	}
	for line := range bytes.Lines(fields) {
		name, _, _ := bytes.Cut(line, []byte(":"))
		if name = bytes.TrimRight(name, " \t"); bytes.EqualFold(name, []byte("Content-Length")) || bytes.EqualFold(name, []byte("Transfer-Encoding")) {
			out = append(out, "X-Crawler-"...)
		}
		out = append(out, line...)
	}
	return out
}
