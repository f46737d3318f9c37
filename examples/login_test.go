package examples

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"testing"
)

// members puts a login in front of a site. Its form has a one-time token, and each login lasts for a few requests.
type members struct {
	site  http.Handler
	lasts int

	mu       sync.Mutex
	token    string
	sessions map[string]int // requests left, by cookie
}

func (m *members) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch cookie := r.Header.Get("Cookie"); {
	case r.URL.Path == "/robots.txt":
		http.NotFound(w, r)
	case r.Method == http.MethodPost && r.FormValue("token") == m.token && r.FormValue("user") == "ann" && r.FormValue("password") == "sesame":
		m.sessions = map[string]int{"session=" + m.token: m.lasts}
		w.Header().Set("Set-Cookie", "session="+m.token)
		http.Redirect(w, r, "/account", http.StatusSeeOther)
	case r.URL.Path == "/login":
		m.token = rand.Text()
		fmt.Fprintf(w, `<!DOCTYPE html><form method=post><input type=hidden name=token value=%s><input name=user><input name=password></form>`, m.token)
	case m.sessions[cookie] == 0:
		http.Redirect(w, r, "/login?next="+r.URL.Path, http.StatusFound)
	case r.URL.Path == "/account":
		m.sessions[cookie]--
		fmt.Fprint(w, `<!DOCTYPE html><a class=logout href=/logout>Log out</a>`)
	default:
		m.sessions[cookie]--
		m.site.ServeHTTP(w, r)
	}
}

func TestShopWithALogin(t *testing.T) {
	site := shop()
	for target := range site {
		site[target] += `<a class=logout href=/logout>Log out</a> <a href="/?add-to-cart=1">Buy</a>`
	}
	f, url := job(t, &members{lasts: 4, site: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/logout" || r.URL.Query().Has("add-to-cart") {
			t.Errorf("%s was requested", r.URL)
		}
		site.ServeHTTP(w, r)
	})}, "shop-login.toml")
	f.run("run", "-c", "shop-login.toml")
	expectText(t, f.run("export", "-c", "shop-login.toml", "--table", "products", "--format", "csv"), url, `name,price,url
cup,4,/p/cup
pot,20.5,/p/pot
urn,1299,/p/urn
`)
}
