package admission

import (
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// countedDestinations bounds a partition's destinations, which every commit of it stores.
const countedDestinations = 12

// destinations finds the folders that most of a partition's turned-away links lead to, by
// the Space-Saving algorithm: a new folder replaces the one with the least weight and
// inherits that weight, so a folder that turns up late can still climb.
type destinations []destination

type destination struct {
	prefix string
	weight int64
	links  int64 // since it was last taken in, so never too many
}

// prefixOf cuts a link after the first folder in which it differs from its seed.
func prefixOf(e *queue.Entry) string {
	u := urls.Split(e.URL)
	url, end := e.URL[:len(u.Origin)+len(u.Path)], len(u.Origin)+1
	for end < len(url) {
		slash := strings.IndexByte(url[end:], '/')
		if slash < 0 {
			break
		}
		end += slash + 1
		if !strings.HasPrefix(e.Seed, url[:end]) {
			break
		}
	}
	const longest = 200
	return url[:min(end, len(url), longest)]
}

func (all *destinations) count(e *queue.Entry) {
	prefix, least := prefixOf(e), 0
	for i := range *all {
		d := &(*all)[i]
		if d.prefix == prefix {
			d.weight, d.links = d.weight+1, d.links+1
			return
		}
		if d.weight < (*all)[least].weight {
			least = i
		}
	}
	if len(*all) < countedDestinations {
		least, *all = len(*all), append(*all, destination{})
	}
	(*all)[least] = destination{prefix: prefix, weight: (*all)[least].weight + 1, links: 1}
}

func (all destinations) append(b []byte) []byte {
	b = pack.Int(b, int64(len(all)))
	for _, d := range all {
		b = pack.Int(pack.Int(pack.Text(b, d.prefix), d.weight), d.links)
	}
	return b
}

func readDestinations(r *pack.Reader) (all destinations) {
	for range r.Count() {
		all = append(all, destination{r.Text(), r.Int(), r.Int()})
	}
	return all
}

// Destinations returns the hosts and folders that most turned-away links lead to.
func (a *Admission) Destinations() []status.Destination {
	var all []status.Destination
	for s := range a.table.All {
		for _, d := range a.Of(s).turnedAway.destinations {
			all = append(all, status.Destination{Prefix: d.prefix, Links: d.links})
		}
	}
	return status.MostLinked(all)
}
