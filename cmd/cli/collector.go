package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector sets the garbage collector's pace after each of its cycles, unless
// the user has set one. Go's default collects when the heap has doubled. That is too
// often for a small crawl, and wastes memory in a large one. A large heap is mostly the
// seen set, which has no pointers, so collecting it more often costs little.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		pace(struct{}{})
	}
}

func pace(struct{}) {
	const headroom, least, most = 48 << 20, 33, 400
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/max(live[0].Value.Uint64(), 1), least), most)))
	runtime.AddCleanup(new([64]byte), pace, struct{}{})
}
