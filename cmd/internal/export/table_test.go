package export

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// crawlWithRows has one page for each row of the table t, and one that failed.
func crawlWithRows(t *testing.T, rows ...string) *outputstest.Crawl {
	c := outputstest.New(t, nil)
	for i, row := range rows {
		c.Add(model.Outcome{URL: fmt.Sprint("http://h/", i), Status: 200, Content: model.Content{Tables: map[string][]model.Data{"t": {[]byte(row)}}}})
	}
	c.Add(model.Outcome{URL: "http://h/failed", Status: 503})
	return c
}

func TestTableKeepsItsColumnsAndItsTextStaysText(t *testing.T) {
	c := crawlWithRows(t, `{"z":"=1+1","url":"http://h/?a&b","n":-1e3}`, `{"z":["a",null,2],"later":true}`)
	for format, want := range map[Format]string{
		CSV: "z,url,n,later,page_url\n'=1+1,http://h/?a&b,-1e3,,http://h/0\na |  | 2,,,true,http://h/1\n",
		JSONL: `{"z":"=1+1","url":"http://h/?a&b","n":-1e3,"later":null,"page_url":"http://h/0"}` + "\n" +
			`{"z":["a",null,2],"url":null,"n":null,"later":true,"page_url":"http://h/1"}` + "\n",
	} {
		var warnings string
		got, err := export(t, c, Options{Table: "t", Format: format, Warn: func(text string) { warnings += text }})
		if err != nil || got != want || !strings.Contains(warnings, "1 URL failed") {
			t.Errorf("got %v and the warnings %q:\n%swant\n%s", err, warnings, got, want)
		}
	}
}

func TestExtractingAgainIsNoRemedyForACrawlWithoutPages(t *testing.T) {
	var warnings string
	_, err := export(t, crawlWithRows(t), Options{Table: "t", Tables: []settings.Table{{Name: "t"}}, Format: CSV, Warn: func(text string) { warnings += text }})
	if err != nil || !strings.Contains(warnings, "no page was fetched") || strings.Contains(warnings, "--extract") {
		t.Errorf("got %v and the warnings %q", err, warnings)
	}
}

// readParquet gives each column's name and type, and its values.
func readParquet(t *testing.T, c *outputstest.Crawl, o Options) (columns []string) {
	t.Helper()
	o.Format = Parquet
	data, err := export(t, c, o)
	ok(t, err)
	file := parquet.NewReader(strings.NewReader(data))
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		columns = append(columns, fmt.Sprintf("%s %s:", strings.Join(path, "."), leaf.Node.Type()))
	}
	rows := make([]parquet.Row, file.NumRows())
	if n, err := file.ReadRows(rows); n != len(rows) {
		t.Fatalf("read %d of %d rows: %v", n, len(rows), err)
	}
	for _, row := range rows {
		for _, value := range row {
			columns[value.Column()] += " " + value.String()
		}
	}
	return columns
}

func TestParquetHasTypesThatLoseNothing(t *testing.T) {
	c := crawlWithRows(t,
		`{"price":4,"id":9007199254740993,"huge":123456789012345678901,"day":"1970-01-03","code":"1970-01-03","sizes":[1,null],"mixed":1,"none":null}`,
		`{"price":null,"id":1,"huge":1,"day":null,"code":null,"sizes":[],"mixed":"a","none":null}`)
	declared := []settings.Table{{Name: "t", Columns: []settings.Column{
		{Name: "price", Type: settings.TypeNumber}, {Name: "id", Type: settings.TypeNumber}, {Name: "code"}, {Name: "none", Type: settings.TypeBool},
	}}}
	const want = `price DOUBLE: 4 <null>
id INT(64,true): 9007199254740993 1
huge STRING: 123456789012345678901 1
day DATE: 2 <null>
code STRING: 1970-01-03 <null>
sizes.list.element INT(64,true): 1 <null> <null>
mixed STRING: 1 a
none BOOLEAN: <null> <null>
url STRING: http://h/0 http://h/1`
	if got := strings.Join(readParquet(t, c, Options{Table: "t", Tables: declared}), "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
	pages := strings.Join(readParquet(t, c, Options{}), "\n")
	for _, want := range []string{"status INT(64,true): 200 200 503", "fetched_at TIMESTAMP", "truncated BOOLEAN: false", `tables JSON: {"t":[{"price":4`} {
		if !strings.Contains(pages, want) {
			t.Errorf("%s is missing from\n%s", want, pages)
		}
	}
}
