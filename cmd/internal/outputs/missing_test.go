package outputs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/tally"
)

func TestMissingComparesTheFoldersWithTheLatestTally(t *testing.T) {
	folder := func(id string, at int64, lines int, writers ...tally.Writer) string {
		dir := t.TempDir()
		text := strings.Repeat(`{"url": "http://a.test/", "node": "node-`+id+`"}`+"\n", lines)
		if err := os.WriteFile(filepath.Join(dir, "troupe-"+id+".jsonl"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := (tally.Tally{Crawl: "c", Cluster: true, At: time.Unix(at, 0), Writers: writers}).Save(dir, id); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	a, b := tally.Writer{ID: "aa", Name: "node-aa", Written: 2}, tally.Writer{ID: "bb", Name: "node-bb", Written: 3, Folder: tally.Replaced}
	lostWARC := a
	lostWARC.Lost = 1
	whole := folder("aa", 2, 2, a, b)
	for _, c := range []struct {
		why  string
		dirs []string
		want string
	}{
		{"the old folder of a replaced node was kept", []string{whole, folder("bb", 1, 3)}, ""},
		{"a failover repeated an outcome", []string{whole, folder("bb", 1, 4)}, ""},
		{"a folder is left out", []string{whole}, "3 outcomes are missing from what node-bb wrote; name every folder"},
		{"a folder is from a backup, with its old tally", []string{folder("bb", 1, 2), whole}, "1 outcome is missing from what node-bb"},
		{"a retry left out tasks", []string{folder("aa", 1, 2, a, tally.Writer{Name: "node-bb", UnrepeatedTasks: 2})}, "up to 2 outcomes are still missing from what node-bb"},
		{"the lines are there, but a WARC file is lost", []string{folder("aa", 1, 2, lostWARC)}, "node-aa wrote; fetch them again with `troupe retry --node node-aa`"},
	} {
		crawl, err := Open(t.Context(), c.dirs)
		if err != nil {
			t.Fatal(err)
		}
		got := crawl.Missing()
		crawl.Close()
		if len(got) != min(1, len(c.want)) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%s: got %q", c.why, got)
		}
	}
}
