package admission

import (
	"errors"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const countedDestinations = 12

// destinations finds the folders that most of a partition's turned-away links lead to, by
// the Space-Saving algorithm: a new folder replaces the one with the least weight and
// inherits that weight, so a folder that turns up late can still climb.
type destinations struct {
	all []destination
	// They are stored again once they have grown by a sixteenth, since a commit that
	// stored them for every link would cost more than the links do.
	counted, storeAt int64
	changed          bool
}

type destination struct {
	hash   uint64 // of prefix, which is quicker to compare
	weight int64
	links  int64 // since it was last taken in, so never too many
	prefix string
}

// prefixOf cuts a link after the first folder in which it differs from its seed.
func prefixOf(e *queue.Entry) string {
	const longest = 200
	url, end := e.URL[:min(len(e.URL), longest)], len(e.URL)
	for i, slashes := 0, 0; i < len(url) && url[i] != '?'; i++ {
		if url[i] != '/' {
			continue
		}
		slashes++
		if slashes >= 3 { // the third ends the origin
			end = i + 1
		}
		if slashes > 3 && !strings.HasPrefix(e.Seed, url[:end]) {
			break
		}
	}
	return url[:min(end, len(url))]
}

func (ds *destinations) reset() { *ds = destinations{changed: true} }

func (ds *destinations) count(e *queue.Entry) {
	ds.counted++
	ds.changed = ds.changed || ds.counted >= ds.storeAt
	prefix, least := prefixOf(e), 0
	hash := urls.FingerprintString(prefix)
	for i := range ds.all {
		d := &ds.all[i]
		if d.hash == hash && d.prefix == prefix {
			d.weight, d.links = d.weight+1, d.links+1
			return
		}
		if d.weight < ds.all[least].weight {
			least = i
		}
	}
	if len(ds.all) < countedDestinations {
		least, ds.all = len(ds.all), append(ds.all, destination{})
	}
	ds.all[least] = destination{hash: hash, weight: ds.all[least].weight + 1, links: 1, prefix: prefix}
}

func (ds *destinations) flush(ops storage.Ops) storage.Ops {
	if !ds.changed {
		return ops
	}
	ds.changed, ds.storeAt = false, ds.counted+ds.counted/16
	var b []byte
	for _, d := range ds.all {
		b = pack.Int(pack.Int(pack.Text(b, d.prefix), d.weight), d.links)
	}
	return ops.Put([]byte{partition.KeyDestinations}, b)
}

func (ds *destinations) load(store storage.Reader, p model.Partition) error {
	value, err := store.Get(p, []byte{partition.KeyDestinations})
	r := pack.Reader{Rest: value}
	for len(r.Rest) > 0 {
		d := destination{prefix: r.Text(), weight: r.Int(), links: r.Int()}
		d.hash = urls.FingerprintString(d.prefix)
		ds.all = append(ds.all, d)
	}
	return errors.Join(err, r.Err)
}

// Destinations returns the hosts and folders that most turned-away links lead to.
func (a *Admission) Destinations() []status.Destination {
	var all []status.Destination
	for s := range a.table.All {
		for _, d := range a.Of(s).turnedAway.destinations.all {
			all = append(all, status.Destination{Prefix: d.prefix, Links: d.links})
		}
	}
	return status.MostLinked(all)
}
