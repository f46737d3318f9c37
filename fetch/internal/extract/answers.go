package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// ReadsJSON reports whether a table reads the JSON answers of a URL. A nil Extractor reads none.
func (e *Extractor) ReadsJSON(url string) bool { return e != nil && len(e.tablesFor(url, true)) > 0 }

// ExtractJSON is Extract for a JSON answer, which page.HTML holds. It also fails if that is not valid JSON.
func (e *Extractor) ExtractJSON(ctx context.Context, page Page) (Result, error) {
	const expectedCopies = 8
	meter, err := e.budget.Begin(ctx, expectedCopies*len(page.HTML))
	if err != nil {
		return Result{}, err
	}
	defer meter.End()
	if err := meter.Use(len(page.HTML)); err != nil {
		return Result{}, err
	}
	d := e.newDocument(page, nil, meter)
	answer, err := d.jsonParser().Parse(string(page.HTML))
	if err != nil {
		return Result{}, cmp.Or(meter.Err(), fmt.Errorf("%w: %w", ErrNotJSON, err))
	}
	result := Result{Content: new(model.Content)}
	d.readTables(e.tablesFor(page.URL, true), match{kind: jsonMatch, json: answer}, &result)
	if err := meter.Err(); err != nil {
		return Result{}, err
	}
	result.Selectors = d.counts
	return result, nil
}

// ErrNotJSON is wrapped by the error of an answer that cannot be parsed.
var ErrNotJSON = errors.New("the answer is not valid JSON")

// CountNotJSON returns the counts for an answer that is something else, such as a login page in the middle
// of the paging. It counts only for the tables that expected JSON there: by their match, or by their cursor.
func (e *Extractor) CountNotJSON(address string) (counts []status.SelectorCounts) {
	for _, t := range e.tablesFor(address, true) {
		if t.expects(address) {
			counts = append(counts, status.SelectorCounts{Part: status.PartRows, Table: t.name, Unreadable: 1, UnreadableExample: address})
		}
	}
	return counts
}

// expects reports whether a URL that the table reads is meant for it: by its match, or by its cursor.
func (t *table) expects(address string) bool {
	return t.match != nil || t.param != "" && queryOf(address).Has(t.param)
}

func queryOf(address string) url.Values {
	query, _ := url.ParseQuery(urls.Split(address).Query) // it keeps the parameters that it can read
	return query
}

// lacksList reports whether a JSON answer has not even an empty list of rows: no $.items, if the rows are $.items[*].
// Many APIs send their errors so, with the status 200.
func (t *table) lacksList(answer match) bool {
	return t.readsJSON && t.rows != nil && len(answer.json.Select(jsonpath.New(spec.Query(true, t.pathToList()...)))) == 0
}

// readsObjectAsList reports whether the rows are the members of the answer itself, as with $[*], and the answer is an object.
// An API whose answers are arrays sends its errors so.
func (t *table) readsObjectAsList(answer match) bool {
	return t.readsJSON && t.rows != nil && !t.rows.namesOneValue() && len(t.pathToList()) == 0 && answer.json.IsObject()
}

// pathToList is the start of the rows' path that names one value.
func (t *table) pathToList() []*spec.Segment {
	segments := t.rows.path.Query().Segments()
	if i := slices.IndexFunc(segments, func(s *spec.Segment) bool { return spec.Query(true, s).Singular() == nil }); i >= 0 {
		return segments[:i]
	}
	return segments
}
