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

func TestANodesOwnTallySaysThatItsLastFilesAreUploaded(t *testing.T) {
	saved := func(second, writtenByA int64) []byte {
		return Tally{Crawl: "c", At: time.Unix(second, 0), Writers: []Writer{
			{ID: "a", Written: writtenByA, Covered: writtenByA, Pending: true}, {ID: "b", Written: 7, Covered: 7, Pending: true},
		}}.encode()
	}
	uploaded := func(text []byte, node string) []byte {
		text, err := MarkUploaded(text, node)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for why, c := range map[string]struct {
		a, b               []byte
		aPending, bPending bool
	}{
		"a stopped first":             {a: uploaded(saved(1, 5), "a"), b: uploaded(saved(2, 5), "b")},
		"b stopped first":             {a: uploaded(saved(2, 5), "a"), b: uploaded(saved(1, 5), "b")},
		"b could not upload":          {a: uploaded(saved(2, 5), "a"), b: saved(1, 5), bPending: true},
		"a wrote more in a later run": {a: uploaded(saved(1, 5), "a"), b: uploaded(saved(2, 6), "b"), aPending: true},
	} {
		merged, err := Merge(nil, fstest.MapFS{FileName("a"): {Data: c.a}, FileName("b"): {Data: c.b}})
		if err != nil || len(merged) != 1 {
			t.Fatalf("%s: %v, %v", why, merged, err)
		}
		if w := merged[0].Writers; w[0].Pending != c.aPending || w[1].Pending != c.bPending {
			t.Errorf("%s: %+v", why, w)
		}
	}
}
