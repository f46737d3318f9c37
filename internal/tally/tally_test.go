package tally

import (
	"strings"
	"testing"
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
