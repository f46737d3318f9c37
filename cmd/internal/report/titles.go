package report

import (
	"cmp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
)

// titles sorts pages by title, on disk.
type titles struct {
	pages *disksort.Sorter
	err   error
}

func newTitles() *titles { return &titles{pages: disksort.New("", outputs.SortMemory)} }

func (t *titles) close() { t.pages.Close() }

// add takes a page whose Detail is its title. Pages with one canonical URL are no duplicates of each other.
func (t *titles) add(r row, canonical string) {
	t.err = cmp.Or(t.err, t.pages.Add(encode(strings.ReplaceAll(r.Detail, "\x00", "")+"\x00"+canonical, r)))
}

// findDuplicates lists the pages whose title is also that of a page with another canonical URL.
// identity gives one URL for all those of a file.
func (t *titles) findDuplicates(identity func(url string) string, into *findings) error {
	shared := map[uint64]bool{}
	var firstTitle, firstCanonical string
	err := t.pages.Each(func(record []byte) error {
		title, rest, _ := strings.Cut(string(record), "\x00")
		canonical, _, _ := strings.Cut(rest, "\x00")
		if title != firstTitle {
			firstTitle, firstCanonical = title, identity(canonical)
		} else if identity(canonical) != firstCanonical {
			shared[xxhash.Sum64String(title)] = true
		}
		return nil
	})
	return cmp.Or(t.err, err, t.pages.Each(func(record []byte) error {
		title, _, _ := strings.Cut(string(record), "\x00")
		if !shared[xxhash.Sum64String(title)] {
			return nil
		}
		r, err := decode(record)
		into.add(duplicateTitle, title, r)
		return err
	}))
}
