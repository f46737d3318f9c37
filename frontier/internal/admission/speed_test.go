package admission

import (
	"math/rand/v2"
	"testing"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// BenchmarkKnownLinks is a page's 55 look-ups in a seen set that is far larger than the processor's caches.
func BenchmarkKnownLinks(b *testing.B) {
	const members = 8 << 20
	fingerprint := func(n uint64) uint64 { return rand.NewPCG(n%members, 1).Uint64() }
	s := partition.New(0)
	p, a := &Partition{state: s}, &Admission{table: &partition.Table{s}}
	a.Adopt(p)
	for n := range uint64(members) {
		p.seen.Add(fingerprint(n))
	}
	result, random := new(wire.Result), rand.NewPCG(1, 2)
	for b.Loop() {
		result.Links = result.Links[:0]
		for range 55 {
			result.Links = model.Links(result.Links).Append(model.Link{Fingerprint: fingerprint(random.Uint64())})
		}
		a.Follow(s, new(queue.Entry), result)
	}
}
