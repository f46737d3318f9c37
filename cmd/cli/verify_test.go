package cli

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
)

func TestExitCodesForAMovedAndADamagedFile(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", outputstest.Page{Body: "<title>Home</title>"})
	c.Seal()
	t.Chdir(t.TempDir())
	warc := c.File("*.warc.gz")
	name := filepath.Base(warc)
	troupe(t, exitOK, "verify", c.Dir)

	if err := os.Rename(warc, name); err != nil {
		t.Fatal(err)
	}
	troupe(t, exitOK, "verify", c.Dir, ".")
	for command, code := range map[string]int{"verify": exitFaults, "export": exitOK, "report": exitOK} {
		mentions(t, fmt.Sprint(troupe(t, code, command, c.Dir)), name)
	}

	if err := os.Truncate(name, 500); err != nil {
		t.Fatal(err)
	}
	for command, code := range map[string]int{"verify": exitFaults, "export": exitFailed, "report": exitFailed, "export --out a.wacz": exitFailed} {
		mentions(t, fmt.Sprint(troupe(t, code, append(strings.Fields(command), c.Dir, ".")...)), name+" is damaged")
	}
}

func TestFlagsThatAMirrorOrWACZCannotTake(t *testing.T) {
	t.Chdir(t.TempDir())
	for flags, remedy := range map[string]string{
		"--format mirror": "--out", "--format wacz": "--out site.wacz", "--out a.wacz.gz": "ends in .wacz", "--out a.warc.gz": "site.wacz",
		"--format mirror --out a --all": "remove --all", "--out a.wacz --changed-since 1h": "--changed-since does not apply",
	} {
		mentions(t, fmt.Sprint(troupe(t, exitUsage, strings.Fields("export "+flags)...)), remedy)
	}
}

func TestVerifyingAWACZ(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", outputstest.Page{Body: "<title>Home</title>"})
	c.Seal()
	t.Chdir(t.TempDir())
	troupe(t, exitOK, "export", c.Dir, "--out", "a.wacz")
	mentions(t, fmt.Sprint(troupe(t, exitOK, "verify", "a.wacz")), "4 files")
	mentions(t, fmt.Sprint(troupe(t, exitFailed, "export", "a.wacz")), "a.wacz is a file")
	whole, err := os.ReadFile("a.wacz")
	if err != nil {
		t.Fatal(err)
	}
	// repack gives one entry other content, or none, as a ZIP tool would: the ZIP file's own checksums stay right.
	repack := func(name, content string) string {
		var out strings.Builder
		from, err := zip.NewReader(bytes.NewReader(whole), int64(len(whole)))
		if err != nil {
			t.Fatal(err)
		}
		to := zip.NewWriter(&out)
		for _, entry := range from.File {
			if entry.Name != name {
				err = errors.Join(err, to.Copy(entry))
			}
		}
		if content != "" {
			err = errors.Join(err, to.AddFS(fstest.MapFS{name: {Data: []byte(content)}}))
		}
		if err := errors.Join(err, to.Close()); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	for want, damaged := range map[string]string{
		"cut short":                             string(whole[:len(whole)/2]),
		"pages/pages.jsonl is damaged":          strings.Replace(string(whole), "Home", "Hume", 1),
		"pages/pages.jsonl is missing":          repack("pages/pages.jsonl", ""),
		"pages.jsonl does not have the SHA-256": repack("pages/pages.jsonl", "{}"),
		"extra is not listed":                   repack("extra", "x"),
		"datapackage.json cannot be read":       repack("datapackage.json", ""),
	} {
		if err := os.WriteFile("b.wacz", []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		mentions(t, fmt.Sprint(troupe(t, exitFaults, "verify", "b.wacz")), want)
	}
}
