package frontier

import (
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// pagePath returns one page's way through the frontier: Next, then Finish with 55
// links of which one is new, and a flush every 500 pages.
func pagePath(tb testing.TB) func() {
	r := newRig(tb, nil, func(c *settings.Config) { c.Politeness.Delay, c.Crawl.MaxDepth = 0, 1<<30 }, "a/")
	r.step(1)
	known := packLinks(slices.Repeat([]string{"a/"}, 54))
	links, url := slices.Grow(known, 100), make([]byte, 0, 100)
	result, partition, n := &wire.Result{Status: 200}, urls.PartitionOf("a.test"), 0
	return func() {
		result.Lease = r.Next(r.now).Id
		url = strconv.AppendInt(append(url[:0], "http://a.test/page/"...), int64(n), 10)
		result.Links = links.Append(model.Link{URL: url, Fingerprint: urls.Fingerprint(url), Partition: partition})
		r.Finish(r.now, result)
		if n++; n%500 == 0 {
			r.Flush()
		}
	}
}

func BenchmarkPage(b *testing.B) {
	page := pagePath(b)
	b.ReportAllocs()
	for b.Loop() {
		page()
	}
}

func TestPageAllocations(t *testing.T) {
	if build, _ := debug.ReadBuildInfo(); build != nil && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector allocates too")
	}
	const most = 8
	if got := testing.AllocsPerRun(2000, pagePath(t)); got > most {
		t.Errorf("a page takes %v allocations, want at most %d", got, most)
	}
}
