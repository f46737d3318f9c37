package persistence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// lineEncoder turns records into JSONL lines. Its zero value is ready.
type lineEncoder struct {
	buf     bytes.Buffer
	json    *json.Encoder
	outcome model.Outcome // a field, so that encode need not allocate an Outcome for each line
}

// encode returns a line that is valid until the next call.
func (e *lineEncoder) encode(r *storage.Record) ([]byte, error) {
	if e.json == nil {
		e.json = json.NewEncoder(&e.buf)
		e.json.SetEscapeHTML(false)
	}
	if e.buf.Cap() > writeBuffer*4 {
		e.buf = bytes.Buffer{}
	}
	e.outcome = r.Outcome
	e.outcome.FetchedAt = e.outcome.FetchedAt.UTC()
	err := e.join(r.Extracted)
	if err != nil {
		// Failing the commit would stop the crawl at this page in every run.
		e.outcome.Content, e.outcome.Data = model.Content{}, nil
		e.outcome.ErrorKind, e.outcome.Error = model.ErrExtract, "the page's data is not JSON: "+err.Error()
		err = e.join(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding the outcome of %s: %w", r.Outcome.URL, err)
	}
	line := e.buf.Bytes()
	if !utf8.Valid(line) { // raw JSON passes through the encoder unchecked
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	return line, nil
}

// join writes the outcome, followed by the members of the JSON object in extracted.
func (e *lineEncoder) join(extracted []byte) error {
	e.buf.Reset()
	if err := e.json.Encode(&e.outcome); err != nil || len(extracted) == 0 {
		return err
	}
	end := e.buf.Len() - len("}\n")
	e.buf.Truncate(end)
	if err := json.Compact(&e.buf, extracted); err != nil {
		return err
	}
	switch added := e.buf.Bytes()[end:]; {
	case added[0] != '{':
		return fmt.Errorf("%.20s is not an object", added)
	case len(added) == len("{}"):
		e.buf.Truncate(end)
		e.buf.WriteByte('}')
	default:
		added[0] = ','
	}
	return e.buf.WriteByte('\n')
}
