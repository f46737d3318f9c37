// Package units reads and writes durations and sizes as people type them, so
// that the TOML file and the flags agree.
package units

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// ParseDuration is [time.ParseDuration] with spaces allowed and a leading number
// of days, as in "7d" or "1d 12h". Its error is the remedy.
func ParseDuration(text string) (time.Duration, error) {
	remedy := errors.New(`use a number and a unit (ms, s, m, h or d), such as "500ms", "1.5s" or "7d"`)
	if !regexp.MustCompile(`^ *(0|-?([\d.]+ ?d *)?([\d.]+ ?[nuµm]?[smh] *)*)$`).MatchString(text) || strings.TrimSpace(text) == "" {
		return 0, remedy
	}
	text = strings.ReplaceAll(text, " ", "")
	days, rest, found := strings.Cut(text, "d")
	if !found {
		days, rest = "0", text
	}
	if rest == "" {
		rest = "0"
	}
	asHours, daysErr := time.ParseDuration(days + "h")
	d, err := time.ParseDuration(rest)
	if err != nil || daysErr != nil || asHours.Abs() > (math.MaxInt64-d.Abs())/24 {
		return 0, remedy
	}
	if asHours < 0 {
		d = -d
	}
	return 24*asHours + d, nil
}

// Duration writes d without units that are zero at its end: "5m", not "5m0s".
func Duration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// ParseSize reads a size such as "32MB" or "1.5 GiB". Its error is the remedy.
func ParseSize(text string) (int64, error) {
	bytes, err := humanize.ParseBytes(strings.TrimSpace(text))
	// The library drops commas, which would make "1,5GB" fifteen gigabytes.
	if err != nil || bytes > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New(`use a size such as "500kB", "32MB" or "1.5GiB"`)
	}
	return int64(bytes), nil
}

// Size writes a number of bytes, rounded, in a form that ParseSize reads.
func Size(bytes int64) string {
	return strings.ReplaceAll(humanize.SIWithDigits(float64(bytes), 1, "B"), " ", "")
}
