// Package explain puts what a crawl has done into answers for a person, the same for a
// running crawl and a stopped one.
package explain

import (
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Trace explains a URL as a person typed it, following its parents back to the seed.
func Trace(typed string, why func(url string) (api.Why, error)) (api.Why, error) {
	const longest = 200
	url, err := urls.ParseTypedRoute(typed)
	if err != nil {
		return api.Why{}, fmt.Errorf("%w: %w", api.ErrInvalid, err)
	}
	answer, err := why(url)
	for next := answer.Chain; err == nil && len(next) > 0 && len(answer.Chain) < longest; {
		parent, failure := why(next[0])
		if next = parent.Chain; failure != nil || len(next) == 0 || slices.Contains(answer.Chain, next[0]) {
			break // as much of the chain as can be had is still an answer
		}
		answer.Chain = append(answer.Chain, next[0])
	}
	return answer, err
}

// HostName takes the host from a name or URL as a person typed it.
func HostName(typed string) (string, error) {
	url, err := urls.ParseTyped(typed)
	if err != nil {
		return "", fmt.Errorf("%w: %w", api.ErrInvalid, err)
	}
	return urls.Split(url).Host, nil
}

// Unreached reports that a crawl has outcomes, and not one answer.
func Unreached(c status.Counts) bool {
	return c.Done > 0 && c.Done == c.Outcomes.NoAnswer && c.Skipped.Robots == 0
}

// Notes says which limits stop a crawl, and why one that has ended fetched little.
func Notes(s *status.Status, cfg settings.Config) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch limit := cfg.Crawl.MaxPages; {
	case s.Queued == 0:
	case limit > 0 && s.Done-s.RepeatVisits >= limit:
		note("crawl.max_pages (%d) is reached with %s queued; raise it with --max-pages to continue", limit, count(s.Queued, "URL"))
	case cfg.Crawl.MaxBytes > 0 && s.Bytes >= int64(cfg.Crawl.MaxBytes):
		note("crawl.max_bytes is reached with %s queued; raise it to continue", count(s.Queued, "URL"))
	case s.Hosts[status.HostSpent] > 0 && hostLimitRemedy(cfg) != "":
		note("the page limit of %s is reached; %s", count(s.Hosts[status.HostSpent], "host"), hostLimitRemedy(cfg))
	}
	if n := s.DamagedBatches; n > 0 {
		note("links are missing, because another node sent batches of links that could not be read (%d); "+
			"run the same version of troupe on every node, then `troupe retry --node NAME` finds that node's links again", n)
	}
	if text := whyNotRendered(s, cfg); text != "" {
		note("%s", text)
	}
	if s.NoText > s.Rendering.Missed { // else the pages that missed a browser explain it
		note("%s gave no text; %s", count(s.NoText, "page"), noTextRemedy(cfg))
	}
	if n := s.FailedURLs - s.Outcomes.ClientError - s.Outcomes.ServerError - s.Outcomes.NoAnswer; n > 0 && s.RepeatVisits == 0 {
		note("%s answered, but could not be used in full; `troupe report` gives the reason for each", count(n, "URL"))
	}
	notes = append(notes, extractionNotes(s, cfg.Extract.Tables)...)
	notes = append(notes, ruleNotes(s.Counts, cfg)...)
	if s.State == status.Paused {
		note("the crawl is paused; `troupe resume` continues it")
	}
	if n := s.Hosts[status.HostBlocked]; n > 0 && !onlyBlocked(s) {
		note("%s blocked; `troupe host NAME --unblock` unblocks a host", hostsAre(n))
	}
	if i := slices.IndexFunc(s.Failing, func(h status.HostInfo) bool { return h.State == status.HostParked }); i >= 0 {
		note("%s has stopped answering%s, and its URLs stay queued: %s", s.Failing[i].Name, likeOthers(s.Hosts[status.HostParked]), s.Failing[i].LastError)
	}
	if few := s.Outcomes.Success <= 1 && s.Queued == 0 && s.Tasks.Done == 0 && !needsNoLinks(s, cfg.Extract.Tables); few && s.State == status.Finished {
		if text := whyFew(s, cfg); text != "" {
			note("%s", text)
		}
	}
	return notes
}

