package report

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/survey"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxNamedSeeds is how many seeds a report's heading names.
const maxNamedSeeds = 3

// overview is what a report says of the crawl as a whole.
type overview struct {
	hosts        map[string]*totals
	sites        map[string]bool // the hosts with pages in the scope; see siteOf
	seeds        []string        // the first few
	base         string          // of the folder, if one was audited
	otherAddress string          // a URL of another host that the folder's sitemap or a canonical link names
	beyondScope  string          // a URL of the site that an audit's scope kept it from reading
	began, ended time.Time
	urls         int

	credentials  bool   // the crawl had some
	requested    bool   // a request was made for a page or a task
	startProblem string // why the first page that failed did so, with the remedy
	lockedOut    string // the reason and the remedy, if the only start URL leads to a login
	pagesRead    int
	linksUnknown int // the pages whose links are in neither a line nor a WARC file
	notArchived  int // the pages that are in no WARC file
	shells       int // the pages that scripts fill, and that were not rendered
}

// totals is one host's row.
type totals struct {
	Host      string `json:"host"`
	URLs      int    `json:"urls"`
	Broken    int    `json:"broken"`
	Redirects int    `json:"redirects"`
	Bytes     int64  `json:"bytes"`
	MeanMS    int64  `json:"mean_ms"` // of its answers

	answers, elapsedMS int64
	hasPages           bool // in the scope
}

func newOverview(credentials bool) overview {
	return overview{hosts: map[string]*totals{}, sites: map[string]bool{}, credentials: credentials}
}

func (o *overview) host(url string) *totals {
	name := urls.Split(url).Host
	if o.hosts[name] == nil {
		name = strings.Clone(name)
		o.hosts[name] = &totals{Host: name}
	}
	return o.hosts[name]
}

func (o *overview) busiestHosts() []*totals {
	return slices.SortedFunc(maps.Values(o.hosts), func(x, y *totals) int {
		return cmp.Or(cmp.Compare(y.URLs, x.URLs), cmp.Compare(x.Host, y.Host))
	})
}

func siteOf(url string) string {
	u := urls.Split(url)
	return strings.TrimPrefix(u.Host, "www.") + ":" + u.Port
}

// isOwn reports whether a URL is on the site that was crawled.
func (o *overview) isOwn(url string) bool { return o.sites[siteOf(url)] }

func (o *overview) count(v *outputs.Visit) {
	host := o.host(v.URL)
	o.urls++
	host.URLs++
	host.Bytes += v.Size
	if v.Status != 0 {
		host.answers++
		host.elapsedMS += v.ElapsedMS
		host.MeanMS = host.elapsedMS / host.answers
	}
	if at := v.FetchedAt; !at.IsZero() && (o.began.IsZero() || at.Before(o.began)) {
		o.began = at
	}
	if v.FetchedAt.After(o.ended) {
		o.ended = v.FetchedAt
	}
	if v.Kind != "" && v.Task == "" {
		return
	}
	o.sites[siteOf(v.URL)], host.hasPages = true, true
	if seed := cmp.Or(v.Seed, urls.Split(v.URL).Origin+"/"); len(o.seeds) <= maxNamedSeeds && !slices.Contains(o.seeds, seed) {
		o.seeds = append(o.seeds, seed)
	}
	o.requested = o.requested || v.Status != 0 || isBroken(v) || v.ErrorKind == model.ErrAnswerLost
	if o.startProblem == "" && v.Status/100 != 3 {
		o.explainStart(v, o.whyNoPage(v))
	}
}

func (o *overview) explainStart(v *outputs.Visit, why string) {
	if v.Kind == "" {
		o.startProblem = outputs.Line(v.URL + ": " + why)
	}
}

// whyNoPage gives the reason and the remedy, for a visit that yields no page.
func (o *overview) whyNoPage(v *outputs.Visit) string {
	switch {
	case v.ErrorKind == model.ErrRobots:
		return "robots.txt forbids it; if the site is yours, add --ignore-robots"
	case o.credentials && (v.Status == http.StatusUnauthorized || v.Status == http.StatusForbidden):
		return problem(v) + "; the site refused the credentials, so check the name and the password, or the token"
	case v.Status == http.StatusUnauthorized, v.Status == http.StatusForbidden:
		return problem(v) + "; give a name with --user and its password in TROUPE_PASSWORD, or a token with --header"
	case v.ErrorKind == model.ErrTLS:
		return problem(v) + "; if the site has its own certificate authority, add --set fetch.ca_file=FILE"
	case v.Answered():
		return "it is not HTML; give the URL of a page"
	}
	return problem(v) + "; check the URL, and that the site is up"
}

// noteOwnAddress takes a URL that a site gives as that of one of its pages, or "".
func (o *overview) noteOwnAddress(url string) {
	if o.base == DefaultBase && o.otherAddress == "" && url != "" && !o.isOwn(url) {
		o.otherAddress = url
	}
}

// countPage takes a page that answered. page is nil if it is not archived.
func (o *overview) countPage(page *survey.Page, linksKnown bool) {
	o.pagesRead++
	switch {
	case !linksKnown:
		o.linksUnknown++
	case page == nil:
		o.notArchived++
	case page.Shell && !page.Forwards && !slices.ContainsFunc(page.References, func(r survey.Reference) bool { return r.Use == survey.Link }):
		o.shells++
	}
}

