package cli

import (
	"strings"
	"testing"
)

func TestAuditShowsNewFaultsFirst(t *testing.T) {
	saveTree(t, map[string]string{"site/index.html": strings.Repeat("<a href=a-known></a>\n", 12)})
	_, log := troupe(t, exitFaults, "audit", "site", "--offline", "--out", "known.json")
	mentions(t, log, "broken link http://localhost/a-known in site/index.html:1 and 11 more places")

	save(t, "site/other.html", "<a href=b-new></a>")
	out, log := troupe(t, exitFaults, "audit", "site", "--offline", "--baseline", "known.json")
	mentions(t, log, "1 new fault:\n  broken link http://localhost/b-new in site/other.html:1\n")
	mentions(t, out, "Broken links (2)\n  http://localhost/b-new", "and 2 more")

	out, _ = troupe(t, exitFaults, "audit", "site", "--offline", "--baseline", "known.json", "--base", "https://example.org/")
	mentions(t, out, "The baseline is of http://localhost/")
}

func TestFaultsOfPagesThatWereLeftOutAreNotMended(t *testing.T) {
	saveTree(t, map[string]string{"site/index.html": "<a href=gone></a>", "site/old.html": "<a href=still-gone></a><a href=htp://a></a>"})
	troupe(t, exitFaults, "audit", "site", "--offline", "--out", "known.json")
	save(t, "site/index.html", "<p>Mended")
	got := reportOf(t, exitOK, "audit", "site", "--offline", "--baseline", "known.json", "--exclude", "old")
	if len(got.Mended) != 1 || got.Mended[0].URL != "http://localhost/gone" {
		t.Errorf("mended: %v", got.Mended)
	}
}
