package scope

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/frontier/internal/facts"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

func TestAnUnpacedStandInKeepsRequestsOffItsHost(t *testing.T) {
	cfg := settings.Default()
	serves := func(url string) bool { return strings.HasPrefix(url, "https://example.org/docs/") }
	settings.SetStandIn(&cfg.Fetch, &settings.StandIn{Serves: serves, Host: "example.org", Unpaced: true})
	rules, err := New(cfg, nil)
	if err != nil {
		t.Fatal(err)
	}
	for url, want := range map[string]struct{ queued, subrequest bool }{
		"https://example.org/docs/a.js":      {true, true},
		"https://example.org/a.js":           {false, false},
		"https://www.example.org/a.js":       {false, false},
		"https://example.org:8443/docs/a.js": {false, false},
		"https://cdn.example.org/a.js":       {false, true},
	} {
		known, u := new(facts.Set), urls.Split(url)
		if queued, why := rules.CoversRequisite(known, url, u), rules.WhyNoSubrequest(known, url, u); queued != want.queued || (why == "") != want.subrequest {
			t.Errorf("%s: queued is %v, and a subrequest is refused with %q; want %+v", url, queued, why, want)
		}
	}
}
