//go:build pdfium

// These tests compile PDFium, which takes too long under the race detector for make test.

package pdf

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/page/pdf/pdftest"
)

func newReader(t *testing.T) *Reader {
	r := NewReader(budget.New(256<<20, time.Minute))
	t.Cleanup(r.Close)
	return r
}

var rules = pdftest.File("Pier rules", "",
	pdftest.Text(24, 720, "Rules")+pdftest.Text(12, 690, "No dogs on the pier, and no fish-")+pdftest.Text(12, 676, "ing from the")+
		pdftest.Text(12, 662, "caf\xe9.")+pdftest.Text(12, 630, "Bicycles are welcome."),
	pdftest.Text(12, 720, "Page two."))

func expectRules(t *testing.T, r *Reader) {
	t.Helper()
	want := []Block{{"Rules", 1}, {"No dogs on the pier, and no fishing from the café.", 0}, {"Bicycles are welcome.", 0}, {"Page two.", 0}}
	if doc, err := r.Read(t.Context(), rules); err != nil || doc.Title != "Pier rules" || !slices.Equal(doc.Blocks, want) {
		t.Errorf("got %+v, %v", doc, err)
	}
}

func TestPDFiumReadsFilesSideBySide(t *testing.T) {
	r := newReader(t)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { expectRules(t, r) })
	}
	wg.Wait()
}

func TestPDFiumSaysWhyAFileGivesNoText(t *testing.T) {
	r := newReader(t)
	key := "<" + strings.Repeat("ab", 32) + ">"
	locked := "/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O " + key + " /U " + key + " >>"
	for why, c := range map[string]struct {
		file []byte
		want error
	}{
		"cut short":      {rules[:40], ErrDamaged},
		"a missing page": {[]byte(strings.Replace(string(rules), "7 0 R]", "9 0 R]", 1)), ErrDamaged},
		"a password":     {pdftest.File("", locked, pdftest.Text(12, 720, "Secret")), ErrEncrypted},
		"only a picture": {pdftest.File("", "", "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"), ErrNoText},
	} {
		if _, err := r.Read(t.Context(), c.file); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", why, err)
		}
	}
}

func TestPDFiumIsBoundedAndCanBeCancelled(t *testing.T) {
	r := newReader(t)
	expectRules(t, r)
	roomy := r.budget
	heavy := pdftest.File("", "", strings.Repeat(pdftest.Text(12, 720, "many words in one place"), 200_000))
	for key, b := range map[string]*budget.Budget{
		"limits.extract_memory": budget.New(60<<20, time.Minute),
		"limits.extract_time":   budget.New(1<<30, 100*time.Millisecond),
	} {
		r.budget = b
		if _, err := r.Read(t.Context(), heavy); !errors.Is(err, budget.ErrExceeded) || !strings.Contains(err.Error(), key) {
			t.Errorf("want an error that names %s, got %v", key, err)
		}
	}
	r.budget = roomy
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := r.Read(ctx, heavy); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("cancelled: got %v", err)
	}
	expectRules(t, r)
}

func TestPDFiumOutlivesADamagedCache(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	expectRules(t, newReader(t))
	cached, _ := filepath.Glob(filepath.Join(dir, "troupe", "pdf", "*", "*"))
	if len(cached) == 0 {
		t.Skip("this system keeps its caches elsewhere")
	}
	if err := os.Truncate(cached[0], 1<<20); err != nil {
		t.Fatal(err)
	}
	expectRules(t, newReader(t))
}
