package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

type answer = outputstest.Page

func report(t *testing.T, c *outputstest.Crawl, o Options, wantFaults int) string {
	t.Helper()
	var out bytes.Buffer
	o.Dirs, o.Stdout = []string{c.Dir}, &out
	if result, err := Run(t.Context(), o); err != nil || result.Faults != wantFaults {
		t.Fatalf("got %d faults and %v, want %d, in\n%s", result.Faults, err, wantFaults, &out)
	}
	return c.Paths(out.String())
}

func linking(title, parent string, hrefs ...string) answer {
	body := "<title>" + title + "</title>"
	for _, href := range hrefs {
		body += `<a href="` + href + `">link</a>`
	}
	return answer{Body: body, Parent: parent}
}

func site(t *testing.T, change func(*settings.Config)) *outputstest.Crawl {
	c := outputstest.New(t, change)
	c.Visit("/", linking("Home", "", "/a", "/b", "/dead", "/dead#again", "/ping", "/c"))
	c.Visit("/a", linking("Same", "/", "/dead", "/old"))
	b := linking("Same", "/", "dead")
	b.Body += `<meta name="robots" content="nofollow">`
	c.Visit("/b", b)
	c.Visit("/c", linking("", "/"))
	c.Visit("/dead", answer{Status: 404, Parent: "/"})
	c.Visit("/old", answer{Status: 301, Location: "/older", Parent: "/a"})
	c.Visit("/older", answer{Status: 302, Location: "/dead", Parent: "/old"})
	c.Visit("/ping", answer{Status: 302, Location: "/pong", Parent: "/"})
	c.Visit("/pong", answer{Status: 302, Location: "/ping", Parent: "/ping"})
	return c
}

