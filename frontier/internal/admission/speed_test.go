package admission

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// BenchmarkKnownLinks is a page's 55 look-ups in a seen set that is far larger than the processor's caches.
func BenchmarkKnownLinks(b *testing.B) {
	const members = 8 << 20
	url := func(b []byte, n uint64) []byte {
		return strconv.AppendUint(append(b[:0], "https://www.example.org/section/some-article-"...), n%members, 10)
	}
	s := partition.New(0)
	p, a := &Partition{state: s, seen: seenSet{key: key{1, 2}}}, &Admission{table: &partition.Table{s}}
	a.partitions[0] = p
	var text []byte
	for n := range uint64(members) {
		text = url(text, n)
		p.seen.keyed.Add(p.seen.key.hash(text))
	}
	result, random := new(wire.Result), rand.NewPCG(1, 2)
	for b.Loop() {
		result.Links = result.Links[:0]
		for range 55 {
			text = url(text, random.Uint64())
			result.Links = model.Links(result.Links).Append(model.Link{URL: text})
		}
		a.Follow(s, new(queue.Entry), result)
	}
}
