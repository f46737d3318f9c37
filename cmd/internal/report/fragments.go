package report

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/survey"
)

// namesElement reports whether a fragment needs an element of that name. The others are the
// top of the page, a text directive, a route, or parameters for a script.
func namesElement(fragment string) bool {
	fragment = decodeFragment(fragment)
	if fragment == "" || fragment[0] == '/' || fragment[0] == '!' || fragment[0] == '?' {
		return false
	}
	return !strings.EqualFold(fragment, "top") && !strings.Contains(fragment, ":~:") && !strings.Contains(fragment, "=")
}

// decodeFragment undoes percent-encoding. Unlike package url, and like a browser, it leaves a lone % as it is.
func decodeFragment(fragment string) string {
	if !strings.Contains(fragment, "%") {
		return fragment
	}
	var decoded []byte
	for i := 0; i < len(fragment); i++ {
		if fragment[i] == '%' && i+2 < len(fragment) {
			if c, err := hex.DecodeString(fragment[i+1 : i+3]); err == nil {
				decoded, i = append(decoded, c...), i+2
				continue
			}
		}
		decoded = append(decoded, fragment[i])
	}
	return string(decoded)
}

// nameSet returns what a decoded fragment may equal. A browser also tries a fragment undecoded, so it has each name decoded too.
func nameSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name], set[decodeFragment(name)] = true, true
	}
	return set
}

// fragments matches the links that have a fragment with the names in their targets, by sorting
// both on disk. A record is the hash of the target's URL, the hash of a name, a recordType,
// and for a link its row. So a page's own record comes first, and a name before the links to it.
type fragments struct {
	records *disksort.Sorter
	scratch []byte
	err     error
}

type recordType byte

const (
	recordPage  recordType = iota // its name's hash is 0
	recordShell                   // a page whose names only a browser can know
	recordName
	recordLink
)

const pageKeySize, nameKeySize = 8, 16

func newFragments() *fragments { return &fragments{records: disksort.New("", outputs.SortMemory)} }

func (f *fragments) close() { f.records.Close() }

func (f *fragments) add(page, name uint64, t recordType, rest []byte) {
	record := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(f.scratch[:0], page), name)
	f.scratch = append(append(record, byte(t)), rest...)
	f.err = cmp.Or(f.err, f.records.Add(f.scratch))
}

// addTarget takes a page's names. Links into any other document are no faults, since its names are not all
// known. That goes for a page that forwards too, whose script often passes the fragment on.
func (f *fragments) addTarget(url string, page *survey.Page) {
	if !page.HTML || !page.Whole || page.Forwards {
		return
	}
	key, t := xxhash.Sum64String(url), recordPage
	if page.Shell {
		t = recordShell
	}
	f.add(key, 0, t, nil)
	for _, name := range page.Names {
		f.add(key, xxhash.Sum64String(name), recordName, nil)
		if decoded := decodeFragment(name); decoded != name {
			f.add(key, xxhash.Sum64String(decoded), recordName, nil)
		}
	}
}

// addLink takes a link that ends at url and fragment. r is its row if the name is missing.
func (f *fragments) addLink(url, fragment string, r row) {
	f.add(xxhash.Sum64String(url), xxhash.Sum64String(decodeFragment(fragment)), recordLink, encode("", r))
}

func (f *fragments) findMissing(into *findings) error {
	var page, name []byte // the keys of the last records of those types
	var isShell bool
	return cmp.Or(f.err, f.records.Each(func(record []byte) error {
		switch t := recordType(record[nameKeySize]); {
		case t == recordPage || t == recordShell:
			page, isShell = append(page[:0], record[:pageKeySize]...), t == recordShell
		case t == recordName:
			name = append(name[:0], record[:nameKeySize]...)
		case bytes.Equal(page, record[:pageKeySize]) && !bytes.Equal(name, record[:nameKeySize]):
			r, err := decode(record)
			kind, why := missingFragment, "the page has no such id or name"
			if isShell {
				kind, why = notChecked, "scripts fill the page; add --render to look for the fragment"
			}
			r.Detail = strings.TrimSuffix(why+"; "+r.Detail, "; ")
			into.add(kind, "", r)
			return err
		}
		return nil
	}))
}
