package admin

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/troupe-crawler/troupe/internal/settings"
)

const (
	healthPath  = "/healthz"
	metricsPath = "/metrics"

	healthyAnswer = "ok\n"

	// runHeader carries the key of an addressFile in a request, and runConfirmed in the answer
	// of the run that the key belongs to.
	runHeader    = "Troupe-Run"
	runConfirmed = "confirmed"

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

// accessCheck decides which requests reach next.
type accessCheck struct {
	next        http.Handler
	token, key  string
	name        string // the host of admin.listen
	loopback    bool
	openMetrics bool
	origins     *http.CrossOriginProtection
}

func newAccessCheck(s settings.Admin, loopback bool, token, key string, next http.Handler) *accessCheck {
	return &accessCheck{
		next: next, token: token, key: key, name: hostName(s.Listen), loopback: loopback,
		openMetrics: s.OpenMetrics, origins: http.NewCrossOriginProtection(),
	}
}

func (g *accessCheck) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")

	key := r.Header.Get(runHeader)
	open := r.URL.Path == healthPath || g.openMetrics && r.URL.Path == metricsPath
	switch {
	case g.origins.Check(r) != nil || embeddedElsewhere(r):
		refuse(w, http.StatusForbidden, "requests from other sites are refused")
	case key != "" && !sameSecret(key, g.key):
		refuse(w, http.StatusMisdirectedRequest, "another crawl has this address now")
	case key != "":
		h.Set(runHeader, runConfirmed)
		g.next.ServeHTTP(w, r)
	case g.token != "" && sameSecret(presentedToken(r), g.token):
		// Any Host will do: a page that rebinds its own name does not have the token.
		g.next.ServeHTTP(w, r)
	case g.token != "" && !open:
		h.Set("WWW-Authenticate", `Basic realm="Troupe: any user name, and the admin token as the password"`)
		refuse(w, http.StatusUnauthorized, `this needs the admin token, as "Authorization: Bearer TOKEN" or as the password of any user`)
	case g.loopback && !g.ownHost(r.Host):
		refuse(w, http.StatusForbidden, "use localhost or an IP address; any other host name needs an admin token")
	default:
		g.next.ServeHTTP(w, r)
	}
}

// embeddedElsewhere catches the GETs that CrossOriginProtection lets pass: another
// site may link here, but not load anything in the background.
func embeddedElsewhere(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

// ownHost reports whether host is one that another site's DNS cannot point at this
// server. Any port is accepted, so that tunnels work.
func (g *accessCheck) ownHost(host string) bool {
	name := hostName(host)
	_, err := netip.ParseAddr(name)
	return err == nil || name == "" || name == "localhost" || name == g.name
}

func hostName(host string) string {
	return strings.ToLower((&url.URL{Host: host}).Hostname())
}
