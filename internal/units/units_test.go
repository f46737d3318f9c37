package units

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "1.5s": 1500 * time.Millisecond, " 2 s": 2 * time.Second, "7d": 168 * time.Hour,
		"0.5d": 12 * time.Hour, "1d 12h": 36 * time.Hour, "-1d1h": -25 * time.Hour, "-1s": -time.Second,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "2", "d", "1 0s", "1,5s", "1h1d", "1m1d", "1d1d", "1d-1h", "5min", "1M", "999999d", "2 days"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func TestDurationsSurviveWriting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	steps := []time.Duration{time.Microsecond, time.Millisecond, time.Second, 10 * time.Second, time.Minute, time.Hour}
	for range 500 {
		d := time.Duration(random.IntN(2000)-100) * steps[random.IntN(len(steps))]
		if got, err := ParseDuration(Duration(d)); err != nil || got != d {
			t.Fatalf("%v is written %q, and read as %v, %v", d, Duration(d), got, err)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "32MB": 32e6, " 1.5 gib ": 3 << 29, Size(256e3): 256e3, Size(2e9): 2e9} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "big", "-1MB", "1,5GB", "10EB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q gives %d", text, got)
		}
	}
}
