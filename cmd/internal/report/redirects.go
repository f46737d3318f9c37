package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// browserHops is how many redirects in a row browsers follow.
const browserHops = 20

// hop is a URL's redirect.
type hop struct {
	discovery
	status      int
	target      string
	fragment    string // of the Location header; it replaces that of a link
	hasFragment bool
	limited     bool // the crawl did not follow it
}

// redirects has the hop of each URL that redirects.
type redirects map[string]hop

// resolve returns where a browser ends that follows a link.
func (r redirects) resolve(url, fragment string) (string, string) {
	for range browserHops {
		h, ok := r[url]
		if !ok {
			break
		}
		url = h.target
		if h.hasFragment {
			fragment = h.fragment
		}
	}
	return url, fragment
}

// end is resolve without a fragment.
func (r redirects) end(url string) string {
	url, _ = r.resolve(url, "")
	return url
}

// list makes a finding of each chain from its start, and of each loop once.
func (r redirects) list(into *targets) {
	reached := map[string]bool{}
	for _, h := range r {
		reached[h.target] = true
	}
	sources := slices.Sorted(maps.Keys(r))
	walked := map[string]bool{}
	// A chain starts where no redirect leads; the redirects that are then left form closed loops.
	for _, closed := range []bool{false, true} {
		for _, url := range sources {
			if reached[url] == closed && !walked[url] {
				for _, step := range r.follow(url, into) {
					walked[step] = true
				}
			}
		}
	}
}

// follow lists the chain from start, and returns the URLs in it that redirect.
func (r redirects) follow(start string, into *targets) (chain []string) {
	position := map[string]int{}
	end := start
	for r[end].target != "" && position[end] == 0 {
		chain = append(chain, end)
		position[end] = len(chain)
		end = r[end].target
	}
	var found []*linkedFinding
	switch last := r[chain[len(chain)-1]]; {
	case position[end] > 0:
		loop := into.find(end, redirectLoop)
		if loop == nil {
			loop = into.add(redirectLoop, "", r.describe(chain[position[end]-1:], end), r[end].discovery)
		}
		found = append(found, loop)
	case len(chain) > browserHops || len(chain) == browserHops && last.limited:
		endless := r.describe(chain[:3], "…")
		endless.Detail += fmt.Sprintf(" (no end after %d redirects)", browserHops)
		found = append(found, into.add(redirectLoop, "", endless, r[start].discovery))
	default:
		found = append(found, into.add(redirect, descending(int64(len(chain))), r.describe(chain, end), r[start].discovery))
		if last := into.byURL[end]; last != nil {
			found = append(found, last.findings...)
		}
	}
	for _, url := range chain {
		for _, f := range found {
			into.attach(url, r[url].discovery, f)
		}
	}
	return chain
}

// describe gives a chain as "301 → b 302 → c".
func (r redirects) describe(chain []string, end string) row {
	var steps []string
	for i, next := range slices.Concat(chain[1:], []string{end}) {
		steps = append(steps, fmt.Sprintf("%d → %s", r[chain[i]].status, next))
	}
	return row{URL: chain[0], Status: r[chain[0]].status, Detail: strings.Join(steps, " ")}
}
