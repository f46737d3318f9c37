package outputs

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"

	"github.com/troupe-crawler/troupe/internal/warc"
)

// restOfFile is the Length of a Place whose end is not known.
const restOfFile = 1 << 60

// original returns the place of the payload, if the record is a revisit that output.deduplicate wrote
// in place of a response. Any other revisit says that its page is unchanged.
func (r warcRecord) original() (at Place, ok bool) {
	offset, err := strconv.ParseInt(r.header.Get(warc.RefersToOffset), 10, 64)
	return Place{r.header.Get(warc.RefersToFile), offset, restOfFile}, err == nil && r.kind() == "revisit"
}

// saysUnchanged reports whether the record is a revisit that found its page as it was at the last visit.
func (r warcRecord) saysUnchanged() bool {
	_, isDuplicate := r.original()
	return r.kind() == "revisit" && !isDuplicate
}

// readResponse is read, but for a deduplicated response it gives the whole response: the revisit's
// head and then the original's body. Without the original's file, it gives the head alone.
func (c *Crawl) readResponse(file *File, url string, at Place, use func(warcRecord) error) error {
	var revisit warcRecord
	var head []byte
	err := c.read(file, url, at, func(r warcRecord) (err error) {
		if original, ok := r.original(); !ok || c.warcs[original.File] == nil {
			return use(r)
		}
		revisit = r
		head, err = io.ReadAll(r.block)
		return err
	})
	original, ok := revisit.original()
	if err != nil || !ok {
		return err
	}
	return c.read(c.warcs[original.File], url, original, func(r warcRecord) error {
		if want := revisit.header.Get("WARC-Refers-To-Target-URI"); r.kind() != "response" || r.url() != want {
			return fmt.Errorf("the response for %s is not there", Line(want))
		}
		body := bufio.NewReader(r.block)
		if err := skipHead(body); err != nil {
			return err
		}
		revisit.block = io.MultiReader(bytes.NewReader(head), body)
		return use(revisit)
	})
}

func skipHead(response *bufio.Reader) error {
	for {
		line, err := response.ReadString('\n')
		if err != nil || line == "\n" || line == "\r\n" {
			return err
		}
	}
}

// hasOriginal reports whether the folders hold the payload of a deduplicated response. If its
// revisit cannot be read, it reports true, so that the reading of the response reports the damage.
func (c *Crawl) hasOriginal(v *Visit) bool {
	found := true
	_ = c.read(c.warcs[v.Response.File], v.URL, v.Response, func(r warcRecord) error {
		original, ok := r.original()
		found = !ok || c.warcs[original.File] != nil
		return nil
	})
	return found
}
