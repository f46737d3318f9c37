package login

import (
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// mayGetSecret reports whether url is on the login's own site: in its registrable domain, and
// neither another service on another port nor unencrypted where the login's page is encrypted.
func mayGetSecret(loginURL, url string) bool {
	login, to := urls.Split(loginURL), urls.Split(url)
	return urls.SameDomain(loginURL, url) && (to.Scheme == "https" && to.Port == "" || to.Scheme == login.Scheme && to.Port == login.Port)
}

// IsLoginPage reports whether url is the page of the form, perhaps with more parameters, such as where to go next.
func (m *Machine) IsLoginPage(url string) bool {
	return url != "" && (isPage(url, m.opts.URL) || m.formURL != "" && isPage(url, m.formURL))
}

func isPage(url, page string) bool {
	u, p := urls.Split(url), urls.Split(page)
	if u.Host != p.Host || u.Port != p.Port || strings.TrimSuffix(u.Path, "/") != strings.TrimSuffix(p.Path, "/") {
		return false
	}
	parameters := strings.Split(u.Query, "&")
	return p.Query == "" || !slices.ContainsFunc(strings.Split(p.Query, "&"), func(own string) bool { return !slices.Contains(parameters, own) })
}

// urlNeedsLogin reports whether the login's URL is not the form's own page, but one that has redirected to the form.
// Such a page lacks logged_in only for a visitor who is logged out.
func (m *Machine) urlNeedsLogin() bool {
	return m.formURL != "" && pageName(m.formURL) != pageName(m.opts.URL)
}

// pageName is what the addresses of one page have in common: "login" for /login, /en/Login.aspx and /login/index.php.
func pageName(url string) (name string) {
	for segment := range strings.SplitSeq(strings.ToLower(urls.Split(url).Path), "/") {
		segment, _, _ = strings.Cut(segment, ";")
		if stem, _, _ := strings.Cut(segment, "."); stem != "" && stem != "index" {
			name = stem
		}
	}
	return name
}
