package lastrun

import (
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// CrawlBegan returns the time in the name of the first output file in dir, or the zero time if
// there is none. It reads the manifests, which keep the names of files that were moved away.
func CrawlBegan(dir string) (first time.Time) {
	output := filepath.Join(dir, "output")
	entries, _ := os.ReadDir(output) // a worker-only node has none
	stamp := regexp.MustCompile(`\d{8}T\d{6}Z`)
	for _, entry := range entries {
		if isManifest, _ := filepath.Match("manifest-*.txt", entry.Name()); !isManifest {
			continue
		}
		names, _ := os.ReadFile(filepath.Join(output, entry.Name()))
		for _, text := range stamp.FindAll(names, -1) {
			if at, err := time.Parse("20060102T150405Z", string(text)); err == nil && (first.IsZero() || at.Before(first)) {
				first = at
			}
		}
	}
	return first
}
