//go:build browser

package examples

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Only the rendered pages show that they are logged in, and the login ends between a page and its API call.
func TestBrowserBehindALogin(t *testing.T) {
	site := http.NewServeMux()
	site.HandleFunc("/p/{n}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><body><button onclick="fetch('/graphql')">Add to cart</button><script>
			fetch("/logout"); fetch("/cart/add.js", {method: "POST"});
			fetch("/api/%s").then(answer => answer.text()).then(text => {
				document.title = text;
				document.body.insertAdjacentHTML("beforeend", "<a class=logout href=/logout></a><a href=1></a><a href=2></a><a href=3></a>");
			})</script>`, r.PathValue("n"))
	})
	site.HandleFunc("/api/{n}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "price ", r.PathValue("n")) })
	site.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL) })
	server := httptest.NewServer(&members{site: site, lasts: 6})
	t.Cleanup(server.Close)

	f := newFolder(t)
	settings := strings.ReplaceAll(`crawl.seeds = ["URL/p/1"]
		crawl.scope = "host"
		render = { mode = "always", click = "button" }
		login = [{ url = "URL/login", fields = { user = "ann" }, secret_fields = { password = "env:API_TOKEN" }, logged_in = "a.logout" }]`, "URL", server.URL)
	if err := os.WriteFile(filepath.Join(f.dir, "t.toml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	expectIn(t, f.run("try", "-c", "t.toml", "--set", "politeness.delay=0s", server.URL+"/p/2"), "price 2", "avoided  GET "+server.URL+"/logout")
	f.run("run", "-c", "t.toml")
	var titles []string
	for _, outcome := range f.export("-c", "t.toml") {
		titles = append(titles, outcome.Title)
	}
	if got := strings.Join(titles, ", "); got != "price 1, price 2, price 3" {
		t.Errorf("the pages are %s", got)
	}
	expectIn(t, f.run("status", "-c", "t.toml"), "7 links that would log out")
}
