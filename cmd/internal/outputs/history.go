package outputs

import (
	"bytes"
	"encoding/binary"
	"net/http"

	"github.com/troupe-crawler/troupe/internal/model"
)

// Selection says which visits to each URL and task are wanted.
type Selection uint8

// The selections.
const (
	Latest Selection = iota
	All
	// LatestKnown is the latest visit that learnt whether the page exists, so that a
	// timeout does not hide the visit before it. Without such a visit, it is Latest.
	LatestKnown
)

// finding is what a visit learnt of its page.
type finding uint8

const (
	foundNothing   finding = iota // the visit failed
	foundContent                  // the page is new or changed
	foundUnchanged                // the page is as the last foundContent left it
	foundMissing
	foundRedirect
)

func findingOf(status int, unchanged bool) finding {
	switch {
	case status == http.StatusNotModified, status/100 == 2 && unchanged:
		return foundUnchanged
	case status/100 == 2:
		return foundContent
	case status/100 == 3:
		return foundRedirect
	case status == http.StatusNotFound, status == http.StatusGone:
		return foundMissing
	}
	return foundNothing
}

func (f finding) pageExists() bool { return f == foundContent || f == foundUnchanged }

// history is the visits to one URL and task up to some visit, reduced to those that still
// matter. An entry that does not exist is the zero entry.
type history struct {
	visit   entry // the last
	known   entry // the last that did not fail
	content entry // the last that found the page new or changed
	// payload is the last whose response was archived whole. It is later than content if
	// the page's bytes have changed, but not what is extracted from them.
	payload entry

	change    model.Change // the last that happened to the page; "" if it never existed
	changedAt uint64
}

func (h *history) add(e entry) {
	h.visit = e
	existed := h.known.Finding.pageExists()
	switch e.Finding {
	case foundNothing:
		return
	case foundContent:
		h.content, h.payload = e, e
		h.change, h.changedAt = model.New, e.Time
		if existed {
			h.change = model.Changed
		}
	case foundUnchanged:
		if h.payload.Digest != 0 && e.Digest != 0 && e.Digest != h.payload.Digest {
			h.payload = e
		}
	case foundMissing:
		if h.change != "" && h.change != model.Gone {
			h.change, h.changedAt = model.Gone, e.Time
		}
	case foundRedirect:
		if existed {
			h.change, h.changedAt = model.Changed, e.Time
		}
	}
	h.known = e
}

// eachHistory gives the history of each selected visit, in order of URL and time.
func (c *Crawl) eachHistory(selection Selection, visit func(url string, h *history) error) error {
	var key []byte
	var h history
	flush := func() error {
		if selection == LatestKnown && h.known.Finding != foundNothing {
			h.visit = h.known
		}
		url, _, _ := bytes.Cut(key, []byte{0})
		return visit(string(url), &h)
	}
	err := c.index.Each(func(record []byte) error {
		split := len(record) - entrySize
		same := bytes.Equal(record[:split], key)
		if key != nil && (selection == All || !same) {
			if err := flush(); err != nil {
				return err
			}
		}
		if !same {
			key, h = append(key[:0], record[:split]...), history{}
		}
		var e entry
		_, err := binary.Decode(record[split:], binary.BigEndian, &e)
		h.add(e)
		return err
	})
	if err != nil || key == nil {
		return err
	}
	return flush()
}
