// Package extracttest gives the tests of extraction real pages and a budget.
package extracttest

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// Budget returns a budget of the default size.
func Budget() *budget.Budget { return budget.New(256e6, time.Minute) }

// Meter returns a meter that ends with the test.
func Meter(tb testing.TB) *budget.Meter {
	meter, err := Budget().Begin(tb.Context(), 0)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(meter.End)
	return meter
}

// A Page is a real one.
type Page struct {
	Name string
	HTML []byte
}

// Pages returns some pages of the set "articles" or "mixed": every step-th, or all of
// them if TROUPE_ALL_PAGES is set. It skips the test if ../shared/data/main-text is not
// beside the repository.
func Pages(tb testing.TB, set string, step int) (pages []Page) {
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	repository := dir[:strings.LastIndex(dir, filepath.Join("fetch", "internal"))]
	paths, _ := filepath.Glob(filepath.Join(repository, "../shared/data/main-text", set, "html/*.html.gz"))
	if len(paths) == 0 {
		tb.Skip("no ../shared/data/main-text beside the repository")
	}
	if os.Getenv("TROUPE_ALL_PAGES") != "" {
		step = 1
	}
	for i := 0; i < len(paths); i += step {
		page, err := unzip(paths[i])
		if err != nil {
			tb.Fatal(err)
		}
		pages = append(pages, Page{strings.TrimSuffix(filepath.Base(paths[i]), ".html.gz"), page})
	}
	return pages
}

func unzip(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
