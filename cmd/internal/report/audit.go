package report

import (
	"cmp"
	"context"
	"errors"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/survey"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// audit checks a crawl in two passes over its visits. The first judges each URL by its
// outcome. The second reads the pages, and so finds the links to those URLs and all that
// a page can have wrong in itself.
//
// Rows, titles, fragments and the entries of sitemaps are sorted on disk. Memory grows with the
// redirects and the failed or forbidden URLs, and by some tens of bytes with every other URL.
type audit struct {
	Options
	*findings
	crawl  *outputs.Crawl
	parser *outputs.Parser
	filter *urls.ParamFilter

	overview  overview
	targets   targets
	redirects redirects
	refreshes refreshes
	failures  []failure
	graph     linkGraph
	fragments *fragments
	titles    *titles
	waiting   map[string]WaitingHost // the answers of Waiting, by name

	hasLoginNote bool
}

func newAudit(o Options, crawl *outputs.Crawl, parser *outputs.Parser) *audit {
	o.Slow, o.Large = cmp.Or(o.Slow, DefaultSlow), cmp.Or(o.Large, DefaultLarge)
	return &audit{
		Options: o, findings: newFindings(o.Ignore, o.Baseline), crawl: crawl, parser: parser, filter: urls.NewParamFilter(o.DropParams),
		overview: newOverview(o.Credentials), targets: newTargets(), redirects: redirects{}, refreshes: refreshes{}, graph: newLinkGraph(),
		fragments: newFragments(), titles: newTitles(), waiting: map[string]WaitingHost{},
	}
}

func (a *audit) close() {
	a.findings.close()
	a.fragments.close()
	a.titles.close()
	a.graph.close()
}

func (a *audit) run(ctx context.Context) error {
	if err := a.crawl.Each(ctx, a.parser, false, a.judgeOutcome); err != nil {
		return err
	}
	a.judgeFailures()
	a.countOwnQueue()
	a.redirects.list(&a.targets)
	a.targets.indexByParent(a.redirects)

	if err := a.crawl.Each(ctx, a.parser, false, a.readDocument); err != nil {
		return err
	}
	a.targets.finish(a.findings)
	a.refreshes.findLoops(func(url string) string { return a.graph.identity(a.redirects.end(url)) }, a.findings)
	if a.overview.linksUnknown == 0 && a.isWhole() { // otherwise the link to a page may be on one that was not read
		if err := a.graph.findOrphans(a.redirects, a.findings); err != nil {
			return err
		}
	}
	if err := cmp.Or(a.fragments.findMissing(a.findings), a.titles.findDuplicates(a.graph.identity, a.findings)); err != nil {
		return err
	}
	a.judge(a.FailOn)
	for r, first := range a.sorted(broken) {
		if first {
			a.overview.host(r.URL).Broken++
		}
	}
	return a.err
}

// isWhole reports that nothing is known to be missing from the crawl.
func (a *audit) isWhole() bool { return a.Queue.URLs == 0 && len(a.crawl.Missing()) == 0 }

// survey reads a visit's stored response. It returns nil if the folders do not have it.
func (a *audit) survey(v *outputs.Visit) (*survey.Page, error) {
	if !a.crawl.Archived(v) {
		return nil, nil
	}
	page, err := a.crawl.Survey(a.parser, v)
	if errors.Is(err, outputs.ErrTorn) {
		return nil, nil
	}
	return page, err
}
