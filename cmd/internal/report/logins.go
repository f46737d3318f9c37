package report

import (
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const loginRemedy = "; log in with --cookies, or with a [[login]] table in the config"

// noteLogin looks for the first start URL that redirects to a login. Such a crawl has read a page, but hardly the site.
//
// A field for a password alone earns only a note, since a public page may have one in its header. If the URL names
// a login too, and the crawl has no other start URL, the site counts as not read. The login of another
// site needs no such field: it often asks for the name first, or is filled by scripts.
func (a *audit) noteLogin(d *document) {
	if d.Depth > 0 || d.Seed == "" || d.Seed == d.URL || a.hasLoginNote || a.redirects.end(d.Seed) != d.URL {
		return
	}
	from, to := urls.Split(d.Seed).Path, urls.Split(d.URL).Path
	if strings.TrimSuffix(from, "/") == strings.TrimSuffix(to, "/") {
		return // another scheme or host of the same page is no login
	}
	isCertain := namesLogin(to) && !namesLogin(from) && (d.page.Password || siteOf(d.Seed) != siteOf(d.URL))
	if !isCertain && !d.page.Password {
		return
	}
	a.hasLoginNote = true
	fact := outputs.Line(d.Seed + " redirects to a login form, " + d.URL)
	if isCertain && a.Fresh && len(a.overview.seeds) == 1 {
		a.overview.lockedOut = fact + loginRemedy
		return
	}
	a.Notes = append(slices.Clip(a.Notes), fact+", so the pages behind it were not checked"+loginRemedy+".")
}

// namesLogin reports whether a segment of a path, without its ending, is a usual name of a login page.
func namesLogin(path string) bool {
	names := []string{"login", "log-in", "logon", "signin", "sign-in", "sign_in", "wp-login", "sso", "auth", "authorize", "password"}
	for segment := range strings.SplitSeq(strings.ToLower(path), "/") {
		if name, _, _ := strings.Cut(segment, "."); slices.Contains(names, name) {
			return true
		}
	}
	return false
}
