package verify

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
)

func faultsOf(t *testing.T, o Options) (faults string, _ Summary) {
	t.Helper()
	o.Fault, o.Note = func(text string) { faults += text + "\n" }, func(string) {}
	summary, err := Run(t.Context(), o)
	if err != nil || summary.Faults != strings.Count(faults, "\n") {
		t.Fatalf("got %v, and %d faults for %q", err, summary.Faults, faults)
	}
	return faults, summary
}

func TestEachKindOfDamageIsNamed(t *testing.T) {
	c := outputstest.New(t, nil)
	for _, path := range []string{"/1", "/2", "/1"} {
		c.Visit(path, outputstest.Page{Body: strings.Repeat("<p>A page so long that it is sent in chunks, at "+path, 100)})
	}
	if faults, _ := faultsOf(t, Options{Dirs: []string{c.Dir}}); faults != "" {
		t.Errorf("the open files have %q", faults)
	}
	c.Seal()
	warc, index, lines, list := filepath.Base(c.File("*.warc.gz")), filepath.Base(c.File("*.cdxj")), filepath.Base(c.File("*.jsonl")), filepath.Base(c.File("sealed-*"))
	type edits = map[string]func([]byte) []byte // nil deletes a file
	replace := func(pattern, with string) func([]byte) []byte {
		return func(b []byte) []byte { return regexp.MustCompile(pattern).ReplaceAll(b, []byte(with)) }
	}
	for why, damage := range map[string]struct {
		edits edits
		want  string
	}{
		"nothing is wrong":            {nil, ""},
		"a file is cut":               {edits{warc: func(b []byte) []byte { return b[:len(b)/3] }}, warc + " is damaged: it has"},
		"a byte is changed":           {edits{lines: replace(`"status":200`, `"status":201`)}, lines + " is damaged: its SHA-256"},
		"a file is moved":             {edits{index: nil}, index + " is missing"},
		"a file is uploaded":          {edits{lines: nil, list: replace(`\.jsonl",`, `.jsonl", "uploaded": "s3://b/a",`)}, ""},
		"the list is damaged":         {edits{list: replace(`\}\s*$`, "")}, list + " is damaged"},
		"no list, and all is well":    {edits{list: nil}, ""},
		"no list, and a bad record":   {edits{list: nil, warc: func(b []byte) []byte { b[len(b)/2] ^= 1; return b }}, warc + " is damaged at byte"},
		"no list, and a bad offset":   {edits{list: nil, index: replace(`"offset":"`, `"offset":"9`)}, "has no record of"},
		"no list, and a bad digest":   {edits{list: nil, index: replace(`"digest":"`, `"digest":"A`)}, "has another digest"},
		"no list, and a line is gone": {edits{list: nil, lines: func(b []byte) []byte { return b[bytes.IndexByte(b, '\n')+1:] }}, "counts 3 outcomes, but the output has 2"},
	} {
		dir := t.TempDir()
		err := os.CopyFS(dir, os.DirFS(filepath.Join(c.Dir, "output")))
		for name, edit := range damage.edits {
			content, readErr := os.ReadFile(filepath.Join(dir, name))
			err = errors.Join(err, readErr, os.Remove(filepath.Join(dir, name)))
			if edit != nil {
				err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), edit(content), 0o600))
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		faults, summary := faultsOf(t, Options{Dirs: []string{dir}, States: []State{{NodeID: strings.Split(warc, "-")[2], Outcomes: 3}}})
		if !strings.Contains(faults, damage.want) || (faults == "") != (damage.want == "") {
			t.Errorf("%s: got %q, want %q", why, faults, damage.want)
		}
		if want := (Summary{Files: 3, Records: 7, IndexLines: 3, Revisits: 1, Outcomes: 3}); damage.edits == nil && summary != want {
			t.Errorf("checked %+v, want %+v", summary, want)
		}
	}
}

func TestRecordsThatAreWholeButWrong(t *testing.T) {
	type exchange = outputstest.Exchange
	page := outputstest.Answer("http://a.test/", "text/html", "page")
	other := page
	other.Body = "other"
	for want, e := range map[string]exchange{
		"does not match its WARC-Block-Digest": {URL: page.URL, Second: 1, Head: "200 OK", Fields: "WARC-Block-Digest: sha1:AAAA"},
		"has no original":                      {URL: page.URL, Second: 1, Head: "304 Not Modified", Original: &exchange{URL: page.URL, Second: 7}},
		"has another payload digest":           {URL: page.URL, Second: 1, Head: "200 OK", Original: &other},
	} {
		if faults, s := faultsOf(t, Options{Dirs: []string{outputstest.WriteWARC(t, "a.warc.gz", page, e)}}); s.Faults != 1 || !strings.Contains(faults, want) {
			t.Errorf("got %q, want %q", faults, want)
		}
	}
}

func TestOneDamagedRecordIsNotBuriedUnderItsRevisits(t *testing.T) {
	var originals, revisits []outputstest.Exchange
	for _, path := range []string{"a", "b", "c", "d"} {
		original := outputstest.Answer("http://a.test/"+path, "text/html", path)
		originals = append(originals, original)
		revisits = append(revisits, outputstest.Exchange{URL: original.URL, Second: 1, Head: "304 Not Modified", Original: &original})
	}
	dirs := []string{outputstest.WriteWARC(t, "a.warc.gz", originals...), outputstest.WriteWARC(t, "b.warc.gz", revisits...)}
	path := filepath.Join(dirs[0], "a.warc.gz")
	content, err := os.ReadFile(path)
	if err == nil {
		content[0] ^= 1
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if faults, s := faultsOf(t, Options{Dirs: dirs}); s.Faults != 2 || !strings.Contains(faults, "a.warc.gz is damaged") || !strings.Contains(faults, "for 4 of the revisits") {
		t.Errorf("got %q", faults)
	}
}
