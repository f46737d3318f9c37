package facts

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func parsed(t *testing.T, page string) *html.Node {
	t.Helper()
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func script(text string) string { return `<script type="application/ld+json">` + text + `</script>` }

func TestJSONLDIsMended(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": "b, ] // c"}`:                        `[{"a":"b, ] // c"}]`,
		"{\"a\": \"b\n\tc\"}":                       `[{"a":"b\u000a\u0009c"}]`,
		`<!-- {"a": "<!-- b -->"} -->`:              `[{"a":"<!-- b -->"}]`,
		"//<![CDATA[\n[{\"a\": [[1]]}]\n//]]>":      `[[{"a":[[1]]}]]`,
		`/*<![CDATA[*/{"a": 1}/*]]>*/`:              `[{"a":1}]`,
		`<![CDATA[{"a": 1}]]>`:                      `[{"a":1}]`,
		`{"a": [1, 2, ],, "b": "c,}", };`:           `[{"a":[1,2],"b":"c,}"}]`,
		"{\"a\": \"http://h/\", // one\n \"b\": 2}": `[{"a":"http://h/","b":2}]`,
		`{"a": "it\'s 5\d \"b\" \\",}`:              `[{"a":"it's 5\\d \"b\" \\"}]`,
		`{"a": 1}, {"b": 2}`:                        `[{"a":1} {"b":2}]`,
		`{&quot;a&quot;: 1}`:                        `[{"a":1}]`,
		"// the shop's \"data\" [1]\n{\"a\": 1}":    `[{"a":1}]`,
		`{"a": }`:                                   `[]`,
		`{"a": "b`:                                  `[]`,
	} {
		if got := fmt.Sprintf("%s", slices.Collect(JSONLD(parsed(t, script(text))))); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestAnyScriptGivesValidJSONOrNothing(t *testing.T) {
	parts := []string{"{", "}", "[", "]", `"`, `"a"`, `"author"`, `"@graph"`, ":", ",", "1", "null", `\`, "\n", "/*", "*/", "//", "<![CDATA[", "]]>"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		var text string
		for range random.IntN(10) {
			text += parts[random.IntN(len(parts))]
		}
		var values []json.RawMessage
		yieldValues(text, func(value json.RawMessage) bool { values = append(values, value); return true })
		for _, value := range values {
			if !json.Valid(value) || strings.Contains(string(value), "\n") {
				t.Fatalf("%q gave %q", text, value)
			}
		}
		if _, err := thingsIn(slices.Values(values), func(int) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
}

func TestALongListInJSONLDTakesLittleMemory(t *testing.T) {
	page := script("["+strings.Repeat("{},", 2*maxParts)+"{}]") + script(`{"@type": "Article", "author": "Ann Lee"}`)
	doc := parsed(t, page)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	credit, err := Credits(doc, func(int) error { return nil })
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; err != nil || credit.Author != "Ann Lee" || took > uint64(20*len(page)) {
		t.Errorf("got %+v, %v, with %d bytes for a page of %d", credit, err, took, len(page))
	}
}

func TestCredits(t *testing.T) {
	const story = "<p>The bridge was closed on 2 March 2019, and it has taken the builders until now to mend the arches, the railings, the lamps and the road itself.</p>"
	ann := Credit{"Ann Lee", "2024-05-03"}
	for _, c := range []struct {
		why, page string
		want      Credit
	}{
		{"JSON-LD, in the page's time zone", script(`{"@type": "NewsArticle", "author": "By Ann Lee", "datePublished": "2024-05-03T23:30:00-08:00"}`), ann},
		{"a graph with references", script(`{"@graph": [{"@type": "WebPage", "datePublished": "2020-01-01"},
			{"@type": ["BlogPosting"], "name": 5, "author": [{"@id": "#a"}, {"name": "Bo &amp; Co"}], "datePublished": "2024-05-03"}, {"@id": "#a", "name": "Ann Lee"}]}`),
			Credit{"Ann Lee, Bo & Co", "2024-05-03"}},
		{"a review is not the page", script(`{"@type": "Review", "author": "Bo", "datePublished": "2020-01-01"}`), Credit{}},
		{"meta elements", `<meta property="article:author" content="https://h/ann"><meta name="DC.Creator" content="Ann Lee"><meta property="article:published_time" content="2024-05-03">`, ann},
		{"the site's name yields to a byline", `<meta property="og:site_name" content="News"><meta name="author" content="News"><h1>Bridge</h1><p>By Ann Lee | May 3rd, 2024</p>`, ann},
		{"microdata", `<h1>Bridge</h1><span itemprop=author><b>Dr</b> <span itemprop=name>Ann Lee</span></span><time itemprop=datePublished datetime=2024-05-03>Friday</time>`, ann},
		{"an update is not the publication", `<h1>Bridge</h1><p>Updated <time datetime=2025-01-01>today</time><p>Von Ann Lee<p>3. Mai 2024`, ann},
		{"a thread's first post", `<h1>Help</h1><div class=post><a class=username href=/u>Ann Lee</a><p>Joined: 1 May 2010<p class=date>3 May 2024</div><div class=post><a class=username href=/u>Bo</a></div>`, ann},
		{"other works", `<h1>Bridge</h1>` + story + `<div class=related><p>By Bo Chan<p><time datetime=2020-01-01>1 January 2020</time></div>`, Credit{}},
		{"a sentence that begins with by", `<h1>Bridge</h1><p>By signing up you agree to our terms.`, Credit{}},
		{"a form's label", `<h1>Bridge</h1><form><p class=comment-form-author><label>Name *</label></form>`, Credit{}},
	} {
		if got, err := Credits(parsed(t, c.page), func(int) error { return nil }); got != c.want || err != nil {
			t.Errorf("%s: got %+v, %v", c.why, got, err)
		}
	}
}

func TestCreditsStopWithTheBudget(t *testing.T) {
	spent := errors.New("spent")
	if _, err := Credits(parsed(t, "<p>a"), func(int) error { return spent }); !errors.Is(err, spent) {
		t.Errorf("got %v", err)
	}
}

func TestDates(t *testing.T) {
	for want, texts := range map[string][]string{
		"2024-09-23": {"2024-09-23T01:00:00Z", "2024/9/23", "20240923", "Sept. 23, 2024", "Mon, 23 Sep 2024 10:00 GMT", "23rd of September 2024",
			"23 de septiembre de 2024", "23.09.2024", "9/23/2024", "23/9/2024", "2024年9月23日", "23 Sep 2024, changed 2025-01-01"},
		"": {"3/4/2024", "2024-02-30", "0001-01-01T00:00:00", "1970-01-01", "Room 12, 2024", "2024"},
	} {
		for _, text := range texts {
			if got := dateIn(text); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}
