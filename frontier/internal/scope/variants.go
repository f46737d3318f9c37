package scope

import (
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const tallied = 16

// Tally counts the queries of one host's paths. It holds only the paths with the
// most, so it may count too few but never too many; a trap soon has the most.
type Tally []pathCount

type pathCount struct {
	path             uint64
	queries, filters int64
}

// Spent reports whether u, found on the page parent, is one variant too many.
func (r *Rules) Spent(t Tally, u urls.Parts, parent string) bool {
	path := urls.FingerprintString(u.Path)
	for _, c := range t {
		if c.path == path {
			return c.queries >= int64(r.limits.QueryVariants) ||
				c.filters >= int64(r.limits.FilterVariants) && isFilter(u, parent)
		}
	}
	return false
}

// isFilter tells a shop's filters from its catalogue: they combine values, and
// each combination links to more of them on the same path.
func isFilter(u urls.Parts, parent string) bool {
	combines := strings.ContainsAny(u.Query, "&;,|+") || strings.Contains(u.Query, "%2C") || strings.Contains(u.Query, "%7C")
	return combines && parent != "" && urls.Split(parent).Path == u.Path
}

// Count adds u, found on the page parent.
func (t *Tally) Count(u urls.Parts, parent string) {
	c := t.entry(urls.FingerprintString(u.Path))
	c.queries++
	if isFilter(u, parent) {
		c.filters++
	}
}

func (t *Tally) entry(path uint64) *pathCount {
	least := 0
	for i, c := range *t {
		if c.path == path {
			return &(*t)[i]
		}
		if c.queries < (*t)[least].queries {
			least = i
		}
	}
	if len(*t) < tallied {
		least, *t = len(*t), append(*t, pathCount{})
	}
	(*t)[least] = pathCount{path: path}
	return &(*t)[least]
}

// Append adds the stored form of t.
func (t Tally) Append(b []byte) []byte {
	b = pack.Int(b, int64(len(t)))
	for _, c := range t {
		b = pack.Int(pack.Int(pack.Int(b, int64(c.path)), c.queries), c.filters)
	}
	return b
}

// ReadTally is the inverse of Append.
func ReadTally(r *pack.Reader) (t Tally) {
	for range r.Count() {
		t = append(t, pathCount{uint64(r.Int()), r.Int(), r.Int()})
	}
	return t
}
