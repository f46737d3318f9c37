package outputs

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/tally"
)

func TestABucketWhoseCrawlHasMoreToUploadGivesAWarning(t *testing.T) {
	for _, c := range []struct {
		why, path      string
		pending, warns bool
	}{
		{"the crawl runs", "s3://b/p/troupe-aa.jsonl", true, true},
		{"all is uploaded", "s3://b/p/troupe-aa.jsonl", false, false},
		{"the node's own folder is read", "crawl/output/troupe-aa.jsonl", true, false},
	} {
		writer := tally.Writer{ID: "aa", Name: "n1", Written: 2, Pending: c.pending}
		crawl := &Crawl{
			files:   []*File{{Name: "troupe-aa.jsonl", Path: c.path}},
			listing: &Listing{tallies: []tally.Tally{{Writers: []tally.Writer{writer}}}},
			found:   found{lines: map[string]int64{"n1": 2}},
		}
		var warnings string
		crawl.Warn(func(text string) { warnings += text })
		if strings.Contains(warnings, "may lack its latest pages") != c.warns {
			t.Errorf("%s: got %q", c.why, warnings)
		}
	}
}
