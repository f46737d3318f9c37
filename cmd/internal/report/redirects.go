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
	status  int
	target  string
	limited bool // the crawl did not follow it
}

// followRedirects lists each chain from its start, and each loop once.
func (a *audit) followRedirects() {
	targets := map[string]bool{}
	for _, h := range a.redirects {
		targets[h.target] = true
	}
	sources := slices.Sorted(maps.Keys(a.redirects))
	walked := map[string]bool{}
	// A chain starts where no redirect leads; the redirects that are then left form closed loops.
	for _, closed := range []bool{false, true} {
		for _, url := range sources {
			if targets[url] == closed && !walked[url] {
				for _, step := range a.follow(url) {
					walked[step] = true
				}
			}
		}
	}
}

// follow reports the chain from start, and returns the URLs in it that redirect.
func (a *audit) follow(start string) (chain []string) {
	position := map[string]int{}
	end := start
	for a.redirects[end].target != "" && position[end] == 0 {
		chain = append(chain, end)
		position[end] = len(chain)
		end = a.redirects[end].target
	}
	var f *fault
	switch last := a.redirects[chain[len(chain)-1]]; {
	case position[end] > 0:
		if known := a.faulty[end]; known != nil {
			f = known.fault
		} else {
			f = a.newFault(loops, a.describe(chain[position[end]-1:], end))
		}
	case len(chain) > browserHops || len(chain) == browserHops && last.limited:
		row := a.describe(chain[:3], "…")
		row.Detail += fmt.Sprintf(" (no end after %d redirects)", browserHops)
		f = a.newFault(loops, row)
	default:
		a.add(chains, descending(int64(len(chain))), a.describe(chain, end))
		if a.faulty[end] == nil {
			return chain
		}
		f = a.faulty[end].fault
	}
	for _, url := range chain {
		if a.faulty[url] == nil {
			a.faulty[url] = &faultyURL{fault: f, discovery: a.redirects[url].discovery}
		}
	}
	return chain
}

// describe gives a chain as "301 → b 302 → c".
func (a *audit) describe(chain []string, end string) finding {
	var steps []string
	for i, next := range slices.Concat(chain[1:], []string{end}) {
		steps = append(steps, fmt.Sprintf("%d → %s", a.redirects[chain[i]].status, next))
	}
	return finding{URL: chain[0], Status: a.redirects[chain[0]].status, Detail: strings.Join(steps, " ")}
}
