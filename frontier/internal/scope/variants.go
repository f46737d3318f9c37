package scope

import (
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	countedPaths = 16
	// catalogueValues is the most values that name one item, as in ?route=product&path=20&id=7.
	catalogueValues = 4
)

// Variants counts the queries of one host's paths. It holds only the paths with the
// most, so it may count too few but never too many; a trap soon has the most.
type Variants []pathCount

type pathCount struct {
	path             uint64
	queries, filters int64
}

// JudgeVariant refuses u, found on the page parent, if it is one variant too many.
func (r *Rules) JudgeVariant(known Values, t Variants, u urls.Parts, parent string) Refusal {
	path := urls.FingerprintString(u.Path)
	for _, c := range t {
		switch {
		case c.path != path:
		case c.queries >= int64(r.limits.QueryVariants):
			return QueryVariants
		case c.filters >= int64(r.limits.FilterVariants) && Combines(u, parent) && !bringsValue(known, u):
			return FilterVariants
		default:
			return None
		}
	}
	return None
}

// Combines reports whether u has several values and was found on its own path, as a shop's filters are.
func Combines(u urls.Parts, parent string) bool {
	_, rest := cutValue(u.Query)
	return rest != "" && parent != "" && urls.Split(parent).Path == u.Path
}

// Values remembers the values that queries have had, by their fingerprints.
type Values interface {
	Hash(text string) uint64
	Has(value uint64) bool
	Add(value uint64) (isNew bool)
}

// Mix makes a fingerprint of a hash and a number that says what the hashed text is. It is part of the store's format.
func Mix(salt, hash uint64) uint64 { return hash ^ salt*0x9e3779b97f4a7c15 }

// QueryValues returns the fingerprints of the n values in u's query; none if they are too many to name one item.
func QueryValues(hash func(string) uint64, u urls.Parts) (values [catalogueValues]uint64, n int) {
	const valueMark = 11 // unlike the other marks of the seen set
	salt := Mix(Mix(valueMark, hash(u.Origin)), hash(u.Path))
	for rest := u.Query; rest != ""; n++ {
		if n == len(values) {
			return values, 0
		}
		var text string
		text, rest = cutValue(rest)
		values[n] = Mix(salt, hash(text))
	}
	return values, n
}

// bringsValue tells a catalogue from filters: each item has a value of its own,
// where filters only put known values together anew.
func bringsValue(known Values, u urls.Parts) bool {
	values, n := QueryValues(known.Hash, u)
	return slices.ContainsFunc(values[:n], func(value uint64) bool { return !known.Has(value) })
}

// addValues is bringsValue, and also remembers the values.
func addValues(known Values, u urls.Parts) (anyNew bool) {
	values, n := QueryValues(known.Hash, u)
	for _, value := range values[:n] {
		anyNew = known.Add(value) || anyNew
	}
	return anyNew
}

func cutValue(query string) (first, rest string) {
	for i := range len(query) {
		switch query[i] {
		case '&', ';', ',', '|', '+':
			return query[:i], query[i+1:]
		case '%':
			if code := query[i:min(i+3, len(query))]; strings.EqualFold(code, "%2C") || strings.EqualFold(code, "%7C") {
				return query[:i], query[i+3:]
			}
		}
	}
	return query, ""
}

// Count adds u, found on the page parent.
func (t *Variants) Count(known Values, u urls.Parts, parent string) {
	c := t.entry(urls.FingerprintString(u.Path))
	c.queries++
	if Combines(u, parent) && !addValues(known, u) {
		c.filters++
	}
}

func (t *Variants) entry(path uint64) *pathCount {
	least := 0
	for i, c := range *t {
		if c.path == path {
			return &(*t)[i]
		}
		if c.queries < (*t)[least].queries {
			least = i
		}
	}
	if len(*t) < countedPaths {
		least, *t = len(*t), append(*t, pathCount{})
	}
	(*t)[least] = pathCount{path: path}
	return &(*t)[least]
}

// Append adds the stored form of t.
func (t Variants) Append(b []byte) []byte {
	b = pack.Int(b, int64(len(t)))
	for _, c := range t {
		b = pack.Int(pack.Int(pack.Int(b, int64(c.path)), c.queries), c.filters)
	}
	return b
}

// ReadVariants is the inverse of Append.
func ReadVariants(r *pack.Reader) (t Variants) {
	for range r.Count() {
		t = append(t, pathCount{uint64(r.Int()), r.Int(), r.Int()})
	}
	return t
}
