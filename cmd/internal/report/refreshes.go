package report

import (
	"maps"
	"slices"
	"strings"
)

// refreshes has the pages that forward by a refresh, by their URLs. Such pages are a static site's redirects.
type refreshes map[string]refresh

type refresh struct {
	target string
	at     place // of the page itself
}

// findLoops lists each loop once, under its lowest URL, with a row for each of its pages.
// end gives the page at which a browser arrives for a URL.
func (r refreshes) findLoops(end func(url string) string, into *findings) {
	walked := map[string]bool{}
	for _, url := range slices.Sorted(maps.Keys(r)) {
		var chain []string
		for r[url].target != "" && !walked[url] {
			walked[url] = true
			chain = append(chain, url)
			url = end(r[url].target)
		}
		first := slices.Index(chain, url)
		if first < 0 {
			continue
		}
		loop := chain[first:]
		lowest := slices.Index(loop, slices.Min(loop))
		steps := slices.Concat(loop[lowest+1:], loop[:lowest+1])
		const step = "refresh → "
		shown := steps[:min(len(steps), browserHops)]
		for _, page := range loop {
			at := r[page].at
			at.From, at.Optional = page, true // `report` fails on such a loop only when asked
			into.add(redirectLoop, "", row{URL: loop[lowest], Detail: step + strings.Join(shown, " "+step), place: at})
		}
	}
}
