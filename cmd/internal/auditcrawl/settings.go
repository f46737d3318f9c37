// Package auditcrawl makes the crawl behind `troupe audit`, of a site or of a folder.
//
// It chooses the settings, runs the node, and says what the crawl left undone. Package
// report then judges the output. Start with [Settings], and then [Crawl.Run].
package auditcrawl

import (
	"cmp"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/report"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// What an audit uses where the user's settings have the defaults of a crawl. An audit needs
// an answer soon, and only the status of a download.
const (
	retries                    = 2
	retryWait                  = time.Second
	downloadSize settings.Size = 10_000_000
)

// Settings returns the user's settings as an audit needs them: for one visit by one node,
// with all that the report reads and nothing else. large is the report's threshold for sizes.
func Settings(c settings.Config, large int64) settings.Config {
	usual := settings.Default()
	c.Crawl.Requisites, c.Crawl.CheckLinks, c.Crawl.Alternates, c.Crawl.ProbeSitemap = true, true, true, c.Crawl.Sitemaps
	c.Crawl.Daemon, c.Crawl.TasksFile, c.Tasks = false, "", nil
	usual.Output.MinFree, usual.Admin.Listen = c.Output.MinFree, ""
	c.Output, c.Extract, c.Recrawl, c.Admin, c.Cluster = usual.Output, usual.Extract, usual.Recrawl, usual.Admin, usual.Cluster
	c.Workers.Count = cmp.Or(c.Workers.Count, usual.Workers.Count)
	c.Limits.ByType = nil
	if c.Fetch.Retries == usual.Fetch.Retries {
		c.Fetch.Retries = retries
	}
	if c.Fetch.RetryWait == usual.Fetch.RetryWait {
		c.Fetch.RetryWait = retryWait
	}
	if c.Limits.DownloadSize == usual.Limits.DownloadSize {
		c.Limits.DownloadSize = max(downloadSize, settings.Size(large))
	}
	return c
}

// forSite completes the settings, once they have been checked.
func forSite(c settings.Config) settings.Config {
	c.Crawl.Exclude = append(slices.Clone(c.Crawl.Exclude), `^https?://[^/]*`+regexp.QuoteMeta(report.MaskedMailPath)+`(\?|$)`)
	// Staging sites say nofollow to keep out of search engines. Obeying it would pass them after one page.
	c.Hosts = slices.Clone(c.Hosts)
	if !slices.ContainsFunc(c.Hosts, func(h settings.Host) bool { return h.Match == "*" }) {
		c.Hosts = append(c.Hosts, settings.Host{Match: "*"})
	}
	for i := range c.Hosts {
		c.Hosts[i].IgnoreNofollow = true
	}
	return c
}

// offline keeps a crawl on the seeds' own sites.
func offline(c settings.Config) settings.Config {
	c.Crawl.CheckLinks = false
	if c.Crawl.RequisiteScope != settings.ScopePrefix {
		c.Crawl.RequisiteScope = settings.ScopeHost
		if c.Crawl.Scope == settings.ScopeDomain {
			c.Crawl.RequisiteScope = settings.ScopeDomain
		}
	}
	return c
}

// forFolder puts the whole folder in scope, and nothing else.
func forFolder(c settings.Config, base string, seeds []string, standIn *settings.StandIn) settings.Config {
	c.Crawl.Seeds, c.Crawl.SeedsFile, c.Crawl.Scope, c.Crawl.ExtraScope = seeds, "", settings.ScopePrefix, []string{base}
	c.Crawl.Sitemaps, c.Crawl.ProbeSitemap = false, false // the folder's sitemap is a seed
	c.Logins = nil
	c.Limits.RememberedLinks = math.MaxInt64 // the second run requests only the links that the first has remembered
	settings.SetStandIn(&c.Fetch, standIn)
	return c
}

// atFullSpeed makes the settings that read a folder without delay or robots.txt. The crawl must then
// stay in the folder, since the rest of the base's host is a real site and has the same queue.
func atFullSpeed(c settings.Config, isOffline bool) settings.Config {
	standIn := *settings.StandInOf(c.Fetch)
	standIn.Unpaced, c.Crawl.CheckLinks = true, false
	settings.SetStandIn(&c.Fetch, &standIn)
	if isOffline || !settings.Renders(c.Render) { // otherwise pages get the scripts of other hosts, at those hosts' own pace
		c.Crawl.RequisiteScope, c.Politeness.LatencyFactor = settings.ScopePrefix, 0
	}
	return withoutDelay(c, standIn.Host)
}

// withoutDelay lifts the delay and robots.txt for a host, with and without "www.".
func withoutDelay(c settings.Config, host string) settings.Config {
	name := strings.TrimPrefix(host, "www.")
	names := []string{name}
	if !urls.IsAddressOrLocalhost(name) {
		names = append(names, "www."+name)
	}
	var own []settings.Host
	for _, name := range names {
		table := c.Hosts[settings.ForHost(c.Hosts, name)] // forSite has added one for all hosts
		table.Match, table.Delay, table.Concurrency, table.IgnoreRobots = name, new(time.Duration), 2*runtime.GOMAXPROCS(0), true
		own = append(own, table)
	}
	others := slices.DeleteFunc(slices.Clone(c.Hosts), func(h settings.Host) bool { return slices.Contains(names, h.Match) })
	c.Hosts = append(own, others...)
	return c
}

// wanted leaves out the files that crawl.include and crawl.exclude keep out. The crawl itself applies no pattern to a seed.
func wanted(seeds []string, c settings.Crawl) []string {
	matcher := func(patterns []string) func(string) bool {
		var compiled []*regexp.Regexp
		for _, pattern := range patterns {
			compiled = append(compiled, regexp.MustCompile(pattern)) // the settings have been checked
		}
		return func(url string) bool {
			return slices.ContainsFunc(compiled, func(re *regexp.Regexp) bool { return re.MatchString(url) })
		}
	}
	included, excluded := matcher(c.Include), matcher(c.Exclude)
	return slices.DeleteFunc(seeds, func(url string) bool { return excluded(url) || len(c.Include) > 0 && !included(url) })
}
