package scope

import (
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/facts"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// CoversRequisite decides whether a requisite or a sitemap may be queued.
func (r *Rules) CoversRequisite(known *facts.Set, url string, u urls.Parts) bool {
	return r.inRequisiteScope(known, url, u) && !r.leavesUnpacedStandIn(url)
}

// WhyNoSubrequest names the rule of scope that keeps a rendered page's request out, or returns "".
func (r *Rules) WhyNoSubrequest(known *facts.Set, url string, u urls.Parts) string {
	switch {
	case r.leavesUnpacedStandIn(url) && strings.TrimPrefix(u.Host, "www.") == strings.TrimPrefix(r.standIn.Host, "www."):
		return "it is on the host of --base, but not in the folder"
	case !r.inRequisiteScope(known, url, u):
		return "it is outside crawl.requisite_scope"
	}
	return ""
}

func (r *Rules) limitsRequisites() bool {
	return r.crawl.RequisiteScope != settings.ScopeAny && r.crawl.RequisiteScope != ""
}

func (r *Rules) inRequisiteScope(known *facts.Set, url string, u urls.Parts) bool {
	return !r.limitsRequisites() || within(known, url, u, r.crawl.RequisiteScope) || r.inExtraScope(url, u)
}

// HasStandIn reports whether a folder is being audited. The scope is then that folder, wherever its files lead.
func (r *Rules) HasStandIn() bool { return r.standIn != nil }

func (r *Rules) leavesStandIn(url string) bool {
	return r.standIn != nil && !r.standIn.Serves(urls.WithoutRoute(url))
}

func (r *Rules) leavesUnpacedStandIn(url string) bool {
	return r.leavesStandIn(url) && r.standIn.Unpaced
}
