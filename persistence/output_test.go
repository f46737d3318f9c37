package persistence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
)

func TestOnlyWhatIsWrittenMakesAFile(t *testing.T) {
	o := testOptions(t.TempDir())
	o.Output.Formats = []settings.Format{settings.JSONL}
	s := open(t, o)
	robots := page(0)
	robots.Line = false
	ok(t, s.Commit(storage.Commit{Records: []storage.Record{robots}, Writes: []storage.Write{put(0, "k", "v")}}))
	ok(t, s.Close())
	if got := files(o.Dir, "*"); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestSealedAndUnlistedFilesAreTheUsers(t *testing.T) {
	o := testOptions(t.TempDir())
	o.Output.RotateSize = 1
	s := open(t, o)
	ok(t, s.Commit(round(0, false)))
	checkOutput(t, o.Dir, 3) // sealed while the crawl runs
	if got := len(manifest(o.Dir)); got != 9 {
		t.Errorf("%d files are sealed, want three for each page", got)
	}
	for _, name := range manifest(o.Dir) {
		ok(t, os.Remove(filepath.Join(o.Dir, "output", name)))
	}
	closeUnsealed(t, s)

	s = open(t, o)
	now := time.Now().UTC()
	theirs := filepath.Join(o.Dir, "output", fmt.Sprintf("troupe-%s-%s-000007.jsonl", now.Format("20060102T150405Z"), s.output.node))
	ok(t, os.WriteFile(theirs, []byte("mine"), 0o600))
	if f := must(s.output.create(settings.JSONL, now)); f.Number != 8 {
		t.Errorf("the next file is %s", f.Name)
	}
	closeUnsealed(t, s)
	ok(t, open(t, o).Close())
	if got := files(o.Dir, "troupe-*"); !slices.Equal(got, []string{theirs}) || string(must(os.ReadFile(theirs))) != "mine" {
		t.Errorf("got %q, want only the user's file, as it was", got)
	}
}

func TestADamagedOpenFileIsAnErrorWithARemedy(t *testing.T) {
	for fault, damage := range map[string]func(string) error{
		"is missing":       os.Remove,
		"has only 5 bytes": func(path string) error { return os.Truncate(path, 5) },
	} {
		o := testOptions(t.TempDir())
		s := open(t, o)
		ok(t, s.Commit(round(0, false)))
		closeUnsealed(t, s)
		path := files(o.Dir, "*.warc.gz")[0]
		ok(t, damage(path))
		state := must(OpenState(o.Dir))
		if rounds(t, state) != 1 || state.Commit(round(1, false)) == nil {
			t.Error("want the state alone to be readable, and to take no records")
		}
		ok(t, state.Close())
		if _, err := Open(o); err == nil || !strings.Contains(err.Error(), fault) || !strings.Contains(err.Error(), path+".lost") {
			t.Fatalf("got %v", err)
		}
		ok(t, os.WriteFile(path+".lost", nil, 0o600))
		s = open(t, o)
		ok(t, s.Commit(round(1, false)))
		ok(t, s.Close())
		if got := len(outcomes(t, o.Dir)); got != 6 {
			t.Errorf("%d lines", got)
		}
	}
}

func TestChangingAnOpenFileEndsTheRun(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("this system does not move open files")
	}
	empty := func(path string) error { return os.Truncate(path, 0) }
	next := func(s *Store) error { return s.Commit(round(1, false)) }
	for name, c := range map[string]struct {
		change func(path string) error
		during bool // of the next commit, between its first check and its write
		then   func(*Store) error
	}{
		"deleted":                 {change: os.Remove, then: next},
		"deleted before the end":  {change: os.Remove, then: (*Store).Close},
		"emptied":                 {change: empty, then: next},
		"emptied before the end":  {change: empty, then: (*Store).Close},
		"emptied during a commit": {change: empty, during: true, then: next},
		"replaced by one as long": {then: next, change: func(path string) error {
			text := bytes.ToUpper(must(os.ReadFile(path)))
			return errors.Join(os.Remove(path), os.WriteFile(path, text, 0o600))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			o := testOptions(t.TempDir())
			s := open(t, o)
			ok(t, s.Commit(round(0, false)))
			path := files(o.Dir, "*.jsonl")[0]
			original := must(os.ReadFile(path))
			if c.during {
				// The WARC file is synced first, while the lines are still buffered.
				once := sync.OnceValue(func() error { return c.change(path) })
				s.output.fail = func(step storage.Step) error {
					if step == storage.StepSync {
						return once()
					}
					return nil
				}
			} else {
				ok(t, c.change(path))
			}
			if err := c.then(s); !errors.Is(err, storage.ErrFatal) || !strings.Contains(err.Error(), "put it back") {
				t.Fatalf("got %v", err)
			}
			ok(t, s.Close())
			if _, err := Open(o); err == nil || !strings.Contains(err.Error(), path+".lost") {
				t.Fatalf("the next start got %v", err)
			}
			ok(t, os.WriteFile(path, original, 0o600))
			ok(t, open(t, o).Close())
			checkOutput(t, o.Dir, 3)
		})
	}
}

