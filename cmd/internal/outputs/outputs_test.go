package outputs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// list gives a line for each visit.
func list(t testing.TB, all bool, dirs ...string) (string, error) {
	c, err := Open(t.Context(), dirs)
	if err != nil {
		return "", err
	}
	defer c.Close()
	p, err := NewParser(settings.Default())
	ok(t, err)
	defer p.Close()
	var b strings.Builder
	err = c.Each(t.Context(), p, all, func(v *Visit) error {
		b.WriteString(Line(fmt.Sprintln(v.URL, v.Task, v.Status, v.Title, v.Location)) + "\n")
		return nil
	})
	return b.String(), err
}

func only(format settings.Format) func(*settings.Config) {
	return func(c *settings.Config) { c.Output.Formats, c.Recrawl.Enabled = []settings.Format{format}, true }
}

func TestAnUnchangedPageKeepsItsContent(t *testing.T) {
	for _, format := range []settings.Format{settings.JSONL, settings.WARC} {
		c := outputstest.New(t, only(format))
		c.Visit("/robots.txt", outputstest.Page{Kind: model.KindRobots})
		c.Visit("/b", outputstest.Page{Status: 301, Location: "/a"})
		for _, page := range []outputstest.Page{
			{Body: "<title>One</title>"}, {Body: "<title>Two</title>"}, {Status: 503, Body: "<title>Busy</title>"},
			{Body: "<title>Two</title>"}, {Status: 304},
		} {
			c.Visit("/a", page)
		}
		latest, err := list(t, false, c.Dir)
		if want := "/a 304 Two\n/b 301 /a\n"; err != nil || c.Paths(latest) != want {
			t.Errorf("%s: got %q, %v; want %q", format, latest, err, want)
		}
		all, err := list(t, true, c.Dir)
		if err != nil || strings.Count(all, "\n") != 6 || !strings.HasPrefix(c.Paths(all), "/a 200 One\n/a 200 Two\n/a 503") {
			t.Errorf("%s: all visits are %q, %v", format, all, err)
		}
	}
}

func TestNodesAreMergedByTimeAndTasksKeptApart(t *testing.T) {
	at := func(second int64, task, title string) model.Outcome {
		return model.Outcome{URL: "http://a.test/", FetchedAt: time.Unix(second, 0), Task: task, Title: title, Status: 200}
	}
	one, two, idle := outputstest.New(t, nil), outputstest.New(t, nil), outputstest.New(t, nil)
	one.Add(at(3, "", "late"), at(1, "x", "early"), at(1, "x\x00", "other"))
	two.Add(at(2, "", "early"), at(2, "x", "late"))
	dirs := []string{one.Dir, filepath.Join(two.Dir, "output"), idle.Dir, two.Dir}
	got, err := list(t, false, dirs...)
	if want := "http://a.test/ 200 late\nhttp://a.test/ x 200 late\nhttp://a.test/ x\uFFFD 200 other\n"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
	if all, _ := list(t, true, dirs...); strings.Count(all, "\n") != 5 {
		t.Errorf("a folder named twice gives %q", all)
	}
}

func threePages(t testing.TB, format settings.Format) (name string, data []byte) {
	c := outputstest.New(t, only(format))
	for _, path := range []string{"/1", "/2", "/3"} {
		c.Visit(path, outputstest.Page{Body: "<title>T</title>"})
	}
	listing, err := List([]string{c.Dir})
	ok(t, err)
	data, err = os.ReadFile(listing.Files[0].Path)
	ok(t, err)
	return listing.Files[0].Name, data
}

func TestATornTailIsLeftOutAndOtherDamageIsNamed(t *testing.T) {
	for _, format := range []settings.Format{settings.JSONL, settings.WARC} {
		name, data := threePages(t, format)
		dir := t.TempDir()
		read := func(data []byte) (string, error) {
			ok(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
			return list(t, false, dir)
		}
		whole, _ := read(data)
		var counts []int
		for cut := len(data); cut >= 0; cut -= 23 {
			for _, zeros := range []int{0, 100} {
				got, err := read(slices.Concat(data[:cut], make([]byte, zeros)))
				if err != nil || !strings.HasPrefix(whole, got) {
					t.Fatalf("%s cut at %d, with %d zeros: got %q, %v", format, cut, zeros, got, err)
				}
				counts = append(counts, strings.Count(got, "\n"))
			}
		}
		if !slices.Equal(slices.Compact(counts), []int{3, 2, 1, 0}) {
			t.Errorf("%s: cutting gave %v visits", format, counts)
		}
		copy(data[len(data)/2:], "\x00\x00\x00\x00")
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), name+" is damaged at") {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestLinesAsAnEditorSavesThem(t *testing.T) {
	dir := t.TempDir()
	long := strings.Repeat("x", 2*bufferSize)
	text := "\uFEFF{\"url\":\"http://a/\",\"title\":\"" + long + "\"}\r\n\r\n{\"url\":\"http://b/\"}"
	ok(t, os.WriteFile(filepath.Join(dir, "a.jsonl"), []byte(text), 0o600))
	if got, err := list(t, false, dir); err != nil || got != "http://a/ 0 "+long+"\nhttp://b/ 0\n" {
		t.Errorf("got %.80q, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	empty := t.TempDir()
	for dir, want := range map[string]string{empty: "no *.jsonl", filepath.Join(empty, "typo"): "no folder"} {
		if _, err := list(t, false, dir); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ok(t, os.WriteFile(filepath.Join(empty, "a.jsonl"), []byte(`{"url":"http://a/"}`), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ctx, []string{empty}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTextStaysText(t *testing.T) {
	for in, want := range map[string]string{
		"=1+1": "'=1+1", " @x": "' @x", "+1": "'+1", "-1+1": "'-1+1", "\tx": "'\tx", "\r=1": "'=1", "＝1": "'＝1", "-": "'-",
		"-1.5": "-1.5", "a=1": "a=1", "": "", "a\nb\x1b[0m": "a\nb\uFFFD[0m",
	} {
		if got := Cell(in); got != want {
			t.Errorf("Cell(%q) is %q, want %q", in, got, want)
		}
	}
	if got := Line("a\r\nb\u202e\u009b\xff"); got != "a b\uFFFD\uFFFD" {
		t.Errorf("got %q", got)
	}
}

func FuzzFiles(f *testing.F) {
	for _, format := range []settings.Format{settings.JSONL, settings.WARC} {
		_, data := threePages(f, format)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		dir, name := t.TempDir(), "a.jsonl"
		if bytes.HasPrefix(data, []byte{0x1f}) {
			name = "a.warc.gz"
		}
		ok(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		if _, err := list(t, true, dir); err != nil && !strings.Contains(err.Error(), name+" is damaged") {
			t.Errorf("the error does not name the damage: %v", err)
		}
	})
}
