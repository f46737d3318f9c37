package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Run is what a summary tells beside the status.
type Run struct {
	Took   time.Duration
	Output string // "" on a node that writes none
	Failed bool
	Shares []string // of the nodes, if this process ran several

	NothingToDo bool      // the crawl had finished before this run
	CrawlBegan  time.Time // zero if it is not known
}

// Summary tells how a run ended.
func Summary(s status.Status, run Run) string {
	p := newPage()
	ending := "Stopped after"
	if s.State == status.Finished && !run.Failed && s.Queued == 0 {
		ending = "Finished in"
	}
	if run.NothingToDo {
		p.row()
		for _, sentence := range NothingToDo(s, run) {
			p.row(sentence)
		}
		p.heading(fmt.Sprintf("The crawl has %s, %s.", urlsAndVisits(s), size(s.Bytes)))
	} else {
		p.heading(fmt.Sprintf("%s %s. The crawl has %s, %s.", ending, span(run.Took), urlsAndVisits(s), size(s.Bytes)))
	}
	counts(p, s)
	if s.Queued > 0 {
		p.field("Left", Count(s.Queued, "URL")+" queued for the next run")
	}
	p.field("Requests", strings.Join(run.Shares, ", "))
	var errors []string
	recent := s.RecentErrors[:min(3, len(s.RecentErrors))]
	for _, outcome := range recent {
		line := outcome.URL + ": " + result(outcome)
		if !slices.ContainsFunc(s.Notes, func(note string) bool { return strings.Contains(note, line) }) {
			errors = append(errors, line)
		}
	}
	failed := max(failures(s), s.FailedURLs) // a URL that answered can have an error too
	if s.RepeatVisits > 0 {                  // the outcomes count a URL once for each visit
		failed = s.FailedURLs
	}
	switch more := failed - int64(len(recent)); {
	case len(errors) == 0:
	case s.RepeatVisits > 0 && s.Group != nil: // at its end, a node knows only its own failed URLs
		errors = append(errors, "`troupe report` lists all of them")
	case more > 0:
		errors = append(errors, fmt.Sprintf("and %s more, which `troupe report` lists", number(more)))
	}
	p.field("Errors", errors...)
	p.field("Note", s.Notes...)
	p.field("Output", run.Output)
	return p.String()
}

// NothingToDo says why a run made no request, and what the user can do instead.
func NothingToDo(s status.Status, run Run) []string {
	first := "Nothing to do: this crawl has finished."
	if !run.CrawlBegan.IsZero() {
		first = "Nothing to do: this crawl was made on " + moment(run.CrawlBegan) + ", and has finished."
	}
	if s.Revisits > 0 {
		first += " No page is due for a visit."
	}
	lines := []string{first, "Add --revisit to look at every page again, or --fresh to start over."}
	if s.FailedURLs > 0 {
		lines = append(lines, "To fetch only the URLs that failed, run `troupe retry` first.")
	}
	return lines
}

// urlsAndVisits gives "3 URLs", or "3 URLs in 9 visits" once some have been visited again.
func urlsAndVisits(s status.Status) string {
	if s.RepeatVisits == 0 {
		return Count(s.Done, "URL")
	}
	return Count(s.Done-s.RepeatVisits, "URL") + " in " + Count(s.Done, "visit")
}

// lastRevisit says what the latest --revisit has found, if there was one.
func lastRevisit(v status.RevisitCounts) (lines []string) {
	if v == (status.RevisitCounts{}) {
		return nil
	}
	lines = []string{
		fmt.Sprintf("%s new, %s changed, %s unchanged, %s gone", number(v.New), number(v.Changed), number(v.Unchanged), number(v.Gone)),
		listed(tally{v.Failed, "failed"}, tally{v.Left, "not visited yet"}),
	}
	if v.NotCompared > 0 {
		lines = append(lines, number(v.NotCompared)+` not compared, because the run before stored no digests (no "warc" in output.formats)`)
	}
	return lines
}

// rendered says what went through a browser, and which of those pages may lack something.
func rendered(s status.Status) (lines []string) {
	r, unit := s.Rendering, "page"
	if s.RepeatVisits > 0 {
		unit = "visit"
	}
	if r.Pages+r.Open+r.Waiting == 0 {
		return nil
	}
	lines = []string{Count(r.Pages, unit)}
	if now := listed(tally{r.Open, "in a browser now"}, tally{r.Waiting, "waiting for a tab"}); now != "" {
		lines[0] += "; " + now
	}
	if r.Incomplete > 0 {
		lines = append(lines, fmt.Sprintf("%s may lack content; subrequests: %s (`troupe report` lists the pages)",
			Count(r.Incomplete, unit), listed(tally{r.Refused, "refused"}, tally{r.Failed, "failed"})))
	}
	if r.Unsettled > 0 {
		lines = append(lines, Count(r.Unsettled, unit)+" not ready in time (render.timeout), and taken unfinished (see truncated in the output)")
	}
	if r.Failed > 0 {
		lines = append(lines, "--revisit renders every page again")
	}
	return lines
}

