package report

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/model"
)

// expectFindings compares the findings of the given kinds, each as its kind and its URL.
func expectFindings(t *testing.T, c *outputstest.Crawl, o Options, faults int, want ...string) {
	t.Helper()
	o.Format = JSON
	var file struct{ Findings, Mended []findingID }
	if err := json.Unmarshal([]byte(report(t, c, o, faults)), &file); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range file.Findings {
		if f.Kind != missingTitle.String() && f.Kind != redirect.String() {
			got = append(got, f.Kind+" "+f.URL)
		}
	}
	for _, f := range file.Mended {
		got = append(got, "mended "+f.URL)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestFragmentsAreFoundAsABrowserWould(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", linking("", "",
		"/a#id", "/a#name", "/a#caf%C3%A9", "/a#50%", "/a#x%20y", "/a#TOP", "/a#", "/a#:~:text=x", "/a#/route", "/a#!route", "/a#page=2", "/a#action%3Dopen",
		"/moved#id", "/to-id#any", "/forwards#any", "/unvisited#any", "/app#any",
		"/a#ID", "/a#input", "/a#template", "/a#comment", "/moved#gone", "/short#gone", "/to-gone#id", "#own"))
	c.Visit("/a", answer{Body: `<p id=id><a name=name></a><p id="caf&eacute;"><p id="50%"><p id="x%20y">
		<input name=input><template><p id=template></template><!-- <p id=comment> -->`})
	c.Visit("/moved", answer{Status: 301, Location: "/a"})
	c.Visit("/to-id", answer{Status: 301, Location: "/a#id"})
	c.Visit("/to-gone", answer{Status: 301, Location: "/a#gone"})
	c.Visit("/forwards", answer{Body: `<meta http-equiv=refresh content="0; url=/a">`})
	c.Visit("/short", answer{Body: `<h1 id=stub>Stub</h1><script src=/theme.js></script>`})
	c.Visit("/app", answer{Body: `<div id=root></div><script src=/app.js></script>`})
	var want []string
	for _, link := range []string{"/#own", "/a#ID", "/a#comment", "/a#input", "/a#template", "/moved#gone", "/short#gone", "/to-gone#id"} {
		want = append(want, "missing_fragment "+link)
	}
	want = append(want, "not_checked /app#any")
	expectFindings(t, c, Options{}, 0, want...)
	expectFindings(t, c, Options{FailOn: AuditFaults()}, 8, want...)
}

func TestDecodeFragmentUndoesEscaping(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		name := make([]byte, random.IntN(8))
		for i := range name {
			name[i] = "%%25a Fé\xff"[random.IntN(10)]
		}
		if got := decodeFragment(url.PathEscape(string(name))); got != string(name) || !nameSet([]string{got})[decodeFragment(got)] {
			t.Fatalf("%q becomes %q", name, got)
		}
	}
}

func TestWhichAddressesAreInvalid(t *testing.T) {
	for _, href := range strings.Fields(`htp://a htps://a ttps://a HTTPS:// http://[a http://a:b/ //a:b hhtp://a httpd://a malto:a localhost:3000/a example.org:80 C:\a`) {
		if whyInvalid(href) == "" {
			t.Errorf("%s passes", href)
		}
	}
	for _, href := range strings.Fields(`mailto:a tel:123 sms:123 javascript:; ftp://a sftp://a ssh://a smtp://a rtsp://a git+https://a about:blank vscode://a com.example.app://a`) {
		if why := whyInvalid(href); why != "" {
			t.Errorf("%s: %s", href, why)
		}
	}
}

func TestRefusalsAreNoFaults(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", linking("", "", "/own", "/challenge", "/down", MaskedMailPath+"#ab"))
	c.Visit("/own", answer{Status: 403})
	c.Visit("/challenge", answer{Status: 503, Body: "<title>Just a moment...</title>"})
	c.Visit("/down", answer{Status: 503, Kind: model.KindCheck})
	c.Visit(MaskedMailPath, answer{Status: 404})
	want := []string{"broken /down", "broken /own", "broken http://dead/", "not_checked /challenge"}
	for _, status := range []int{401, 403, 429, 999} {
		c.Add(model.Outcome{URL: fmt.Sprint("http://b/", status), Status: status, Kind: []string{"check", "requisite"}[status%2]})
		want = append(want, fmt.Sprint("not_checked http://b/", status))
	}
	c.Add(
		model.Outcome{URL: "http://busy/", Kind: "check", ErrorKind: model.ErrGivenUp, Error: "gave up on its host: robots.txt: 503 Service Unavailable"},
		model.Outcome{URL: "http://dead/", Kind: "check", ErrorKind: model.ErrGivenUp, Error: "gave up on its host: robots.txt: dial tcp 10.0.0.1:403: refused"},
	)
	expectFindings(t, c, Options{}, 3, append(want, "not_checked http://busy/")...)
}