func TestSpoolIsCopiedAndRemoved(t *testing.T) {
	o := testOptions(t.TempDir())
	s := open(t, o)
	c := round(0, false)
	r := &c.Records[1]
	r.Spool = filepath.Join(o.Dir, "spool")
	ok(t, os.WriteFile(r.Spool, r.WARC, 0o600))
	r.WARC = nil
	ok(t, errors.Join(s.Commit(c), s.Close()))
	checkOutput(t, o.Dir, 3)
	if _, err := os.Stat(r.Spool); !errors.Is(err, fs.ErrNotExist) || r.Outcome.WARCOffset != outcomes(t, o.Dir)[1].WARCOffset {
		t.Errorf("the spool file gives %v, and the caller's outcome is %+v", err, r.Outcome)
	}
}

func TestAnIndexLargerThanMemorySurvivesARestart(t *testing.T) {
	o := testOptions(t.TempDir())
	var c storage.Commit
	for n := range 60 {
		r := page(n)
		r.CDXJ = fmt.Appendf(r.CDXJ, `,"pad":"%050000d"`, 0)
		c.Records = append(c.Records, r)
	}
	for range 2 {
		s := open(t, o)
		ok(t, s.Commit(c))
		closeUnsealed(t, s)
	}
	ok(t, open(t, o).Close())
	lines := slices.Collect(strings.Lines(string(must(os.ReadFile(files(o.Dir, "*.cdxj")[0])))))
	if !slices.IsSorted(lines) || len(lines) != 120 || len(slices.Compact(lines)) != 120 {
		t.Errorf("want 120 different lines in order, got %d", len(lines))
	}
}

func TestWarcinfoIsValidAndKeepsTextOnItsLine(t *testing.T) {
	var file bytes.Buffer
	ok(t, writeWarcinfo(&file, "a.warc.gz", time.Now().UTC(), settings.Output{Operator: "Bücherei", Description: "news\r\n\r\nsoftware: other\x00"}))
	reader := must(gowarc.NewWarcFileReaderFromStream(bytes.NewReader(file.Bytes()), 0, gowarc.WithStrictValidation()))
	record := must(reader.Next())
	defer record.Close()
	if record.WarcRecord.Type() != gowarc.Warcinfo || len(record.Validation) > 0 {
		t.Errorf("got a %v with faults %v", record.WarcRecord.Type(), record.Validation)
	}
	if text := gunzip(file.Bytes()); !strings.HasSuffix(text, "\r\noperator: Bücherei\r\ndescription: news software: other\r\n\r\n\r\n") {
		t.Errorf("got %q", text)
	}
}

func typicalOutcome() model.Outcome {
	return model.Outcome{
		URL: "http://a.test/articles/1?a=1&b=2", Status: 200, FetchedAt: time.Unix(1e9, 0).In(time.FixedZone("", 3600)),
		Depth: 2, Seed: "http://a.test/", Node: "n1", Parent: "http://a.test/articles/", ContentType: "text/html",
		Size: 30_000, ElapsedMS: 12, Title: "An <article>",
	}
}

func TestLines(t *testing.T) {
	const head = `{"url":"http://a.test/articles/1?a=1&b=2","status":200,"fetched_at":"2001-09-09T01:46:40Z",`
	var e lineEncoder
	for _, c := range []struct{ data, extracted, tail string }{
		{"", "", `"title":"An <article>"}`},
		{"", " { } ", `"title":"An <article>"}`},
		{"[1,\n2]", "{\"text\":\n\"a\"}\n", `"data":[1,2],"text":"a"}`},
		{"", "{\"json_ld\":[\"\xff\"]}", "\"json_ld\":[\"\uFFFD\"]}"},
	} {
		r := storage.Record{Outcome: typicalOutcome(), Extracted: []byte(c.extracted)}
		r.Outcome.Data = model.Data(c.data)
		if got := string(must(e.encode(&r))); !strings.HasPrefix(got, head) || !strings.HasSuffix(got, c.tail+"\n") || !json.Valid([]byte(got)) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	for _, broken := range []string{`{"text":`, `[1]`, ` `} {
		var got model.Outcome
		ok(t, json.Unmarshal(must(e.encode(&storage.Record{Outcome: typicalOutcome(), Extracted: []byte(broken)})), &got))
		if got.ErrorKind != model.ErrExtract || got.Status != 200 {
			t.Errorf("%q: got %+v", broken, got)
		}
	}
}

func TestTheManualNamesEveryField(t *testing.T) {
	manual := string(must(os.ReadFile("../docs/output.md")))
	for _, field := range reflect.VisibleFields(reflect.TypeFor[model.Outcome]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/output.md lacks %s", name)
		}
	}
}

func TestLineAllocations(t *testing.T) {
	var e lineEncoder
	r := storage.Record{Outcome: typicalOutcome()}
	// The race detector makes encoding/json's pool drop items, so take the best run.
	least := 100.0
	for range 20 {
		least = min(least, testing.AllocsPerRun(1, func() { must(e.encode(&r)) }))
	}
	if least > 1 {
		t.Errorf("%v allocations a line, want 1", least)
	}
}

func BenchmarkLine(b *testing.B) {
	var e lineEncoder
	r := storage.Record{Outcome: typicalOutcome()}
	b.ReportAllocs()
	for b.Loop() {
		must(e.encode(&r))
	}
}
