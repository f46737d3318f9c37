package wacz

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/warc"
)

// index decides which captures a replay tool gets to see.
type index struct {
	catalog *captures.Catalog
	copies  *copies
	lines   *disksort.Sorter
	orphans Orphans
}

func newIndex(catalog *captures.Catalog, copies *copies) *index {
	return &index{catalog: catalog, copies: copies, lines: disksort.New("", outputs.SortMemory)}
}

// addHistory indexes the captures of one URL and request.
//
// ReplayWeb.page shows the first capture at or after the time asked for, or else the last one. So
// a capture that it cannot replay needs a copy only if it ends a run of captures with one body,
// and not even then if it is the last of all, and the line before it has that body.
func (x *index) addHistory(history []captures.Capture) error {
	history = worthReplaying(history)
	var shown outputs.Place // where the body of the last line is
	for i := range history {
		c, later := &history[i], history[i+1:]
		served, found, err := x.catalog.Served(history[:i+1])
		original := served.Body
		switch {
		case err != nil:
			return err
		case !found:
			x.orphans = Orphans{x.orphans.Count + 1, cmp.Or(x.orphans.FirstURL, c.URL)}
			continue
		case replaysAsStored(c, original):
			err = x.addLine(c, original.Digest)
		case c.Type == captures.Revisit && len(later) > 0 && later[0].RefersTo == c.RefersTo, len(later) == 0 && shown == original.Place:
			continue
		default:
			if c, err = x.copies.add(c, served); err == nil {
				err = x.addLine(c, c.Digest)
			}
		}
		if err != nil {
			return err
		}
		shown = original.Place
	}
	return nil
}

// worthReplaying leaves out the tries that failed. If all did, it keeps the server's last error page.
func worthReplaying(history []captures.Capture) []captures.Capture {
	if len(history) == 0 {
		return nil
	}
	last := history[len(history)-1]
	if last.Request.Method == http.MethodHead || last.Request.Method == http.MethodOptions {
		return nil
	}
	var kept []captures.Capture
	for i, c := range history {
		if !c.Failed() && !isDetour(&c, history[i+1:]) && !wasReplaced(&c, history[i+1:]) {
			kept = append(kept, c)
		}
	}
	if len(kept) == 0 && last.Status >= http.StatusBadRequest && last.Cut == "" {
		return append(kept, last)
	}
	return kept
}

// wasReplaced is true of an answer that the crawl threw away and fetched again, such as a page for a
// visitor who is logged out. Only the lack of an index line shows that.
func wasReplaced(c *captures.Capture, later []captures.Capture) bool {
	return c.Unindexed && c.Type == captures.Response && slices.ContainsFunc(later, func(next captures.Capture) bool { return !next.Failed() })
}

// maxDetour is the longest time between two requests that count as tries of one visit.
const maxDetour = 5 * time.Minute

// isDetour is true of a redirect that led back to its own URL, as when a site sets a cookie. Replay would go round in a circle.
func isDetour(c *captures.Capture, later []captures.Capture) bool {
	for i := 0; c.IsRedirect() && i < len(later) && later[i].Date.Sub(c.Date) < maxDetour; i++ {
		if !later[i].IsRedirect() && !later[i].Failed() {
			return true
		}
	}
	return false
}

// replaysAsStored reports whether replay tools show a capture rightly. They know few codings. They put a
// revisit's head, status included, before its original's stored bytes, and look that original up as a GET, in one step.
func replaysAsStored(c, original *captures.Capture) bool {
	if c.DefeatsReplay || original.DefeatsReplay {
		return false
	}
	return c.Type != captures.Revisit || c.Status != http.StatusNotModified && c.IsGet() && !original.Failed() &&
		c.Chunked == original.Chunked && slices.Equal(c.Codings, original.Codings) && c.RefersTo == original.ID
}

// addLine writes the digest of the stored bytes, chunk framing included, since ReplayWeb.page keeps bodies by their digest.
func (x *index) addLine(c *captures.Capture, digest string) error {
	fields := struct {
		URL         string `json:"url"`
		Method      string `json:"method,omitempty"`
		RequestBody string `json:"requestBody,omitempty"`
		MediaType   string `json:"mime"`
		Status      int    `json:"status,string"`
		Digest      string `json:"digest,omitempty"`
		Length      int64  `json:"length,string"`
		Offset      int64  `json:"offset,string"`
		Filename    string `json:"filename"`
	}{
		URL: c.URL, Method: c.Request.Method, MediaType: cmp.Or(c.MediaType(), "unk"), Status: c.Status, Digest: digest,
		Length: c.Place.Length, Offset: c.Place.Offset, Filename: c.Place.File,
	}
	if c.Type == captures.Revisit {
		fields.MediaType = "warc/revisit"
	}
	if !c.IsGet() {
		fields.RequestBody = warc.RequestQuery(c.Request.Method, c.Request.ContentType, string(c.Request.Body))
	}
	key := c.URL
	if _, err := urls.Parse(key); err == nil {
		key = warc.Key(key, c.Request.Method, fields.RequestBody)
	}
	line := bytes.NewBuffer(fmt.Appendf(nil, "%s %s ", key, timestamp(c.Date)))
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return err
	}
	return x.lines.Add(line.Bytes())
}

// timestamp has milliseconds. With seconds alone, ReplayWeb.page takes a later capture for a revisit's original.
func timestamp(t time.Time) string {
	return strings.Replace(t.UTC().Format("20060102150405.000"), ".", "", 1)
}

func (x *index) writeTo(w io.Writer) error {
	return x.lines.Each(func(line []byte) error {
		_, err := w.Write(line)
		return err
	})
}