// whyNotRendered says that pages which need a browser were taken as served, or returns "".
func whyNotRendered(s *status.Status, cfg settings.Config) string {
	switch r, on := s.Rendering, settings.Renders(cfg.Render); {
	case !on && r.Pages > 0 && s.RepeatVisits > 0:
		return "earlier runs rendered pages, but rendering is off now, so a revisit finds those pages empty; run again with --render --revisit"
	case !on && r.Missed > 0:
		return count(r.Missed, "page") + " had scripts and next to no content; to run such pages in a browser, crawl again with --render --fresh"
	case r.Missed > 0 && s.RepeatVisits == 0:
		return count(r.Missed, "page") + " needed a browser while rendering was off; --revisit renders such pages"
	}
	return ""
}

// hostLimitRemedy names the key that limits the pages of a host, or returns "" if none is set.
func hostLimitRemedy(cfg settings.Config) string {
	inTable := slices.ContainsFunc(cfg.Hosts, func(h settings.Host) bool { return h.MaxPages > 0 })
	switch general := cfg.Crawl.MaxPagesPerHost > 0; {
	case general && inTable:
		return "`troupe why URL` names the key to raise"
	case general:
		return "raise crawl.max_pages_per_host to continue"
	case inTable:
		return "raise max_pages in the [[host]] table to continue"
	}
	return ""
}

func noTextRemedy(cfg settings.Config) string {
	hasContent := func(r settings.Rule) bool { return r.Content != "" }
	switch {
	case cfg.Extract.Content != "" || slices.ContainsFunc(cfg.Extract.Rules, hasContent):
		return "a page gives none if extract.content matches nothing in it"
	case cfg.Render.Mode == settings.RenderOff:
		return `if scripts make a page's content, --render gets it`
	}
	return "`troupe try URL --text --render` shows what one page gives, and the requests that it makes"
}

func whyFew(s *status.Status, cfg settings.Config) string {
	switch skipped := s.Skipped; {
	case skipped.Pipeline > 0:
		return "little was fetched, because the program's pipeline skipped requests"
	case s.Done == 0 && skipped.Robots == 0:
		return "nothing was fetched, because there is no seed"
	case skipped.Robots > 0:
		return "little was fetched, because robots.txt forbids it; `troupe why URL` gives the line"
	case s.Outcomes.Success == 0 && len(s.RecentErrors) > 0:
		e := s.RecentErrors[0]
		if e.Error == "" {
			return fmt.Sprintf("no page was fetched: %s answered %d", e.URL, e.Status)
		}
		return fmt.Sprintf("no page was fetched: %s: %s", e.URL, e.Error)
	case skipped.Nofollow > 0:
		return "little was fetched, because the page says nofollow; ignore_nofollow in a [[host]] table overrides that"
	case skipped.Dequeued > 0:
		return "little was fetched, because a rule keeps the queued URLs out; `troupe why URL` names it"
	case skipped.Pattern > 0:
		return "little was fetched, because a pattern keeps the page's links out; `troupe why URL` names it"
	case skipped.Actions > 0 && skipped.Depth+skipped.Scope == 0:
		return "little was fetched, because the page's links would log out or add to a cart; crawl.follow_actions = true requests them"
	case skipped.Depth > 0:
		return "little was fetched, because the links are too deep; raise crawl.max_depth (--max-depth)"
	case skipped.Scope > 0:
		return "little was fetched, because the page's links lead outside the scope; " + widerScope(s, cfg)
	case s.Outcomes.Success == 0:
		return "no page was fetched; `troupe why URL` says what happened to a seed"
	case s.Rendering.Missed > 0 || s.FailedURLs > 0:
		return "" // another note, or the list of errors, says why
	case s.Rendering.Pages > 0:
		return "one page was rendered, and it has no links; `troupe try URL --render` lists the requests that it made"
	case settings.Renders(cfg.Render):
		return `one page was fetched, and it has no links; it was not rendered, and render.mode = "always" renders every page`
	}
	return "one page was fetched, and it has no links; links that a script makes are seen only with --render"
}
