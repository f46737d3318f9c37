package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

type jsonHeading struct {
	Site         string      `json:"site"`
	CrawledAt    time.Time   `json:"crawled_at"`
	CrawledUntil time.Time   `json:"crawled_until"`
	Unfinished   *int64      `json:"unfinished"` // null if it is not known
	URLs         int         `json:"urls"`
	PagesRead    int         `json:"pages_read"`
	Faults       int         `json:"faults"`
	KnownFaults  int         `json:"known_faults"`
	Notes        []string    `json:"notes"`
	Mended       []findingID `json:"mended"`
	Hosts        []*totals   `json:"hosts"`
}

type jsonFinding struct {
	findingID
	Fault     bool   `json:"fault"`
	Known     bool   `json:"known,omitempty"`
	Status    int    `json:"status,omitempty"`
	Detail    string `json:"detail,omitempty"`
	Bytes     int64  `json:"bytes,omitempty"`
	ElapsedMS int64  `json:"elapsed_ms,omitempty"`
}

type jsonPage struct {
	URL  string `json:"url"`
	Text string `json:"text,omitempty"`
	Via  string `json:"via,omitempty"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// writeJSON streams the findings, since one of them may have a place on every page. Each finding and
// each place has a line, so that a baseline under version control has small differences.
func writeJSON(w io.Writer, a *audit) error {
	o := &a.overview
	heading := jsonHeading{
		Site: a.site(), CrawledAt: o.began.UTC().Truncate(time.Second), CrawledUntil: o.ended.UTC().Truncate(time.Second),
		URLs: o.urls, PagesRead: o.pagesRead, Faults: a.faults, KnownFaults: a.knownFaults,
		Notes: append([]string{}, a.notes()...), Mended: append([]findingID{}, a.mended()...), Hosts: append([]*totals{}, o.busiestHosts()...),
	}
	if a.Queue.Exact || a.Queue.URLs > 0 {
		heading.Unfinished = &a.Queue.URLs
	}
	fmt.Fprintf(w, "%s,\n  \"findings\": [", openObject(heading, "  "))
	var beforeFinding, beforePage string
	for k := range kinds {
		for r := range a.in(k) {
			if r.First() {
				finding := jsonFinding{findingID{k.String(), r.URL}, r.Fault, r.Known, r.Status, r.Detail, r.Bytes, r.ElapsedMS}
				fmt.Fprintf(w, "%s\n    %s,\"pages\":[", beforeFinding, openObject(finding, ""))
				beforeFinding, beforePage = ",", ""
			}
			if r.From != "" || r.File != "" || k == duplicateTitle || k == missingTitle {
				fmt.Fprintf(w, "%s\n      %s}", beforePage, openObject(jsonPage{cmp.Or(r.From, r.URL), r.Text, r.Via, r.File, r.Line}, ""))
				beforePage = ","
			}
			if r.Last() {
				fmt.Fprint(w, "]}")
			}
		}
	}
	fmt.Fprint(w, "\n  ]\n}\n")
	return a.err
}

// openObject encodes an object without its closing brace.
func openObject[T jsonHeading | jsonFinding | jsonPage](object T, indent string) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(object) // numbers, strings and times of this era cannot fail
	return bytes.TrimSpace(bytes.TrimSuffix(text.Bytes(), []byte("}\n")))
}
