package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector sets the garbage collector's pace after each of its cycles, unless
// the user has set one. Go's default lets the heap double: too often for a small
// crawl, and too far for a large one, whose heap is mostly the seen set. That has no
// pointers, so collecting more often costs little.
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
