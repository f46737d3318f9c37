package persistence

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// withoutReadAhead names the files in dir whose mappings have the kernel's flag for random access.
func withoutReadAhead(dir string) (names []string) {
	mapping := regexp.MustCompile(`(?s)` + regexp.QuoteMeta(dir) + `/(\S+)\n.*?VmFlags:([^\n]*)`)
	for _, m := range mapping.FindAllStringSubmatch(string(must(os.ReadFile("/proc/self/smaps"))), -1) {
		if slices.Contains(strings.Fields(m[2]), "rr") {
			names = append(names, m[1])
		}
	}
	slices.Sort(names)
	return names
}

func TestOnlyTheLogsThatAreAppendedToAreNotReadAhead(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	dir := must(filepath.EvalSymlinks(s.db.folder.path))
	commit(t, s, put(0, "key", "value"))
	if got, want := withoutReadAhead(dir), []string{"000001.vlog", "00001.mem"}; !slices.Equal(got, want) {
		t.Fatalf("after the first commit %v are not read ahead; want %v", got, want)
	}

	large := strings.Repeat("v", batchBytes/2)
	for range valueLogSize/len(large) + 1 {
		commit(t, s, put(0, "key", large))
	}
	s.db.committing.Lock()
	defer s.db.committing.Unlock()
	ok(t, s.db.logs.refresh(time.Now().Add(findLogsEvery)))
	if got, want := withoutReadAhead(dir), []string{"000002.vlog", "00001.mem"}; !slices.Equal(got, want) {
		t.Errorf("after a value log has filled %v are not read ahead; want %v", got, want)
	}
}

func TestTheNewestLogIsFoundByItsNumber(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"99999.mem", "100000.mem", "000009.vlog", "000010.vlog", "100001.sst"} {
		ok(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	want := logPair{filepath.Join(dir, "100000.mem"), filepath.Join(dir, "000010.vlog")}
	if got := must(newestLogs(dir)); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
