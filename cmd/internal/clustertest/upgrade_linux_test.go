package clustertest

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var upgrade = flag.Bool("upgrade", false, "also test a rolling upgrade, which compiles the program a second time")

// addField is the part of the next release that puts a field which this release does not know into every message.
const addField = `
func withNewField(e *wire.Envelope) *wire.Envelope {
	e = proto.CloneOf(e)
	outer := e.ProtoReflect()
	inner := outer.Get(outer.WhichOneof(outer.Descriptor().Oneofs().Get(0))).Message()
	inner.SetUnknown([]byte{0xc0, 0x3e, 7}) // field 1000 is 7
	return e
}
`

// buildNextRelease builds the program with one more setting in two tables, and one more field in every message.
func buildNextRelease(t *testing.T) (program string) {
	dir := t.TempDir()
	overlay := map[string]string{}
	edit := func(file, old, replacement, addition string) {
		path, err := filepath.Abs("../../../" + file)
		must(t, err)
		text, err := os.ReadFile(path)
		must(t, err)
		if !strings.Contains(string(text), old) {
			t.Fatalf("%s no longer has %q", file, old)
		}
		overlay[path] = filepath.Join(dir, filepath.Base(file))
		must(t, os.WriteFile(overlay[path], []byte(strings.Replace(string(text), old, replacement, 1)+addition), 0o600))
	}
	const setting = "\nNovelty int `toml:\"novelty\" doc:\"New.\"`"
	edit("internal/settings/settings.go", "type Politeness struct {", "type Politeness struct {"+setting, "")
	edit("internal/settings/host.go", "type Host struct {", "type Host struct {"+setting, "")
	edit("actors/internal/remote/link.go", "proto.Marshal(e)", "proto.Marshal(withNewField(e))", addField)

	text, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), text, 0o600))
	program = filepath.Join(dir, "troupe")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-overlay", filepath.Join(dir, "overlay.json"), "-o", program, "../../troupe")
	if printed, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	return program
}

func TestRollingUpgradeRestartsNoActorAndRepeatsNothing(t *testing.T) {
	if !*upgrade {
		t.Skip("run `make test-upgrade`")
	}
	next := buildNextRelease(t)
	l := newLab(t, 3).withLongPermit()
	l.keys["host"] = inline(`[{match = "a.test", concurrency = 1}]`)
	start(l.nodes...)
	l.awaitCrawling()
	restart := func(n *node) {
		terminate(n)
		start(n)
		l.awaitBalanced(l.nodes...)
		l.awaitCrawling()
	}
	for _, n := range l.nodes {
		n.program, n.keys["politeness.novelty"] = next, 5
		restart(n)
	}

	behind := l.nodes[0]
	behind.program = ""
	clear(behind.keys)
	restart(behind)
	behind.awaitNote("ignores the cluster's politeness.novelty")

	l.finishAndCheck(exactlyOnce, l.nodes...)
	for _, n := range l.nodes {
		if log := n.log(); strings.Contains(log, "taking up the cluster's settings") || strings.Contains(log, "differ from its file") {
			t.Errorf("%s takes the other release's settings for different ones", n.name)
		}
	}
}
