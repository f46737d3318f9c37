package extract

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// tryTable applies a table, given as its TOML keys, to a page or to a JSON answer.
func tryTable(t *testing.T, within *budget.Budget, keys, body string) (Result, error) {
	t.Helper()
	given := settings.Table{Name: "t"}
	if _, err := toml.Decode(keys, &given); err != nil {
		t.Fatal(err)
	}
	e, err := New(settings.Extract{Tables: []settings.Table{given}, MarkdownLinks: true}, within)
	if err != nil {
		t.Fatal(err)
	}
	page := Page{URL: here, HTML: []byte(body), Base: new(urls.Base)}
	page.Base.Reset(here, nil)
	if settings.ReadsJSON(given) {
		return e.ExtractJSON(t.Context(), page)
	}
	return e.Extract(t.Context(), page)
}

func readTable(t *testing.T, keys, body string) (rows string, _ Result) {
	t.Helper()
	result, err := tryTable(t, extracttest.Budget(), keys, body)
	if err != nil {
		t.Fatalf("%s: %v", keys, err)
	}
	return strings.Trim(fmt.Sprintf("%s", result.Content.Tables["t"]), "[]"), result
}

const productPage = `<html lang=de><meta itemprop=price content="12.50"><h1> Blue <b>pot</b> </h1>
<p class=price><del>1.999,00 €</del> <ins>1.299 €</ins></p><p class=sup>$1,212<sup><span>99</span></sup></p>
<p class=split><span>12</span><span>99</span></p><p class=spaced><b>12</b>
<b>,</b>
<b>99</b></p>
<ul><li>red<li>500 g<li>700 g</ul><img src="data:,x" data-src="../i.jpg"><h2><a href="/more#top">More</a></h2><button disabled>Buy</button>
<time datetime="2024-05-03T10:00">yesterday</time><div id=about><p>A <a href=x>fine</a> pot &amp; lid</p></div>
<table><tr><th>Weight<td>about 300 g</table><i data-item='{"id": 7}'></i>
<script type=application/ld+json>{"@type": "Organization", "name": "Shop"}</script>
<script type=application/ld+json>{"@graph": [{"@type": "Product", "name": "Pot", "sku": "007", "image": ["/a.jpg", {"url": "/b.jpg"}],
  "offers": [{"price": "9.90", "availability": "https://schema.org/InStock"}],}]}</script>
<script id=data>{"props": {"z": {"id": 12345678901234567890}, "a": {"id": 2}, "about": "<p>Very <b>fine</b></p>", "tags": ["x", "y"]}}</script>
<script id=state>window["s"] = window["s"] || {}; window["s"].shop = {"stock": 4};</script>`

