package urls

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
)

// suffixProbes yields names on, under and above every rule of the list.
func suffixProbes(yield func(string) bool) {
	for _, name := range slices.Sorted(maps.Keys(suffixRules())) {
		for _, prefix := range []string{"", "a.", "b.a.", "c.b.a.", "x", "a..", "www."} {
			if !yield(prefix + name) {
				return
			}
		}
	}
}

// The digest was taken with golang.org/x/net v0.64.0, which the first release used.
// If this fails, stored crawls lose sight of some of their domains.
func TestEveryRuleGivesTheDomainsOfTheFirstRelease(t *testing.T) {
	digest := xxhash.New()
	for name := range suffixProbes {
		_, _ = fmt.Fprintln(digest, name, Domain(name)) // a hash takes every write
	}
	if got, want := digest.Sum64(), uint64(0x52d1f1f94339a7aa); got != want {
		t.Errorf("the digest of all domains is %#x, want %#x", got, want)
	}
}
