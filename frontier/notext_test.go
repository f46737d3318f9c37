package frontier

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestPagesWithoutTextAreCounted(t *testing.T) {
	empty := func(status uint32) answer {
		return func(*wire.Lease) *wire.Result { return &wire.Result{Status: status, NoText: true} }
	}
	byScript := func(*wire.Lease) *wire.Result { return &wire.Result{Status: 200, NoText: true, Location: long("a/")} }
	r := newRig(t, web{"a/1": empty(200), "a/2": empty(200), "a/3": empty(404), "a/4": byScript}, nil, "a/", "a/1", "a/2", "a/3", "a/4")
	r.run()
	r.crash()
	s := r.Report(r.now)
	if notes := fmt.Sprint(explain.Notes(&s, r.cfg)); s.NoText != 2 || !strings.Contains(notes, "2 pages gave no text") {
		t.Errorf("got %d, and the notes %s", s.NoText, notes)
	}
}

func TestFilesThatCannotBeExtractedAreNoted(t *testing.T) {
	scanned := func(*wire.Lease) *wire.Result {
		return &wire.Result{Status: 200, NoText: true, ErrorKind: string(model.ErrExtract), Error: "it is scanned"}
	}
	missing := func(*wire.Lease) *wire.Result { return &wire.Result{Status: 404} }
	r := newRig(t, web{"a/1": scanned, "a/2": scanned, "a/3": missing}, nil, "a/", "a/1", "a/2", "a/3")
	r.run()
	s := r.Report(r.now)
	if notes := fmt.Sprint(explain.Notes(&s, r.cfg)); !strings.Contains(notes, "2 URLs answered, but could not be used in full") {
		t.Errorf("got the notes %s", notes)
	}
}
