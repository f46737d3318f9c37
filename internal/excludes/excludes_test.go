package excludes

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
)

func TestCopiesAgreeWhateverTheOrderAndTheClocks(t *testing.T) {
	must := func(l List, err error) List {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	late, early := time.Unix(2000, 0), time.Unix(1000, 0)
	first := must(must(List(nil).Add(late, "a")).Add(late, "b"))
	undone := must(first.Remove(early, "a")) // on a node whose clock is behind
	other := must(first.Add(early, "c"))
	one, two := first.Merge(undone).Merge(other), other.Merge(undone).Merge(first)
	if got := must(Decode(one.Encode())).Patterns(); one.Encode() != two.Encode() || !slices.Equal(got, []string{"b", "c"}) {
		t.Errorf("got %s and %s", one.Encode(), two.Encode())
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{"", " ", "*.pdf", "(", "\xff", strings.Repeat("x", maxLength+1)} {
		if _, err := List(nil).Add(time.Time{}, pattern); !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%.10q: %v", pattern, err)
		}
	}
	if _, err := List(nil).Remove(time.Time{}, "a"); !errors.Is(err, api.ErrNotFound) {
		t.Error(err)
	}
}
