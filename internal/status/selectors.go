package status

import (
	"cmp"
	"slices"
)

// SelectorCounts says what one selector of the [extract] settings has found.
type SelectorCounts struct {
	Part SelectorPart `json:"part"`
	// Table is empty for a selector outside the tables.
	Table string `json:"table,omitempty"`
	// Name is a column's name, or the key of a selector outside the tables, such as "extract.follow".
	Name    string `json:"name,omitempty"`
	Tried   int64  `json:"tried"`   // the pages that it was applied to; for a column or an item's field, the rows or items
	Matched int64  `json:"matched"` // those of Tried in which it found something
	// Rows are those that a table has got from first visits.
	Rows int64 `json:"rows,omitempty"`
	// Dropped are the rows that lacked this required column.
	Dropped int64 `json:"dropped,omitempty"`
	// Ambiguous values can be read in two ways, and Unreadable ones are not of the column's type. Both became null.
	// For a table's rows, Unreadable counts the answers that should have been JSON.
	// For its next, Ambiguous counts the answers that name a next page but have no rows: the end, or only a gap.
	Ambiguous  int64 `json:"ambiguous,omitempty"`
	Unreadable int64 `json:"unreadable,omitempty"`
	// AmbiguousExample and UnreadableExample each quote one such value, with its URL.
	AmbiguousExample  string `json:"ambiguous_example,omitempty"`
	UnreadableExample string `json:"unreadable_example,omitempty"`
	// EndedEarly counts the answers at which paging may have ended before the last page. For a table's rows, they
	// lack the list of rows. For its next, they give back the cursor that they were asked with. For the paging,
	// they are next pages that failed or that no table read; a negative count takes back the page in its example.
	EndedEarly        int64  `json:"ended_early,omitempty"`
	EndedEarlyExample string `json:"ended_early_example,omitempty"`
}

// SelectorPart is the place of a selector in the settings.
type SelectorPart string

// The places of a selector.
const (
	PartRows   SelectorPart = "rows"
	PartColumn SelectorPart = "column"
	PartNext   SelectorPart = "next"
	PartKey    SelectorPart = "key"    // a field, items, follow, or a rule's match
	PartPaging SelectorPart = "paging" // the next pages of all the tables together
)

// AddSelectors adds more to sum, which keeps the order in which the selectors first came.
func AddSelectors(sum []SelectorCounts, more ...SelectorCounts) []SelectorCounts {
	for _, m := range more {
		i := slices.IndexFunc(sum, func(s SelectorCounts) bool { return s.Name == m.Name && s.Table == m.Table && s.Part == m.Part })
		if i < 0 {
			sum = append(sum, m)
			continue
		}
		s := &sum[i]
		s.Tried, s.Matched, s.Rows, s.Dropped = s.Tried+m.Tried, s.Matched+m.Matched, s.Rows+m.Rows, s.Dropped+m.Dropped
		s.Ambiguous, s.AmbiguousExample = s.Ambiguous+m.Ambiguous, cmp.Or(s.AmbiguousExample, m.AmbiguousExample)
		s.Unreadable, s.UnreadableExample = s.Unreadable+m.Unreadable, cmp.Or(s.UnreadableExample, m.UnreadableExample)
		s.EndedEarly, s.EndedEarlyExample = max(0, s.EndedEarly+m.EndedEarly), cmp.Or(s.EndedEarlyExample, m.EndedEarlyExample)
		if m.EndedEarly < 0 && s.EndedEarlyExample == m.EndedEarlyExample {
			s.EndedEarlyExample = ""
		}
	}
	return sum
}
