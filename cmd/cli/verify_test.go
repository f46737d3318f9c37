package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
		"--format mirror": "--out", "--format wacz": "--out site.wacz", "--out a.wacz.gz": "ends in .wacz",
		"--format mirror --out a --all": "remove --all", "--out a.wacz --changed-since 1h": "--changed-since does not apply",
	} {
		mentions(t, fmt.Sprint(troupe(t, exitUsage, strings.Fields("export "+flags)...)), remedy)
	}
}