type hostsByName map[string]WaitingHost

func (h hostsByName) Find(name string) WaitingHost { return h[name] }

func TestOnlyTheSitesOwnQueueIsUnfinished(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", linking("", "", "http://busy/", "http://down/", "http://excluded/"))
	hosts := hostsByName{"busy": {Queued: 1}, "down": {Queued: 1, Down: true}, "127.0.0.1": {Queued: 3}}
	o := Options{Queue: Queue{URLs: 5, Exact: true}, Waiting: hosts}
	expectFindings(t, c, o, 1, "broken http://down/", "not_checked http://busy/")
	if got := report(t, c, o, 1); !strings.Contains(got, "Unfinished: 3 URLs still queued") {
		t.Errorf("got\n%s", got)
	}
}

func TestOptionalLinksFailOnlyWhenAsked(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", answer{Body: `<link rel=canonical href=/home><meta property=og:image content=/both.png><img data-src=/lazy.png src=/both.png>`})
	c.Visit("/home", answer{Status: 404, Parent: "/"})
	c.Add(
		model.Outcome{URL: c.URL + "/both.png", Status: 404, Parent: c.URL + "/", Kind: "requisite", Requisite: "og_image"},
		model.Outcome{URL: c.URL + "/lazy.png", Status: 404, Parent: c.URL + "/", Kind: "requisite", Requisite: "lazy_image"},
		model.Outcome{URL: c.URL + "/module.js", Status: 404, Parent: c.URL + "/app.js", Kind: "requisite", Requisite: "import"},
		model.Outcome{URL: c.URL + "/favicon.ico", Status: 500, Parent: c.URL + "/", Kind: "requisite", Requisite: "favicon"},
	)
	want := []string{"broken /both.png", "broken /home", "broken /lazy.png", "broken /module.js"}
	expectFindings(t, c, Options{}, 1, want...)
	expectFindings(t, c, Options{FailOn: []Kind{broken}}, 4, want...)
}

func TestOrphansOfASitemap(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", linking("", "", "/moved"))
	c.Visit("/moved", answer{Status: 301, Location: "/linked"})
	c.Visit("/linked", answer{Body: "<link rel=canonical href=/alone>"})
	c.Visit("/alone", linking("", "", "/alone"))
	c.Visit("/map.xml", answer{Kind: model.KindSitemap, Body: fmt.Sprintf(
		"<urlset><url><loc>%[1]s/</loc></url><url><loc>%[1]s/linked</loc></url><url><loc>%[1]s/alone</loc></url></urlset>", c.URL)})
	expectFindings(t, c, Options{}, 0, "orphan /alone")
	expectFindings(t, c, Options{Queue: Queue{URLs: 1}}, 0)
}

func TestIgnoreAcceptAndBaseline(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", linking("", "", "/new", "/old", "/unvisited"))
	c.Visit("/new", answer{Status: 410})
	c.Visit("/old", answer{Status: 404})
	expectFindings(t, c, Options{Accept: []int{410}}, 1, "broken /old")
	expectFindings(t, c, Options{Ignore: []*regexp.Regexp{regexp.MustCompile("/old$")}}, 1, "broken /new")

	path := filepath.Join(t.TempDir(), "known.json")
	text := "\uFEFF" + fmt.Sprintf(`{"findings": [{"finding": "broken", "url": "%[1]s/old"}, {"finding": "broken", "url": "%[1]s/mended"},
		{"finding": "broken", "url": "%[1]s/unvisited"}, {"finding": "slow", "url": "%[1]s/", "fault": false}]}`, c.URL)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	baseline, err := ReadBaseline(path)
	if err != nil {
		t.Fatal(err)
	}
	expectFindings(t, c, Options{Baseline: baseline}, 1, "broken /new", "broken /old", "mended /mended")
}

func TestHTMLHasOneRowForEachFinding(t *testing.T) {
	doc, err := goquery.NewDocumentFromReader(strings.NewReader(report(t, site(t, nil), Options{Format: HTML}, 2)))
	if err != nil {
		t.Fatal(err)
	}
	if rows := doc.Find("#broken tbody tr"); rows.Length() != 1 || rows.Find("details li").Length() != 4 {
		t.Errorf("got %d rows with the text %q", rows.Length(), rows.Text())
	}
}