func TestColumns(t *testing.T) {
	for keys, want := range map[string]string{
		`css = "h1"`:             `"Blue pot"`,
		`css = "h6"`:             `null`,
		`css = "h6", all = true`: `[]`,
		`css = "li", all = true, type = "number"`:                     `[null,500,700]`,
		`css = "li", regex = '(\d+) g'`:                               `"500"`,
		`css = "li", regex = '\d+ g'`:                                 `"500 g"`,
		`css = ".price ins", type = "number"`:                         `1299`,
		`css = ".price ins", type = "number", decimal = "."`:          `1.299`,
		`css = ".price", type = "number"`:                             `null`,
		`css = ".sup", type = "number"`:                               `1212.99`,
		`css = ".split", type = "number"`:                             `null`,
		`css = ".sup", regex = '\$([\d.,]+)', type = "number"`:        `1212.99`,
		`css = ".split", regex = '\d+', type = "number"`:              `null`,
		`css = ".spaced", type = "number"`:                            `12.99`,
		`css = "[itemprop=price]", type = "number"`:                   `12.5`,
		`css = "img", attribute = "data-src", type = "url"`:           `"http://h/i.jpg"`,
		`css = "img", type = "url"`:                                   `"http://h/i.jpg"`,
		`css = "h2", type = "url"`:                                    `"http://h/more#top"`,
		`css = "a", attribute = "href"`:                               `"http://h/more#top"`,
		`css = "button", attribute = "disabled", type = "bool"`:       `true`,
		`css = "time", type = "date"`:                                 `"2024-05-03"`,
		`css = "#about", type = "html"`:                               `"<p>A <a href=\"x\">fine</a> pot &amp; lid</p>"`,
		`css = "#about", type = "markdown"`:                           `"A [fine](http://h/dir/x) pot & lid"`,
		`xpath = "//th[.='Weight']/following-sibling::td"`:            `"about 300 g"`,
		`xpath = "//h2 | //h1", all = true`:                           `["Blue pot","More"]`,
		`xpath = "//img/@data-src", type = "url"`:                     `"http://h/i.jpg"`,
		`xpath = "//h1/text()", all = true`:                           `["Blue"]`,
		`xpath = "count(//li)"`:                                       `3`,
		`xpath = "boolean(//video)"`:                                  `false`,
		`json_ld = "$.sku"`:                                           `"007"`,
		`json_ld = "$.name", all = true`:                              `["Shop","Pot"]`,
		`json_ld = "$[?@['@type']=='Product'].name"`:                  `"Pot"`,
		`json_ld = "$.image", type = "url"`:                           `"http://h/a.jpg"`,
		`json_ld = "$.image", type = "url", all = true`:               `["http://h/a.jpg","http://h/b.jpg"]`,
		`json_ld = "$.offers..price", type = "number", all = true`:    `[9.9]`,
		`json_ld = "$..availability", type = "bool"`:                  `true`,
		`css = "#data", json = "$..id", all = true`:                   `[12345678901234567890,2]`,
		`css = "#data", json = "$.props.a.id", type = "text"`:         `"2"`,
		`css = "#data", json = "$.props.a"`:                           `{"id":2}`,
		`css = "#data", json = "$.props.tags", all = true`:            `["x","y"]`,
		`css = "#data", json = "$.props.about", type = "markdown"`:    `"Very **fine**"`,
		`css = "script", json = "$.stock"`:                            `4`,
		`css = "[data-item]", attribute = "data-item", json = "$.id"`: `7`,
	} {
		if got, _ := readTable(t, `columns = [{ name = "c", `+keys+` }]`, productPage); got != `{"c":`+want+`}` {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestRows(t *testing.T) {
	const list = `<h1>Pots</h1><ul><li data-id=1><b>Blue</b><li class=ad><li data-id=2><b>Red</b></ul>
<script id=d>{"by_id": {"9": {"n": "z"}, "1": {"n": "y"}, "5": {"n": "x"}}}</script>
<script type=application/ld+json>{"itemListElement": [{"name": "A"}, {"name": "B"}]}</script>`
	for _, c := range []struct{ rows, columns, body, want string }{
		{`css = "li"`, `{name = "z", css = "b", required = true}, {name = "a", attribute = "data-id"}`, list, `{"z":"Blue","a":"1"} {"z":"Red","a":"2"}`},
		{`xpath = "//li[b]"`, `{name = "n", xpath = "./b"}, {name = "h", xpath = "//h1"}`, list, `{"n":"Blue","h":"Pots"} {"n":"Red","h":"Pots"}`},
		{`css = "#d", json = "$.by_id.*"`, `{name = "n", json = "$.n"}, {name = "h", css = "h1"}`, list, `{"n":"z","h":"Pots"} {"n":"y","h":"Pots"} {"n":"x","h":"Pots"}`},
		{`json_ld = "$.itemListElement[*]"`, `{name = "a", json = "$.name"}, {name = "b", json_ld = "$.name"}`, list, `{"a":"A","b":"A"} {"a":"B","b":"B"}`},
		{`json = "$.items"`, `{name = "v", json = "$.v"}`, `{"items": [{"v": 1.50}, {"v": null}, null, {"v": true}]}`, `{"v":1.50} {"v":null} {"v":true}`},
		{`json = "$[?@.v > 1]"`, `{name = "v", json = "$.v"}`, `[{"v": 1}, {"v": 2}]`, `{"v":2}`},
	} {
		if got, _ := readTable(t, "rows = {"+c.rows+"}\ncolumns = ["+c.columns+"]", c.body); got != c.want {
			t.Errorf("%s: got %s, want %s", c.rows, got, c.want)
		}
	}
}

func TestNothingIsLostWithoutACount(t *testing.T) {
	_, result := readTable(t, `rows = { css = "li" }
columns = [{ name = "price", css = "b", type = "number", required = true }, { name = "typo", css = "u" }]`, `<li><b>1.299</b><li><b>Ask</b><li><b>5</b><li>`)
	want := []status.SelectorCounts{
		{Part: status.PartRows, Table: "t", Tried: 1, Matched: 1, Rows: 1},
		{
			Part: status.PartColumn, Table: "t", Name: "price", Tried: 4, Matched: 3, Dropped: 3,
			Ambiguous: 1, AmbiguousExample: `"1.299" at ` + here, Unreadable: 1, UnreadableExample: `"Ask" at ` + here,
		},
		{Part: status.PartColumn, Table: "t", Name: "typo", Tried: 4},
	}
	if !slices.Equal(result.Selectors, want) {
		t.Errorf("got  %+v\nwant %+v", result.Selectors, want)
	}
}

func TestFieldsItemsAndFollowAreCounted(t *testing.T) {
	result, err := run(t, settings.Extract{
		Follow: "a.next", Fields: map[string]string{"h": "h1"}, Items: settings.Items{Selector: "li", Fields: map[string]string{"n": "b"}},
		Rules: []settings.Rule{{Match: "/other", Follow: "a"}},
	}, Page{URL: here, HTML: []byte(`<h1>A</h1><li><b>x</b><li>`)})
	var got []string
	for _, c := range result.Selectors {
		got = append(got, fmt.Sprintf("%s %d/%d", c.Name, c.Matched, c.Tried))
	}
	want := []string{"extract.rule[1].match 0/1", "extract.follow 0/1", "extract.fields.h 1/1", "extract.items.fields.n 1/2", "extract.items.selector 1/1"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPagingEnds(t *testing.T) {
	const keys = "rows = { json = '$.items[*]' }\nnext = { json = '$.next', param = 'after' }\ncolumns = [{ name = 'v', json = '$.v', required = true }]"
	for answer, want := range map[string]string{
		`{"items": [{}], "next": "a b"}`:               "[{after a b}]",
		`{"items": [1], "next": 12345678901234567890}`: "[{after 12345678901234567890}]",
		`{"items": [], "next": "a"}`:                   "[]",
		`{"items": [1], "next": ""}`:                   "[]",
		`{"items": [1], "next": null}`:                 "[]",
		`{"items": [1], "next": false}`:                "[]",
		`{"items": [1], "next": {"a": 1}}`:             "[]",
		`{"items": [1]}`:                               "[]",
	} {
		if _, result := readTable(t, keys, answer); fmt.Sprint(result.Next) != want {
			t.Errorf("%s: got %v, want %s", answer, result.Next, want)
		}
	}
}

func TestAnErrorObjectIsNoListOfRows(t *testing.T) {
	const keys = "rows = { json = '$[*]' }\ncolumns = [{ name = 'v', json = '$.v' }]"
	for answer, want := range map[string]string{
		`{"error": "try later", "detail": {"code": 7}}`: ``,
		`{"id-1": {"v": 1}}`:                            `{"v":1}`,
		`[{"other": 1}]`:                                `{"v":null}`,
	} {
		if rows, _ := readTable(t, keys, answer); rows != want {
			t.Errorf("%s: got %s, want %s", answer, rows, want)
		}
	}
}

func TestCostlyTablesAreRefused(t *testing.T) {
	deepHTML, deepJSON := strings.Repeat("<div>", 400)+strings.Repeat("<br>", 5000), strings.Repeat("[", 2000)+strings.Repeat("]", 2000)
	for keys, body := range map[string]string{
		`xpath = "//*[count(//*[count(//*) < 0]) > 0]"`:        deepHTML,
		`css = "div", all = true, type = "html"`:               deepHTML,
		`css = "body:has(div:has(div:has(div:has(b))))"`:       deepHTML,
		`css = "body:not(:has(div:has(div:has(div:has(b)))))"`: deepHTML,
		`json = "$[?@..[?@..[?@..[?@..x]]]]"`:                  deepJSON,
		`json = "$[?@.x || !(@..[?!@..[?@..[?@..x]].y].z)]"`:   deepJSON,
		`json = "$..*..*..*", all = true`:                      deepJSON,
	} {
		if _, err := tryTable(t, budget.New(8e6, 100*time.Millisecond), `columns = [{ name = "c", `+keys+` }]`, body); !errors.Is(err, budget.ErrExceeded) {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

func TestARegexThatPassesOverEveryMatchIsStopped(t *testing.T) {
	// Each of the 9,000 arrays has the whole text. Reading them all takes many minutes, which fails the test by its timeout.
	body := strings.Repeat("[", 9000) + `"` + strings.Repeat("a", 1e6) + `"` + strings.Repeat("]", 9000)
	_, err := tryTable(t, budget.New(1e8, 200*time.Millisecond), `columns = [{ name = "c", json = "$..*", regex = '[b-z]' }]`, body)
	if !errors.Is(err, budget.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestEachSelectorInFollowIsCounted(t *testing.T) {
	result, err := run(t, settings.Extract{Follow: "li.product a, a.nxet"}, Page{URL: here, HTML: []byte(`<li class=product><a href=1></a></li><a class=next href=2>`)})
	want := []status.SelectorCounts{keyCounts(`"li.product a" in extract.follow`, true), keyCounts(`"a.nxet" in extract.follow`, false)}
	if err != nil || !slices.Equal(result.Selectors, want) {
		t.Errorf("got %+v, %v", result.Selectors, err)
	}
}

func TestAURLColumnFindsALazyPicture(t *testing.T) {
	const page = `<img id=a src="data:,x" data-src="//h/a.jpg"><img id=b src="//h/b.jpg"><img id=c src=spacer.gif data-srcset="//h/1.jpg 1x, //h/2.jpg 2x">`
	rows, _ := readTable(t, `columns = [{name = "all", css = "img", type = "url", all = true}, {name = "set", css = "#c", attribute = "data-srcset", type = "url"}]`, page)
	if want := `{"all":["//h/a.jpg","//h/b.jpg","//h/2.jpg"],"set":"//h/2.jpg"}`; strings.ReplaceAll(rows, urls.Split(here).Scheme+":", "") != want {
		t.Errorf("got %s", rows)
	}
}
