package admission

import (
	"errors"
	"slices"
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
	// Each link reads hashes, and only a new folder reads more than its own member of all.
	// So counting a link touches few lines of the processor's cache.
	hashes [countedDestinations]uint32 // of each prefix
	all    [countedDestinations]destination
	// They are stored again once they have grown by a sixteenth, since a commit that
	// stored them for every link would cost more than the links do.
	counted, storeAt int64
	changed          bool
}

type destination struct {
	weight int64
	links  int64 // since it was last taken in, so never too many
	prefix string
}

// prefixOf cuts a link after the first folder in which it differs from its seed.
func prefixOf(e *queue.Entry, u urls.Parts) string {
	const longest = 200
	url, end := e.URL[:min(len(u.Origin)+len(u.Path), longest)], len(u.Origin)+1
	for end < len(url) {
		folder := strings.IndexByte(url[end:], '/') + 1
		end += folder
		if folder == 0 || !strings.HasPrefix(e.Seed, url[:end]) {
			break
		}
	}
	return url[:min(end, len(url))]
}

func (ds *destinations) reset() { *ds = destinations{changed: true} }

func (ds *destinations) count(e *queue.Entry, u urls.Parts) {
	ds.counted++
	ds.changed = ds.changed || ds.counted >= ds.storeAt
	prefix := prefixOf(e, u)
	hash := hashPrefix(prefix)
	i := slices.Index(ds.hashes[:], hash)
	if i < 0 {
		i = ds.lightest()
		ds.hashes[i], ds.all[i].prefix, ds.all[i].links = hash, prefix, 0
	}
	ds.all[i].weight++
	ds.all[i].links++
}

// hashPrefix is never 0, which marks a free member. Two prefixes with one hash are counted as one.
func hashPrefix(prefix string) uint32 { return uint32(urls.FingerprintString(prefix)) | 1 }

func (ds *destinations) lightest() (least int) {
	for i := range ds.all {
		if ds.all[i].weight < ds.all[least].weight {
			least = i
		}
	}
	return least
}

// known returns the members that are not free, which come first.
func (ds *destinations) known() []destination {
	if free := slices.Index(ds.hashes[:], 0); free >= 0 {
		return ds.all[:free]
	}
	return ds.all[:]
}

func (ds *destinations) flush(ops storage.Ops) storage.Ops {
	if !ds.changed {
		return ops
	}
	ds.changed, ds.storeAt = false, ds.counted+ds.counted/16
	var b []byte
	for _, d := range ds.known() {
		b = pack.Int(pack.Int(pack.Text(b, d.prefix), d.weight), d.links)
	}
	return ops.Put([]byte{partition.KeyDestinations}, b)
}

func (ds *destinations) load(store storage.Reader, p model.Partition) error {
	value, err := store.Get(p, []byte{partition.KeyDestinations})
	r := pack.Reader{Rest: value}
	for i := 0; i < len(ds.all) && len(r.Rest) > 0; i++ {
		ds.all[i] = destination{prefix: r.Text(), weight: r.Int(), links: r.Int()}
		ds.hashes[i] = hashPrefix(ds.all[i].prefix)
	}
	return errors.Join(err, r.Err)
}

// Destinations returns the hosts and folders that most turned-away links lead to.
func (a *Admission) Destinations() []status.Destination {
	var all []status.Destination
	for s := range a.table.All {
		for _, d := range a.Of(s).turnedAway.destinations.known() {
			all = append(all, status.Destination{Prefix: d.prefix, Links: d.links})
		}
	}
	return status.MostLinked(all)
}