// whyNothingRead returns "" if a page was read. The pages of a login do not count.
func (o *overview) whyNothingRead() string {
	if o.pagesRead > 0 {
		return o.lockedOut
	}
	if o.urls == 0 {
		return "the crawl ended before its first request for a page; let it run for longer"
	}
	return cmp.Or(o.startProblem, "the start URL only redirects; give the URL of a page")
}

func (a *audit) site() string {
	o := &a.overview
	switch {
	case len(o.seeds) == 0:
		return cmp.Or(a.Site, "an unknown site")
	case o.base != "":
		return o.base
	case len(o.seeds) > maxNamedSeeds:
		return strings.Join(o.seeds[:maxNamedSeeds], ", ") + " and more"
	}
	return strings.Join(o.seeds, ", ")
}

func counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, noun+"s")
}

// period gives the time of the crawl.
func (o *overview) period() string {
	const layout = "2006-01-02 15:04"
	began, ended := o.began.UTC().Format(layout), o.ended.UTC().Format(layout)
	switch {
	case o.began.IsZero():
		return "at an unknown time"
	case began == ended:
		return began + " UTC"
	}
	return began + " to " + ended + " UTC"
}

// progress says how much of the crawl is unfinished.
func (a *audit) progress() string {
	queued := fmt.Sprintf("%s still queued, beside %s done", counted(int(a.Queue.URLs), "URL"), humanize.Comma(int64(a.overview.urls)))
	switch {
	case a.Queue.URLs > 0 && a.Queue.Exact:
		return queued
	case a.Queue.URLs > 0:
		return "at least " + queued
	case a.Queue.Exact:
		return "nothing"
	}
	return "not known without the whole crawl's state"
}

// notes says what the report leaves out.
func (a *audit) notes() (sentences []string) {
	o := &a.overview
	if why := o.whyNothingRead(); why != "" && (a.Fresh || !o.requested) {
		sentences = append(sentences, "No page was read: "+why+".")
	}
	for _, missing := range a.crawl.Missing() {
		sentences = append(sentences, "This report is incomplete: "+missing+".")
	}
	if o.linksUnknown > 0 {
		sentences = append(sentences, fmt.Sprintf(`The links of %s were not kept, so a broken link may list only the page on which it was first found. `+
			`To list every page, crawl with "warc" in output.formats (and keep the files), or with "links" in extract.facts.`, counted(o.linksUnknown, "page")))
	}
	if n := o.linksUnknown + o.notArchived; n > 0 {
		sentences = append(sentences, fmt.Sprintf(`Fragments, invalid links and mixed content were not checked on %s; that needs "warc" in output.formats.`, counted(n, "page")))
	}
	if o.shells > 0 {
		sentences = append(sentences, fmt.Sprintf("Scripts fill %s in which no link was found; to check the links that they add, crawl with --render.", counted(o.shells, "page")))
	}
	if o.otherAddress != "" {
		sentences = append(sentences, fmt.Sprintf("The sitemap or a canonical link names %s, and links to that site were not looked for in the folder; "+
			"if the folder is published there, give its URL with --base.", outputs.Line(o.otherAddress)))
	}
	if o.beyondScope != "" {
		loss := "their links were not checked"
		if a.Offline {
			loss = "they were not requested"
		}
		sentences = append(sentences, fmt.Sprintf("Pages of the site such as %s are outside the scope, so %s; to audit them too, add --scope host.",
			outputs.Line(o.beyondScope), loss))
	}
	if b := a.Baseline; b != nil && b.site != "" && b.site != a.site() && a.faults > 0 {
		sentences = append(sentences, fmt.Sprintf("The baseline is of %s, and knows a fault only by its whole URL; make the baseline with the same --base or start URL.", outputs.Line(b.site)))
	}
	return append(sentences, a.Notes...)
}

func (a *audit) summary() string {
	var counts []string
	for k := range kinds {
		isFault := slices.ContainsFunc(a.verdicts[k], func(v verdict) bool { return v.Fault })
		if k <= redirectLoop || isFault || a.count(k) > 0 && (k <= mixedContent || k == notChecked) {
			counts = append(counts, counted(a.count(k), k.names().single))
		}
	}
	text := fmt.Sprintf("%s on %s: %s.", counted(a.overview.urls, "URL"), counted(len(a.overview.hosts), "host"), strings.Join(counts, ", "))
	if a.Baseline != nil {
		text += fmt.Sprintf(" Against the baseline: %s, %d known, %d mended.", counted(a.faults, "new fault"), a.knownFaults, len(a.mended()))
	}
	return text
}

// mended returns the baseline's faults that are gone. A crawl that is not whole cannot tell.
func (a *audit) mended() []findingID {
	if a.Baseline == nil || !a.isWhole() || a.overview.whyNothingRead() != "" {
		return nil
	}
	if a.Partial {
		return a.Baseline.mended(a.ignores, a.graph.wasVisited)
	}
	return a.Baseline.mended(a.ignores, nil)
}
