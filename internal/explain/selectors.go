package explain

import (
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// A SelectorNote is a warning about the [extract] settings.
type SelectorNote struct {
	Problem string
	Remedy  string // for a crawl that has met the problem; it may be empty
}

func (n SelectorNote) String() string {
	if n.Remedy == "" {
		return n.Problem
	}
	return n.Problem + "; " + n.Remedy
}

const tryRemedy = "`troupe try URL -c FILE` shows what one page gives"

// extractionNotes returns a crawl's warnings about its selectors.
func extractionNotes(s *status.Status, tables []settings.Table) (notes []string) {
	all := SelectorNotes(s.Selectors, tables)
	if s.Outcomes.Success > 0 && (s.State != status.Running || s.Queued == 0) { // a running crawl may not have reached the table's pages yet
		all = append(all, UnusedTableNotes(s.Selectors, tables)...)
	}
	for _, note := range all {
		notes = append(notes, note.String())
	}
	return notes
}

// SelectorNotes warns of the selectors that never matched, and of the values and rows that the tables lack.
func SelectorNotes(all []status.SelectorCounts, tables []settings.Table) (notes []SelectorNote) {
	for _, s := range all {
		column, isInUse := columnOf(s, tables)
		switch {
		case s.Part == status.PartPaging:
			notes = append(notes, pagingNotes(s)...)
		case s.Part == status.PartKey && s.Matched == 0:
			notes = append(notes, SelectorNote{s.Name + " never matched", tryRemedy})
		case s.Part == status.PartKey || !isInUse:
		case s.Part == status.PartRows:
			notes = append(notes, rowsNotes(s)...)
		case s.Part == status.PartNext:
			notes = append(notes, nextNotes(s)...)
		default:
			notes = append(notes, columnNotes(s, column.Type)...)
		}
	}
	return notes
}

// UnusedTableNotes warns of the tables that have read no page.
func UnusedTableNotes(all []status.SelectorCounts, tables []settings.Table) (notes []SelectorNote) {
	for _, t := range tables {
		if slices.ContainsFunc(all, func(s status.SelectorCounts) bool { return s.Table == t.Name }) {
			continue
		}
		kind := "HTML page"
		if settings.ReadsJSON(t) {
			kind = "JSON answer"
		}
		cause := "it has read no " + kind
		if t.Match != "" {
			cause = fmt.Sprintf("its match, '%s', never matched the URL of any %s", t.Match, kind)
		}
		notes = append(notes, SelectorNote{Problem: fmt.Sprintf("table %q has no rows, because %s", t.Name, cause)})
	}
	return notes
}

// columnOf returns a selector's column, if it is one. It reports false if the user has since removed the table or
// the column. Without any tables the settings are taken to be missing, as they are for `troupe status` without -c.
func columnOf(s status.SelectorCounts, tables []settings.Table) (_ settings.Column, isInUse bool) {
	for _, t := range tables {
		if t.Name != s.Table {
			continue
		}
		if i := slices.IndexFunc(t.Columns, func(c settings.Column) bool { return c.Name == s.Name }); i >= 0 {
			return t.Columns[i], true
		}
		return settings.Column{}, s.Part != status.PartColumn
	}
	return settings.Column{}, len(tables) == 0
}

func rowsNotes(s status.SelectorCounts) (notes []SelectorNote) {
	if s.Matched == 0 && s.Tried > 0 {
		notes = append(notes, SelectorNote{fmt.Sprintf("table %q: rows never matched, in %s", s.Table, count(s.Tried, "page")), tryRemedy})
	}
	if s.Unreadable > 0 {
		notes = append(notes, SelectorNote{Problem: fmt.Sprintf("table %q: no rows and no next page from %s without JSON, such as %s",
			s.Table, count(s.Unreadable, "answer"), s.UnreadableExample)})
	}
	if s.EndedEarly > 0 && s.Matched > 0 {
		notes = append(notes, SelectorNote{fmt.Sprintf("table %q: rows may be missing, because of %s without the list of rows, such as %s",
			s.Table, count(s.EndedEarly, "answer"), s.EndedEarlyExample), "if that is an error, run again with --fresh"})
	}
	return notes
}

func pagingNotes(s status.SelectorCounts) []SelectorNote {
	if s.EndedEarly <= 0 {
		return nil
	}
	problem := "the tables lack rows, because paging broke off at " + count(s.EndedEarly, "next page") + " that could not be read"
	if s.EndedEarlyExample != "" {
		problem += ", such as " + s.EndedEarlyExample
	}
	return []SelectorNote{{problem, "to go on from there, mend the cause, run `troupe retry` and run the crawl again"}}
}

func nextNotes(s status.SelectorCounts) (notes []SelectorNote) {
	if s.Ambiguous > 0 {
		notes = append(notes, SelectorNote{fmt.Sprintf("table %q: paging ended at %s without rows, although next had a value, such as %s",
			s.Table, count(s.Ambiguous, "answer"), s.AmbiguousExample), "if the API has empty pages before its end, add the next page to the seeds"})
	}
	if s.Matched == 0 {
		notes = append(notes, SelectorNote{fmt.Sprintf("table %q: next never matched", s.Table), "if there are more pages, correct it and run with --fresh"})
	}
	if s.Unreadable > 0 {
		notes = append(notes, SelectorNote{Problem: fmt.Sprintf("table %q: paging ended at a value of next that is no URL or cursor: %s", s.Table, s.UnreadableExample)})
	}
	if s.EndedEarly > 0 {
		notes = append(notes, SelectorNote{fmt.Sprintf("table %q: paging ended because %s gave back its own cursor", s.Table, s.EndedEarlyExample),
			"if its rows are those of the first page, correct next.param and run with --fresh"})
	}
	return notes
}

func columnNotes(s status.SelectorCounts, typ settings.ColumnType) (notes []SelectorNote) {
	note := func(remedy, format string, args ...any) {
		notes = append(notes, SelectorNote{fmt.Sprintf("table %q, column %q", s.Table, s.Name) + fmt.Sprintf(format, args...), remedy})
	}
	if s.Matched == 0 {
		note("once it is corrected, `troupe export --extract` reads the stored pages again", " never matched, in %s", count(s.Tried, "row"))
	}
	if s.Ambiguous > 0 {
		remedy := `set decimal = "," or decimal = "."`
		if typ == settings.TypeDate {
			remedy = `type = "text" keeps such dates as they are`
		}
		note("", ": null for %s, such as %s; %s", count(s.Ambiguous, "ambiguous value"), s.AmbiguousExample, remedy)
	}
	if s.Unreadable > 0 {
		remedy := `type = "text" keeps such values as they are`
		if typ == settings.TypeNumber || typ == settings.TypeDate {
			remedy = "regex can pick a part of the text"
		}
		note(remedy, ": null for %s not of its type, such as %s", count(s.Unreadable, "value"), s.UnreadableExample)
	}
	if s.Dropped > 0 {
		note("", " is required: %s dropped without it", count(s.Dropped, "row"))
	}
	return notes
}

// needsNoLinks reports whether a table has rows or has read a JSON answer, so that a lack of links is no fault.
func needsNoLinks(s *status.Status, tables []settings.Table) bool {
	return slices.ContainsFunc(s.Selectors, func(c status.SelectorCounts) bool {
		return c.Rows > 0 || c.Tried > 0 && slices.ContainsFunc(tables, func(t settings.Table) bool { return t.Name == c.Table && settings.ReadsJSON(t) })
	})
}
