package explain

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// ruleNotes says what a change of the settings can no longer bring in, and what it has made worth a retry.
func ruleNotes(c status.Counts, cfg settings.Config) (notes []string) {
	if n, limit := c.ForgottenLinks, cfg.Limits.RememberedLinks; n > 0 && limit > 0 {
		notes = append(notes, fmt.Sprintf("the crawl skipped %s after it had reached limits.remembered_links (%s); wider rules will not find those",
			count(n, "link"), humanize.Comma(limit)))
	}
	for _, mendable := range []struct {
		n   int64
		why string
	}{
		{c.Mendable.Credentials, "got 401 or 403 before the host's credentials were set or changed"},
		{c.Mendable.AllowPrivate, "had a private address before fetch.allow_private was set"},
		{c.Mendable.IgnoreRobots, "fell under robots.txt before ignore_robots was set"},
	} {
		if mendable.n > 0 {
			notes = append(notes, fmt.Sprintf("`troupe retry` fetches %s that %s", count(mendable.n, "URL"), mendable.why))
		}
	}
	return notes
}

// widerScope names the change that would let in most of the links that lead out of the scope.
func widerScope(s *status.Status, cfg settings.Config) string {
	if len(s.TurnedAway) == 0 {
		return "run again with a wider --scope"
	}
	prefix := s.TurnedAway[0].Prefix
	onItsHost := func(h status.HostInfo) bool { return h.Name == urls.Split(prefix).Host }
	if cfg.Crawl.Scope == settings.ScopePrefix && slices.ContainsFunc(s.Slowest, onItsHost) {
		return "run again with --scope host"
	}
	return "add " + prefix + " to crawl.extra_scope, and run again"
}
