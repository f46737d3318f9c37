package cli

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestTheEndingOfOutChoosesFormatAndCompression(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("crawl/output", 0o700); err != nil {
		t.Fatal(err)
	}
	save(t, "crawl/output/troupe-20260101000000-a-00000.jsonl",
		`{"url":"http://a.test/","status":200,"fetched_at":"2026-01-01T00:00:00Z","title":"Café"}`+"\n")
	plain := func(r io.Reader) (io.Reader, error) { return r, nil }
	gunzip := func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	unzstd := func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) }
	for _, c := range []struct {
		command, out string
		decode       func(io.Reader) (io.Reader, error)
		start        string
	}{
		{"export", "a.jsonl.gz", gunzip, `{"url"`},
		{"export", "a.CSV.zst", unzstd, "url,status"},
		{"export", "a.txt", plain, `{"url"`},
		{"export --format csv", "a.xml", plain, "url,status"},
		{"export --excel", "a.txt", plain, "\ufeffurl,status"},
		{"export --excel", "a.csv.gz", gunzip, "\ufeffurl,status"},
		{"report --excel", "b.csv", plain, "\ufefffinding,"},
		{"report", "b.html.gz", gunzip, "<!"},
	} {
		troupe(t, exitOK, append(strings.Fields(c.command), "--out", c.out)...)
		stored, err := os.ReadFile(c.out)
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := c.decode(bytes.NewReader(stored))
		if err != nil {
			t.Fatal(c.out, err)
		}
		if text, err := io.ReadAll(decoded); err != nil || !strings.HasPrefix(string(text), c.start) {
			t.Errorf("%s --out %s wrote %.60q, %v; want it to start with %q", c.command, c.out, text, err, c.start)
		}
	}
}
