package report

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/statichost"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// failure is a URL that is broken, unless it lies outside the site and only refuses crawlers.
type failure struct {
	row
	discovery
	checked bool   // it was requested as a link that leaves the scope
	refusal string // the reason for not_checked, if its answer is of that sort
}

// judgeOutcome is the first pass.
func (a *audit) judgeOutcome(v *outputs.Visit) error {
	a.overview.count(v)
	if v.Task != "" || isMaskedMail(v.URL) { // the user made a task's request; no page links to it
		return nil
	}
	a.graph.addVisit(v)
	r := row{URL: v.URL, Status: v.Status, Detail: problem(v)}
	switch {
	case slices.Contains(a.Accept, v.Status):
	case isBroken(v):
		return a.judgeFailure(v, r)
	case v.Status/100 == 3 && v.Location != "" && !v.Answered():
		return a.addRedirect(v)
	case v.Status == 0:
		a.targets.add(notChecked, "", r, discoveryOf(v))
	case !v.Answered():
	case v.Kind == model.KindCheck.String():
		return a.readOutsidePage(v, r)
	case !isPage(v):
		a.measure(v, func(k Kind, rank string, r row) { a.targets.add(k, rank, r, discoveryOf(v)) })
	}
	return nil
}

func isBroken(v *outputs.Visit) bool {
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

func isHTML(v *outputs.Visit) bool {
	kind, _, _ := strings.Cut(strings.ToLower(v.ContentType), ";")
	kind = strings.TrimSpace(kind)
	return kind == "text/html" || kind == "application/xhtml+xml" || v.Title != "" && !strings.HasPrefix(kind, "image/")
}

// isPage reports whether a visit is that of one of the site's HTML pages.
func isPage(v *outputs.Visit) bool { return v.Kind == "" && isHTML(v) }

func (a *audit) judgeFailure(v *outputs.Visit, r row) error {
	if v.Status >= 400 && v.Status != http.StatusNotFound && v.Status != http.StatusGone {
		page, err := a.survey(v)
		if err != nil {
			return err
		}
		if page != nil {
			why, remedy := statichost.WhyNotRead(page.Header), ""
			if why == "" {
				why, remedy = challengeIn(page, v.Status), challengeRemedy
			}
			if why != "" {
				r.Detail = why
				a.targets.add(notChecked, "", r, discoveryOf(v))
				a.overview.explainStart(v, why+remedy)
				return nil
			}
		}
	}
	a.failures = append(a.failures, failure{r, discoveryOf(v), v.Kind == model.KindCheck.String(), refusalOf(v)})
	return nil
}

// judgeFailures runs after the first pass, when it is known which hosts are the site's.
func (a *audit) judgeFailures() {
	for _, f := range a.failures {
		if f.refusal != "" && (f.checked || !a.overview.isOwn(f.URL)) {
			f.Detail = f.refusal
			a.targets.add(notChecked, "", f.row, f.discovery)
		} else {
			a.targets.add(broken, "", f.row, f.discovery)
		}
	}
	a.failures = nil
}

func (a *audit) addRedirect(v *outputs.Visit) error {
	a.overview.host(v.URL).Redirects++
	h := hop{discovery: discoveryOf(v), status: v.Status, target: v.Location, limited: v.ErrorKind == model.ErrLimit}
	page, err := a.survey(v)
	if page != nil { // the outcome's location has no fragment
		_, h.fragment, h.hasFragment = strings.Cut(page.Header.Get("Location"), "#")
	}
	a.redirects[v.URL] = h
	return err
}

// readOutsidePage looks at the answer to a link that leaves the scope. Its fragments are judged only
// if it has no script, since nobody can ask for another site's pages to be rendered.
func (a *audit) readOutsidePage(v *outputs.Visit, r row) error {
	page, err := a.survey(v)
	if page == nil || err != nil {
		return err
	}
	r.Detail = challengeIn(page, v.Status)
	if r.Detail != "" {
		a.targets.add(notChecked, "", r, discoveryOf(v))
	} else if !page.Scripts && v.ErrorKind == "" {
		a.fragments.addTarget(v.URL, page)
	}
	return nil
}

// measure finds what is slow, large or incomplete in a URL that answered.
func (a *audit) measure(v *outputs.Visit, add func(k Kind, rank string, r row)) {
	if elapsed := time.Duration(v.ElapsedMS) * time.Millisecond; elapsed >= a.Slow {
		add(slow, descending(v.ElapsedMS), row{URL: v.URL, Status: v.Status, Detail: elapsed.String(), ElapsedMS: v.ElapsedMS})
	}
	leftUnread := a.Fresh && v.ErrorKind == model.ErrLimit && strings.Contains(v.Error, "limits.download_size")
	if v.Size >= a.Large {
		detail := humanize.Bytes(uint64(v.Size))
		if leftUnread {
			detail = "over " + detail
		}
		add(large, descending(v.Size), row{URL: v.URL, Status: v.Status, Detail: detail, Bytes: v.Size})
	}
	if why := whyIncomplete(v); why != "" && !leftUnread {
		add(incomplete, "", row{URL: v.URL, Status: v.Status, Detail: why})
	}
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
	case v.Truncated && v.Kind == model.KindSitemap.String():
		return "it is past the limits of a sitemap, so its last entries were not checked"
	case v.Truncated && mayLink(v):
		return "a limit cut it short, so its last links were not checked; see limits.links_per_page"
	}
	return ""
}

// isGuess reports whether the crawler asked for a URL on the chance that it exists.
func isGuess(v *outputs.Visit) bool {
	return v.Kind == model.KindSitemap.String() && urls.Split(v.URL).Target == "/sitemap.xml" || v.Requisite == model.Favicon.String()
}
