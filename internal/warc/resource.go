package warc

import (
	"bytes"
	"crypto/sha1"
	"net/http"
	"time"
)

// Resource makes the record of something that no server sent, such as a screenshot, and the start of its index line.
func (w *Writer) Resource(uri string, date time.Time, mediaType string, body []byte) (member, index []byte, err error) {
	sum := sha1.Sum(body)
	c := &Capture{URL: uri, Date: date, MediaType: mediaType, Status: http.StatusOK, Digest: Digest(sum[:])}
	e := w.encoder()
	defer w.encoders.Put(e)
	var out bytes.Buffer
	e.out = counter{Writer: &out}
	own, _ := newIDs()
	e.describe(c)
	e.begin("resource", own, id{})
	e.field("Content-Type", mediaType)
	e.field("WARC-Payload-Digest", c.Digest)
	err = e.finishBlock(body)
	return out.Bytes(), Index(c), err
}