// tables counts the rows of each table.
func tables(s status.Status) (lines []string) {
	for _, c := range s.Selectors {
		if c.Part != status.PartRows {
			continue
		}
		line := c.Table + ": " + Count(c.Rows, "row")
		if s.RepeatVisits > 0 {
			line += " at the first visits"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// unusableAnswers counts the URLs that have an error although their status is good, such as a damaged PDF.
// It is 0 after a revisit, when the classes count visits and the failures count URLs, so the two cannot be compared.
func unusableAnswers(s status.Status) int64 {
	if s.RepeatVisits > 0 {
		return 0
	}
	return min(max(s.FailedURLs-failures(s), 0), s.Outcomes.Success)
}

// counts adds the outcomes, and what was skipped with the key that would change it.
func counts(p *page, s status.Status) {
	o, k := s.Outcomes, s.Skipped
	p.field("Last revisit", lastRevisit(s.LastRevisit)...)
	unusable := unusableAnswers(s)
	good := "succeeded"
	if s.RepeatVisits > 0 && s.FailedURLs > 0 { // the count may include downloads that broke off: see unusableAnswers
		good = "answered (2xx or 304)"
	}
	p.field("Outcomes", listed(
		tally{o.Success - unusable, good}, tally{unusable, "arrived but could not be used in full"}, tally{o.Redirect, "redirected"}, tally{o.ClientError, "missing or refused (4xx)"},
		tally{o.ServerError, "failed (5xx)"}, tally{o.NoAnswer, "without an answer"}))
	p.field("Tables", tables(s)...)
	p.field("Rendered", rendered(s)...)
	p.field("Tasks", listed(
		tally{s.Tasks.Done, "done"}, tally{s.Tasks.Error, "in error"}, tally{s.Tasks.Processing, "processing"}, tally{s.Tasks.Queued, "queued"}))
	byKey, excluded := s.SkippedByKey, "excluded (crawl.exclude, --exclude)"
	if len(s.Excludes) > 0 {
		excluded = "excluded (`troupe why URL` names the pattern)"
	}
	var skipped []string
	for _, skip := range []struct {
		n         int64
		noun, why string
	}{
		{k.Robots, "URL", "that robots.txt forbids"},
		{k.Scope, "link", "out of scope (crawl.scope, --scope)"},
		{byKey.Include, "link", "not included (crawl.include, --include)"},
		{byKey.Exclude, "link", excluded},
		{k.Pattern - byKey.Include - byKey.Exclude, "link", "by pattern"},
		{k.Dequeued, "URL", "taken out of the queue by a later rule"},
		{k.Depth, "link", "too deep (crawl.max_depth, --max-depth)"},
		{k.Nofollow, "page", "whose links are marked nofollow (host.ignore_nofollow)"},
		{k.URLLength, "link", "too long (limits.url_length)"},
		{k.SegmentRepeats, "link", "whose path repeats itself (limits.segment_repeats)"},
		{byKey.QueryVariants, "link", "to paths with too many queries (limits.query_variants)"},
		{byKey.FilterVariants, "link", "to too many combinations of filters (limits.filter_variants)"},
		{k.QueryVariants - byKey.QueryVariants - byKey.FilterVariants, "link", "to paths with too many queries"},
		{k.Subdomains, "link", "to domains with too many hosts (limits.subdomains)"},
		{k.Actions, "link", "that would log out, or add to a cart or a wish list (crawl.follow_actions)"},
		{k.Pipeline, "URL", "by the program's pipeline"},
	} {
		if skip.n > 0 {
			skipped = append(skipped, Count(skip.n, skip.noun)+" "+skip.why)
		}
	}
	p.field("Skipped", skipped...)
	var destinations []string
	for _, d := range s.TurnedAway {
		destinations = append(destinations, Count(d.Links, "link")+" to "+d.Prefix)
	}
	p.field("Most skipped", destinations...)
	p.field("Excluded", s.Excludes...)
	if s.Revisits > 0 && s.LastRevisit == (status.RevisitCounts{}) { // --revisit queues them too, even without recrawl
		p.field("Recrawl", Count(s.Revisits, "page")+" waiting for the next visit")
	}
}

// result gives an outcome's status, its error, or both.
func result(o model.Outcome) string {
	switch {
	case o.Status == 0:
		return o.Error
	case o.Error == "":
		return fmt.Sprintf("status %d", o.Status)
	}
	return fmt.Sprintf("status %d, %s", o.Status, o.Error)
}
