package wire

import "github.com/troupe-crawler/troupe/internal/status"

// NewSelectors returns the counts as a message, or nil if there are none.
func NewSelectors(all []status.SelectorCounts) *Selectors {
	if len(all) == 0 {
		return nil
	}
	m := &Selectors{All: make([]*Selectors_Counts, len(all))}
	for i, s := range all {
		m.All[i] = &Selectors_Counts{
			Part: string(s.Part), Table: s.Table, Name: s.Name, Tried: s.Tried, Matched: s.Matched, Rows: s.Rows, Dropped: s.Dropped,
			Ambiguous: s.Ambiguous, Unreadable: s.Unreadable, AmbiguousExample: s.AmbiguousExample, UnreadableExample: s.UnreadableExample,
			EndedEarly: s.EndedEarly, EndedEarlyExample: s.EndedEarlyExample,
		}
	}
	return m
}

// Counts is the inverse of NewSelectors.
func (m *Selectors) Counts() (all []status.SelectorCounts) {
	for _, s := range m.GetAll() {
		all = append(all, status.SelectorCounts{
			Part: status.SelectorPart(s.Part), Table: s.Table, Name: s.Name, Tried: s.Tried, Matched: s.Matched, Rows: s.Rows, Dropped: s.Dropped,
			Ambiguous: s.Ambiguous, Unreadable: s.Unreadable, AmbiguousExample: s.AmbiguousExample, UnreadableExample: s.UnreadableExample,
			EndedEarly: s.EndedEarly, EndedEarlyExample: s.EndedEarlyExample,
		})
	}
	return all
}
