package pdf

import (
	"errors"
	"testing"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
)

func TestAFailedStartIsNotTheFilesFaultAndIsTriedAgain(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	r := NewReader(extracttest.Budget())
	failure := errors.New("no executable memory")
	r.engine.initPool = func(webassembly.Config) (pdfium.Pool, error) { return nil, failure }
	if _, err := r.Read(t.Context(), []byte("%PDF-1.4")); !errors.Is(err, ErrCannotStart) || !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	failure = nil
	if err := r.engine.start(t.Context()); err != nil {
		t.Errorf("after the fault has ended: %v", err)
	}
}
