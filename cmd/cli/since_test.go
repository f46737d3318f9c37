package cli

import (
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 5, 3, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	for text, want := range map[string]string{
		"2026-05-01T12:00:00.5Z":    "2026-05-01T12:00:00.5Z",
		"2026-05-01 12:00:00 +0100": "2026-05-01T11:00:00Z",
		" 2026-05-01 12:00":         "2026-05-01T10:00:00Z",
		"2026-05-01":                "2026-04-30T22:00:00Z",
		"2d":                        "2026-05-01T10:00:00Z",
	} {
		if got, err := parseSince(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "yesterday", "01/05/2026", "2026-13-01", "2026", "-1h"} {
		if got, err := parseSince(text, now); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