func TestEveryLinkingPageIsFoundFromWARCOrFacts(t *testing.T) {
	const want = `Broken links (1)
  /dead  404 Not Found
      linked from /  "link"
      linked from /a  "link"
      linked from /a via /old  "link"
      linked from /b  "link"

Redirect loops (1)
  /ping  302 → /pong 302 → /ping
      linked from /  "link"

Redirects (1)
  /old  301 → /older 302 → /dead
      linked from /a  "link"

Duplicate titles (2)
  /a  Same
  /b  Same

Missing titles (1)
  /c

Host       URLs  Broken  Redirects  Size   Mean time
127.0.0.1  9     1       4          `
	for name, change := range map[string]func(*settings.Config){
		"defaults":  nil,
		"only WARC": func(c *settings.Config) { c.Output.Formats = []settings.Format{settings.WARC} },
		"facts": func(c *settings.Config) {
			c.Output.Formats, c.Extract.Facts = []settings.Format{settings.JSONL}, []settings.Fact{settings.FactLinks}
		},
	} {
		got := report(t, site(t, change), Options{}, 2)
		if !strings.HasPrefix(got, "Site:       /\nCrawled:    2") || !strings.Contains(got, "\n\n"+want) ||
			!strings.HasSuffix(got, "\n\n9 URLs on 1 host: 1 broken link, 1 redirect loop.\n") {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestWithoutLinksTheSettingIsNamed(t *testing.T) {
	c := site(t, func(c *settings.Config) { c.Output.Formats = []settings.Format{settings.JSONL} })
	for _, format := range []Format{Text, CSV, HTML} {
		if got := report(t, c, Options{Format: format}, 2); !strings.Contains(got, "output.formats") || !strings.Contains(got, "extract.facts") {
			t.Errorf("%s: got\n%s", format, got)
		}
	}
	if got := report(t, c, Options{}, 2); !strings.Contains(got, "Not Found\n      linked from /\n      linked from /a via /old\n\n") {
		t.Errorf("want the pages on which the links were first found, got\n%s", got)
	}
}

func TestALinkThatWasRemovedIsNoFault(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/", linking("Home", "", "/dead?utm_source=dropped"))
	c.Visit("/dead", answer{Status: 404, Parent: "/"})
	c.Visit("/", answer{Status: 304})
	report(t, c, Options{}, 1)
	c.Visit("/", linking("Home", ""))
	c.Visit("/", answer{Status: 304})
	report(t, c, Options{}, 0)
}

func TestABrokenImageListsEveryPage(t *testing.T) {
	c := outputstest.New(t, func(c *settings.Config) { c.Extract.Facts = []settings.Fact{settings.FactLinks} })
	for _, path := range []string{"/", "/a"} {
		c.Visit(path, answer{Body: `<a href="/a">a</a><img src="/logo.png">`})
	}
	c.Visit("/logo.png", answer{Status: 404, Parent: "/", Kind: model.KindRequisite})
	if got := report(t, c, Options{}, 1); !strings.Contains(got, "linked from /\n      linked from /a\n") {
		t.Errorf("got\n%s", got)
	}
}

func rows(t *testing.T, text string) [][]string {
	t.Helper()
	table, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestWhatCountsAsWhat(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Add(
		model.Outcome{URL: "http://a/forbidden", ErrorKind: model.ErrRobots},
		model.Outcome{URL: "http://a/sitemap.xml", Status: 404, Kind: "sitemap"},
		model.Outcome{URL: "http://a/api", Status: 500, Kind: "task", Task: "t"},
		model.Outcome{URL: "http://a/scan.pdf", Status: 200, ErrorKind: model.ErrExtract},
		model.Outcome{URL: "http://a/app", Status: 200, Rendered: true, SubrequestProblem: "http://a/data: robots.txt forbids it"},
		model.Outcome{URL: "http://a/late", Status: 200, Rendered: true, Truncated: true},
		model.Outcome{URL: "http://a/slow", Status: 200, ElapsedMS: 1000},
		model.Outcome{URL: "http://a/slower", Status: 200, ElapsedMS: 3000, Size: 5000},
		model.Outcome{URL: "http://a/into", Status: 301, Location: "http://a/self"},
		model.Outcome{URL: "http://a/into2", Status: 301, Location: "http://a/self"},
		model.Outcome{URL: "http://a/self", Status: 301, Location: "http://a/self"},
		model.Outcome{URL: "http://b/", Status: 200, Kind: "check", ContentType: "text/html", Size: 9000},
		model.Outcome{URL: "http://c/", Kind: "check", ErrorKind: model.ErrNoSuchHost, Parent: "http://a/"},
	)
	for n := range browserHops + 1 {
		c.Add(model.Outcome{URL: fmt.Sprint("http://a/n", n), Status: 302, Location: fmt.Sprint("http://a/n", n+1)})
	}
	var got []string
	for _, row := range rows(t, report(t, c, Options{Format: CSV, Slow: time.Second, Large: 5000}, 3))[1:] {
		got = append(got, row[0]+" "+row[1])
	}
	want := []string{
		"broken http://c/", "redirect_loop http://a/n0", "redirect_loop http://a/self", "slow http://a/slower", "slow http://a/slow",
		"large http://a/slower", "not_checked http://a/forbidden",
		"incomplete http://a/app", "incomplete http://a/late", "incomplete http://a/scan.pdf", "host a", "host b", "host c",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTextFromSitesStaysText(t *testing.T) {
	const title = "=1+1<script>alert(1)</script>\x1b[2J"
	c := outputstest.New(t, nil)
	c.Add(
		model.Outcome{URL: "http://a/'1", Status: 200, Title: title},
		model.Outcome{URL: "javascript:alert(1)", Status: 200, Title: title},
	)
	shown := strings.Replace(title, "\x1b", "\uFFFD", 1)
	if got := report(t, c, Options{}, 0); strings.Count(got, shown) != 2 {
		t.Errorf("got %q", got)
	}
	if got := rows(t, report(t, c, Options{Format: CSV}, 0))[1][3]; got != "'"+shown {
		t.Errorf("got the cell %q", got)
	}
	doc, err := goquery.NewDocumentFromReader(strings.NewReader(report(t, c, Options{Format: HTML}, 0)))
	// The one script is the report's own.
	if err != nil || doc.Find(`script, a[href^=javascript]`).Length() != 1 || strings.Count(doc.Find("td").Text(), shown) != 2 {
		t.Errorf("got %v and the text %q", err, doc.Text())
	}
}
