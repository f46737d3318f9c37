package tally

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestNodesThatWentDownBeforeUploadingShareOneNote(t *testing.T) {
	var crawl Tally
	for _, w := range []Writer{{Name: "n3", Folder: Replaced}, {Name: "n1", Folder: Absent}, {Name: "n3", Folder: Replaced}, {Name: "n2", Folder: Present}} {
		w.Written, w.Covered, w.Pending = 5, 5, true
		crawl.Writers = append(crawl.Writers, w)
	}
	if notes := crawl.Notes(); len(notes) != 1 || !strings.HasPrefix(notes[0], "n1 and n3 went down") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestOnlyANodesOwnTallySaysThatItsLastFilesAreUploaded(t *testing.T) {
	saved := func(second, writtenByA int64, pending bool) []byte {
		return Tally{Crawl: "crawl", At: time.Unix(second, 0), Writers: []Writer{{ID: "a", Written: writtenByA, Covered: writtenByA, Pending: pending}}}.encode()
	}
	last := func(node string, second, writtenByA int64) []byte {
		text, err := MarkUploaded(saved(second, writtenByA, true), node)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for why, c := range map[string]struct {
		files   [3][]byte // of the nodes a, b and c
		pending bool
	}{
		"a stopped first":             {files: [3][]byte{last("a", 1, 10), last("b", 2, 8), last("c", 3, 10)}},
		"a stopped last":              {files: [3][]byte{last("a", 3, 10), last("b", 2, 8), last("c", 1, 10)}},
		"a could not upload":          {files: [3][]byte{saved(1, 10, true), last("b", 2, 10), last("c", 3, 10)}, pending: true},
		"a wrote more in a later run": {files: [3][]byte{last("a", 1, 10), last("b", 2, 10), last("c", 3, 11)}, pending: true},
		"b left before a was retried": {files: [3][]byte{saved(2, 4, true), saved(1, 10, false), saved(3, 4, true)}, pending: true},
	} {
		folder := fstest.MapFS{}
		for i, node := range []string{"a", "b", "c"} {
			folder[FileName(node)] = &fstest.MapFile{Data: c.files[i]}
		}
		if merged, err := Merge(nil, folder); err != nil || len(merged) != 1 || merged[0].Writers[0].Pending != c.pending {
			t.Errorf("%s: %+v, %v", why, merged, err)
		}
	}
}

func TestUploadsAreUnfinishedFromTheStartOfARunUntilItsNodeIsKnownToBeDead(t *testing.T) {
	saved := func(second int64, folderOfA Folder) []byte {
		return Tally{Crawl: "crawl", At: time.Unix(second, 0), Writers: []Writer{{ID: "a", Written: 1, Folder: folderOfA}}}.encode()
	}
	resumed, err := MarkRunning(saved(1, Present), time.Unix(5, 0))
	if err != nil {
		t.Fatal(err)
	}
	for why, c := range map[string]struct {
		ofB        []byte
		unfinished bool
	}{
		"a has come back since": {saved(2, Absent), true},
		"b left while a ran":    {saved(9, Present), true},
		"a has died":            {saved(9, Absent), false},
	} {
		merged, err := Merge(nil, fstest.MapFS{FileName("a"): {Data: resumed}, FileName("b"): {Data: c.ofB}})
		if err != nil {
			t.Fatal(err)
		}
		if _, got := merged[0].UploadsUnfinished(); got != c.unfinished {
			t.Errorf("%s: unfinished is %t", why, got)
		}
	}
}
