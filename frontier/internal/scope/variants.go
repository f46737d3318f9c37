package scope

import (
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

// TooManyVariants reports whether u, found on the page parent, is one variant too many.
func (r *Rules) TooManyVariants(facts Set, t Variants, u urls.Parts, parent string) bool {
	path := urls.FingerprintString(u.Path)
	for _, c := range t {
		if c.path == path {
			return c.queries >= int64(r.limits.QueryVariants) ||
				c.filters >= int64(r.limits.FilterVariants) && combines(u, parent) && !bringsValue(u, facts.Has)
		}
	}
	return false
}

// combines reports whether u has several values and was found on its own path, as a shop's filters are.
func combines(u urls.Parts, parent string) bool {
	_, rest := cutValue(u.Query)
	return rest != "" && parent != "" && urls.Split(parent).Path == u.Path
}

// bringsValue tells a catalogue from filters: each item has a value of its own,
// where filters only put known values together anew.
func bringsValue(u urls.Parts, known func(fact uint64) bool) (brings bool) {
	var facts [catalogueValues]uint64
	n, salt := 0, mix(value.Of(u.Origin), u.Path)
	for rest := u.Query; rest != ""; n++ {
		if n == len(facts) {
			return false
		}
		var text string
		text, rest = cutValue(rest)
		facts[n] = mix(salt, text)
	}
	for _, fact := range facts[:n] {
		brings = !known(fact) || brings
	}
	return brings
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
func (t *Variants) Count(facts Set, u urls.Parts, parent string) {
	c := t.entry(urls.FingerprintString(u.Path))
	c.queries++
	if combines(u, parent) && !bringsValue(u, func(fact uint64) bool { return !facts.Add(fact) }) {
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
