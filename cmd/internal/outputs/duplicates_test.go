package outputs_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestDeduplicatedResponseIsReadWhole(t *testing.T) {
	for _, formats := range [][]settings.Format{{settings.JSONL, settings.WARC}, {settings.WARC}} {
		site := outputstest.New(t, func(c *settings.Config) {
			c.Output.Formats, c.Output.Deduplicate, c.Output.RotateSize = formats, true, 1
		})
		for _, path := range []string{"/a", "/b", "/b"} {
			site.Visit(path, outputstest.Page{Body: "<title>Same</title>"})
		}
		site.Seal()
		if got := parsedTitles(t, site.Dir); got != "Same,Same," {
			t.Errorf("%v: got the titles %q", formats, got)
		}
		warcs, _ := filepath.Glob(filepath.Join(site.Dir, "output", "*.warc.gz"))
		if err := os.Remove(warcs[0]); err != nil {
			t.Fatal(err)
		}
		if got := parsedTitles(t, site.Dir); got != "" {
			t.Errorf("%v: without the original, got the titles %q", formats, got)
		}
	}
}

// parsedTitles parses the latest visit of each URL that is archived.
func parsedTitles(t *testing.T, dir string) (titles string) {
	t.Helper()
	parser, err := outputs.NewParser(settings.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer parser.Close()
	crawl, err := outputs.Open(t.Context(), []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	defer crawl.Close()
	err = crawl.Each(t.Context(), parser, false, func(v *outputs.Visit) error {
		if !crawl.Archived(v) {
			return nil
		}
		result, err := crawl.Parse(parser, v)
		titles += result.GetTitle() + ","
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return titles
}
