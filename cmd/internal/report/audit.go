package report

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// audit checks a crawl's visits. Its memory grows only with the hosts, the
// redirects and the broken URLs.
type audit struct {
	*findings
	crawl  *outputs.Crawl
	parser *outputs.Parser
	slow   time.Duration
	large  int64

	hosts     map[string]*totals
	titles    *disksort.Sorter
	redirects map[string]hop
	// faulty has each URL that ends in a fault, directly or by redirects.
	faulty       map[string]*faultyURL
	allFaults    []*fault
	linksUnknown int // the number of pages whose links are in neither a line nor a WARC file
}

// totals is one host's row.
type totals struct {
	Host                    string
	URLs, Broken, Redirects int
	Bytes                   int64
	answers, elapsedMS      int64
}

// MeanMS is the mean time of the host's answers.
func (t *totals) MeanMS() int64 { return t.elapsedMS / max(t.answers, 1) }

func newAudit(crawl *outputs.Crawl, parser *outputs.Parser, slow time.Duration, large int64) *audit {
	return &audit{
		findings: newFindings(), crawl: crawl, parser: parser, slow: slow, large: large,
		hosts: map[string]*totals{}, titles: disksort.New("", outputs.SortMemory),
		redirects: map[string]hop{}, faulty: map[string]*faultyURL{},
	}
}

func (a *audit) close() {
	a.findings.close()
	a.titles.Close()
}

func (a *audit) faults() int { return a.count[broken] + a.count[loops] }

func (a *audit) run(ctx context.Context) error {
	if err := a.crawl.Each(ctx, a.parser, false, a.auditVisit); err != nil {
		return err
	}
	a.followRedirects()
	if err := a.findReferrers(ctx); err != nil {
		return err
	}
	return cmp.Or(a.findDuplicates(), a.err)
}

func (a *audit) host(url string) *totals {
	name := urls.Split(url).Host
	if a.hosts[name] == nil {
		name = strings.Clone(name)
		a.hosts[name] = &totals{Host: name}
	}
	return a.hosts[name]
}

func (a *audit) auditVisit(v *outputs.Visit) error {
	host := a.host(v.URL)
	host.URLs++
	host.Bytes += v.Size
	if v.Status != 0 {
		host.answers++
		host.elapsedMS += v.ElapsedMS
	}
	row := finding{URL: v.URL, Status: v.Status}
	switch {
	case v.Task != "": // the user made this request; no page links to it
	case isBroken(v):
		row.Detail = problem(v)
		a.faulty[v.URL] = &faultyURL{fault: a.newFault(broken, row), discovery: discoveryOf(v)}
	case v.Status/100 == 3 && v.Location != "" && !v.Answered():
		host.Redirects++
		a.redirects[v.URL] = hop{discoveryOf(v), v.Status, v.Location, v.ErrorKind == model.ErrLimit}
	case v.Status == 0:
		row.Detail = problem(v)
		a.add(unchecked, v.URL, row)
	case v.Answered() && v.Kind != model.KindCheck.String():
		return a.auditPage(v, row)
	}
	return nil
}

func isBroken(v *outputs.Visit) bool {
	if v.Kind == model.KindSitemap.String() && urls.Split(v.URL).Target == "/sitemap.xml" {
		return false // the crawler guessed this URL; no page links to it
	}
	switch v.ErrorKind {
	case model.ErrNoSuchHost, model.ErrTLS, model.ErrDecode, model.ErrGivenUp:
		return true
	default:
		return v.Status >= 400 || model.Retryable(v.ErrorKind)
	}
}

func problem(v *outputs.Visit) string {
	if v.Status >= 400 {
		return strings.TrimSpace(fmt.Sprint(v.Status, " ", http.StatusText(v.Status)))
	}
	return cmp.Or(v.Error, string(v.ErrorKind))
}

// whyIncomplete says what a page that answered may lack, or returns "".
func whyIncomplete(v *outputs.Visit) string {
	switch {
	case v.ErrorKind != "":
		return problem(v)
	case v.SubrequestProblem != "":
		return "rendered without " + v.SubrequestProblem
	case v.Rendered && v.Truncated:
		return "rendered, but cut short"
	}
	return ""
}

func isHTML(v *outputs.Visit) bool {
	kind, _, _ := strings.Cut(strings.ToLower(v.ContentType), ";")
	kind = strings.TrimSpace(kind)
	return kind == "text/html" || kind == "application/xhtml+xml" || v.Title != "" && !strings.HasPrefix(kind, "image/")
}

func (a *audit) auditPage(v *outputs.Visit, row finding) error {
	if elapsed := time.Duration(v.ElapsedMS) * time.Millisecond; elapsed >= a.slow {
		a.add(slow, descending(v.ElapsedMS), finding{URL: v.URL, Status: v.Status, Detail: elapsed.String(), ElapsedMS: v.ElapsedMS})
	}
	if v.Size >= a.large {
		a.add(large, descending(v.Size), finding{URL: v.URL, Status: v.Status, Detail: humanize.Bytes(uint64(v.Size)), Bytes: v.Size})
	}
	if why := whyIncomplete(v); why != "" {
		a.add(incomplete, v.URL, finding{URL: v.URL, Status: v.Status, Detail: why})
	}
	if v.Kind != "" || !isHTML(v) {
		return nil
	}
	if !a.linksKnown(v) {
		a.linksUnknown++
	}
	row.Detail = strings.TrimSpace(v.Title)
	if row.Detail != "" {
		return a.titles.Add(encode(row.Detail, row))
	}
	if v.ErrorKind == "" {
		a.add(untitled, v.URL, row)
	}
	return nil
}

func (a *audit) findDuplicates() error {
	var first finding
	var repeated bool
	return a.titles.Each(func(record []byte) error {
		row, err := decode(record)
		if row.Detail != first.Detail {
			first, repeated = row, false
			return err
		}
		if !repeated {
			a.add(duplicates, first.Detail, first)
		}
		repeated = true
		a.add(duplicates, row.Detail, row)
		return err
	})
}

// note says what the report could not find out, and which setting would let it.
func (a *audit) note() string {
	if a.linksUnknown == 0 {
		return ""
	}
	return fmt.Sprintf(`The links of %s were not kept, so a broken link may list only the page on which it was first found. `+
		`To list every page, crawl with "warc" in output.formats (and keep the files), or with "links" in extract.facts.`,
		english.Plural(a.linksUnknown, "page", ""))
}
