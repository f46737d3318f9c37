package clustertest

import (
	"path/filepath"
	"testing"
)

func (n *node) startWith(flags ...string) {
	n.launch(n.lab.command(append([]string{"run", "--continue", "--dir", n.name}, flags...)...))
}

func TestRevisitOnOneNodeCoversTheClusterThroughAKill(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	start(l.nodes...)
	l.finishAndCheck(exactlyOnce, l.nodes...)
	pages, first := len(l.output()), l.nodes[0]

	first.startWith("--revisit")
	l.nodes[1].startWith()
	l.nodes[2].startWith()
	before := l.site.count("")
	l.until("some pages are visited again", func() bool { return l.site.count("") > before+siteHosts })
	kill(l.nodes...)
	for range 2 { // the first run does the rest, and the second has nothing to do
		for _, n := range l.nodes {
			n.startWith()
		}
		awaitExit(l.nodes...)
	}
	output := l.output()
	for url, lines := range output {
		if len(lines) != 2 || len(output) != pages {
			t.Errorf("%s has %d lines, among %d URLs of %d", url, len(lines), len(output), pages)
		}
	}
	l.contains(first.log(), "Last revisit", "Nothing to do")

	for _, n := range l.nodes {
		n.startWith("--fresh")
	}
	awaitExit(l.nodes...)
	if old, _ := filepath.Glob(filepath.Join(l.dir, "*", "old-*", "state")); len(old) != len(l.nodes) || len(l.output()) != pages {
		t.Errorf("after --fresh the output has %d URLs of %d, and these are set aside: %v", len(l.output()), pages, old)
	}
}
