package heartbeat

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestWatchdog(t *testing.T) {
	at := func(sec int64) time.Time { return time.Unix(1e9+sec, 0) }
	h := New(at(0), Options{Config: settings.Default()})
	inFlight := []int64{0, 1}
	for _, s := range []struct {
		why    string
		sec    int64
		report *wire.Report
		want   string
	}{
		{"it is given time to start", 29, nil, ""},
		{"no work is due, so standing still is fine", 1000, &wire.Report{}, ""},
		{"work comes due", 1029, &wire.Report{Due: true}, ""},
		{"and does not move", 1031, &wire.Report{Due: true}, "nothing has been fetched"},
		{"progress mends it", 1032, &wire.Report{Due: true, Progress: 1}, ""},
		{"a request may take its whole timeout", 1350, &wire.Report{Due: true, Progress: 1, Counts: inFlight}, ""},
		{"but no longer", 1363, &wire.Report{Due: true, Progress: 1, Counts: inFlight}, "nothing has been fetched"},
		{"idle again", 1364, &wire.Report{Progress: 1}, ""},
		{"the Frontier falls silent", 1396, nil, "has not reported for 32s"},
	} {
		if s.report != nil {
			h.Step(at(s.sec), message.Report{Report: s.report})
		}
		if err := h.Health(at(s.sec), nil); (err == nil) != (s.want == "") || err != nil && !strings.Contains(err.Error(), s.want) {
			t.Fatalf("%s: got %v, want %q", s.why, err, s.want)
		}
	}
}

func TestADownloadAtMinRateIsNoStall(t *testing.T) {
	start := time.Unix(1e9, 0)
	h, now := New(start, Options{Config: settings.Default()}), start.Add(1000*time.Second)
	h.Step(now, message.Report{Report: &wire.Report{Due: true, Counts: []int64{0, 1}}})
	for received, healthy := range map[int64]bool{51e6: true, 49e6: false} {
		if err := h.Health(now, []status.Download{{Bytes: received, Seconds: 1000}}); (err == nil) != healthy {
			t.Errorf("with %d bytes: got %v", received, err)
		}
	}
}
