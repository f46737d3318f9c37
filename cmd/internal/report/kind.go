package report

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a kind of finding. Reports have them in this order.
type Kind uint8

const (
	broken Kind = iota
	redirectLoop
	missingFragment
	invalidLink
	mixedContent
	redirect
	slow
	large
	duplicateTitle
	missingTitle
	orphan
	notChecked
	incomplete
	kinds // their number
)

type kindNames struct {
	id     string // in CSV, JSON and flags
	title  string
	single string // for counting
}

func (k Kind) names() kindNames {
	return [kinds]kindNames{
		broken:          {"broken", "Broken links", "broken link"},
		redirectLoop:    {"redirect_loop", "Redirect loops", "redirect loop"},
		missingFragment: {"missing_fragment", "Missing fragments", "missing fragment"},
		invalidLink:     {"invalid_link", "Invalid links", "invalid link"},
		mixedContent:    {"mixed_content", "Mixed content", "mixed-content URL"},
		redirect:        {"redirect", "Redirects", "redirect"},
		slow:            {"slow", "Slow pages", "slow page"},
		large:           {"large", "Large pages", "large page"},
		duplicateTitle:  {"duplicate_title", "Duplicate titles", "duplicate title"},
		missingTitle:    {"missing_title", "Missing titles", "missing title"},
		orphan:          {"orphan", "Orphan pages", "orphan page"},
		notChecked:      {"not_checked", "Not checked", "unchecked URL"},
		incomplete:      {"incomplete", "Incomplete pages", "incomplete page"},
	}[k]
}

func (k Kind) String() string { return k.names().id }

// KindNames lists the names that [ParseKind] takes.
func KindNames() (names []string) {
	for k := range kinds {
		names = append(names, k.String())
	}
	return names
}

// ParseKind returns the kind with this name.
func ParseKind(name string) (Kind, error) {
	i := slices.Index(KindNames(), strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_"))
	if i < 0 {
		return 0, fmt.Errorf("%q is no kind of finding; use any of %s", name, strings.Join(KindNames(), ", "))
	}
	return Kind(i), nil
}

// AuditFaults returns the kinds that are faults for `troupe audit`, unless the user chooses others.
func AuditFaults() []Kind {
	return []Kind{broken, redirectLoop, missingFragment, invalidLink, mixedContent}
}
