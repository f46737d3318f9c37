package config

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestSetReadsTOMLOrText(t *testing.T) {
	got, want := Default(), Default()
	for _, pair := range []string{
		"politeness.delay=10ms", `crawl.drop_params=["utm_*"]`, "crawl.max_pages=7", "fetch.cookies=false", "limits.page_size=1MB",
		"output.operator=2024", `output.contact="a=b"`, "extract.follow=[rel=next]", "output.description=1\nother=2",
		"extract.fields.a=h1", "extract.fields.b=a @href", "limits.by_type.application/vnd.ms-excel=0",
		"host[1].match=Example.ORG", "host[1].delay=2s", `host[2]={match="*", concurrency=3}`,
	} {
		key, value, _ := strings.Cut(pair, "=")
		if err := Set(&got, key, value); err != nil {
			t.Fatal(pair, err)
		}
	}
	want.Politeness.Delay, want.Crawl.DropParams, want.Crawl.MaxPages = 10*time.Millisecond, []string{"utm_*"}, 7
	want.Fetch.Cookies, want.Limits.PageSize = false, 1e6
	want.Output.Operator, want.Output.Contact, want.Output.Description = "2024", "a=b", "1\nother=2"
	want.Extract.Follow, want.Extract.Fields = "[rel=next]", map[string]string{"a": "h1", "b": "a @href"}
	want.Limits.ByType = map[string]Size{"application/vnd.ms-excel": 0}
	want.Hosts = []Host{{Match: "example.org", Delay: new(2 * time.Second)}, {Match: "*", Concurrency: 3}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestSetNamesTheMistake(t *testing.T) {
	for pair, says := range map[string]string{
		"crawl.max_dept=1":          "did you mean crawl.max_depth?",
		"delay=1s":                  "did you mean politeness.delay",
		"politeness.delay=2":        "without a unit",
		"crawl.exclude=[a]":         "use a list in brackets",
		"crawl.max_pages.more=1":    "did you mean crawl.max_pages?",
		"host.delay=1s":             "host[1].delay",
		"host[3].delay=1s":          "host[1] adds one",
		"crawl[1].dir=a":            "is not a list",
		"limits.by_type.video/*=ab": `limits.by_type."video/*"`,
	} {
		c := Default()
		key, value, _ := strings.Cut(pair, "=")
		if err := Set(&c, key, value); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gives %v, want %q", pair, err, says)
		}
	}
}
