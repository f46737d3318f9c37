package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/units"
)

// parseSince reads a time as people type it, or a duration before now. A time without a
// zone is in now's.
func parseSince(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	stamp := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700"} {
			if t, err := time.ParseInLocation(time.DateOnly+clock+zone, stamp, now.Location()); err == nil {
				return t, nil
			}
		}
	}
	if ago, err := units.ParseDuration(text); err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	return time.Time{}, errors.New("use a date such as 2026-05-01, a time such as 2026-05-01T12:00:00Z, or a duration such as 24h")
}
