package page

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/survey"
)

// A report lists the links that a survey finds, and judges them by what the crawl has fetched. So the two must agree.
func TestSurveyFindsWhatACrawlFinds(t *testing.T) {
	cfg := settings.Default()
	cfg.Crawl.Requisites, cfg.Crawl.Alternates = true, true
	parser, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer parser.Close()
	pieces := strings.Split(`<a href=@>|</a>|<A HREF="@?a&amp;b#c">|<img src=@ alt="&lt;">|<img srcset="@ 1x, @ 2x" data-src=@>|<iframe src=@>|</iframe>|`+
		`<link rel=canonical href=@>|<link rel=alternate hreflang=de href=@>|<base href=/b/>|<style>p{x:url(@)}</style>|<p style="x:url(@)">|<script>|</script>|`+
		`<!--|-->|<svg>|</svg>|<template>|</template>|<title>|</title>|<meta http-equiv=refresh content="0;@">|<|"|text|`+"\n", "|")
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		body := "<link rel=icon href=icon>"
		for range random.IntN(12) {
			body += strings.ReplaceAll(pieces[random.IntN(len(pieces))], "@", fmt.Sprint("u", random.IntN(50)))
		}
		in := Input{URL: "http://a/page", ContentType: "text/html", Body: []byte(body)}
		var crawled, surveyed []string
		for link := range parser.Parse(t.Context(), in).Links.All() {
			crawled = append(crawled, string(link.URL))
		}
		var page survey.Page
		parser.Survey(in, &page)
		for _, reference := range page.References {
			if reference.URL != "" && reference.URL != in.URL {
				surveyed = append(surveyed, reference.URL)
			}
		}
		slices.Sort(crawled)
		slices.Sort(surveyed)
		if !slices.Equal(slices.Compact(crawled), slices.Compact(surveyed)) {
			t.Fatalf("%s\ncrawled  %q\nsurveyed %q", body, crawled, surveyed)
		}
	}
}
