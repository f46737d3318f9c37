package outputs

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
)

func sealedCrawl(t *testing.T) *outputstest.Crawl {
	c := outputstest.New(t, nil)
	for _, path := range []string{"/1", "/2", "/3"} {
		c.Visit(path, outputstest.Page{Body: "<title>Title</title>"})
	}
	c.Seal()
	return c
}

func TestAnyCutOfASealedWARCFileIsDamage(t *testing.T) {
	c := sealedCrawl(t)
	path := c.File("*.warc.gz")
	data, err := os.ReadFile(path)
	ok(t, err)
	for _, sizeIsListed := range []bool{true, false} {
		if !sizeIsListed {
			ok(t, os.Remove(c.File("sealed-*.json")))
		}
		ok(t, os.WriteFile(path, data, 0o600))
		_, err := list(t, false, c.Dir)
		ok(t, err)
		for cut := len(data) - 1; cut >= 0; cut -= 7 {
			ok(t, os.Truncate(path, int64(cut)))
			if _, err := list(t, false, c.Dir); !errors.As(err, new(*DamageError)) || !strings.Contains(err.Error(), path) {
				t.Fatalf("cut at %d of %d, size listed %t: got %v", cut, len(data), sizeIsListed, err)
			}
		}
	}
	ok(t, errors.Join(os.Remove(c.File("manifest-*")), os.WriteFile(path, data[:len(data)/3], 0o600)))
	if _, err := list(t, false, c.Dir); !errors.As(err, new(*DamageError)) {
		t.Errorf("with only its index: got %v", err)
	}
}

func TestAChangedSealedLineIsDamage(t *testing.T) {
	c := sealedCrawl(t)
	path := c.File("*.jsonl")
	data, err := os.ReadFile(path)
	ok(t, err)
	ok(t, os.WriteFile(path, bytes.Replace(data, []byte("Title"), []byte("Titel"), 1), 0o600))
	if _, err := list(t, false, c.Dir); err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("got %v", err)
	}
	ok(t, errors.Join(os.Remove(c.File("sealed-*.json")), os.WriteFile(path, data[:len(data)-9], 0o600)))
	if _, err := list(t, false, c.Dir); err == nil || !strings.Contains(err.Error(), "damaged at line 3") {
		t.Errorf("with only the manifest: got %v", err)
	}
}

func TestAMovedFileIsAWarningUnlessItsFolderIsNamed(t *testing.T) {
	c, elsewhere := sealedCrawl(t), t.TempDir()
	name := filepath.Base(c.File("*.warc.gz"))
	ok(t, os.Rename(c.File(name), filepath.Join(elsewhere, name)))
	warnings := func(dirs ...string) (text string) {
		crawl, err := Open(t.Context(), dirs)
		ok(t, err)
		defer crawl.Close()
		crawl.Warn(func(warning string) { text += warning })
		return text
	}
	if alone, both := warnings(c.Dir), warnings(c.Dir, elsewhere); !strings.Contains(alone, name) || both != "" {
		t.Errorf("got %q, and with both folders %q", alone, both)
	}
}
