package cli

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// serveLiveSite is the site under whose /docs/ a folder will be published. It forbids /private, and has a page at every other path.
func serveLiveSite(t *testing.T) (url string, requested func() []string) {
	var mutex sync.Mutex
	var paths []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		paths = append(paths, r.URL.Path)
		body := `<html><title>Live</title><a href="more/">More</a>`
		if r.URL.Path == "/robots.txt" {
			body = "User-agent: *\nDisallow: /private"
		}
		_, _ = w.Write([]byte(body))
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Sorted(slices.Values(paths))
	}
}

func TestAFolderDoesNotLeadIntoItsLiveSite(t *testing.T) {
	live, requested := serveLiveSite(t)
	saveTree(t, map[string]string{
		"site/index.html":  `<title>Home</title><img src=/private.png>`,
		"site/old.html":    `<meta http-equiv=refresh content="0;url=/blog/">`,
		"site/sitemap.xml": `<urlset><url><loc>` + live + `/news/</loc></url><url><loc>` + live + `/private</loc></url></urlset>`,
	})
	troupe(t, exitOK, "audit", "site", "--base", live+"/docs/", "--offline")
	if got := requested(); len(got) > 0 {
		t.Fatalf("--offline requested %v", got)
	}
	troupe(t, exitOK, "audit", "site", "--base", live+"/docs/", "--delay", "0s")
	if got, want := requested(), []string{"/blog/", "/news/", "/robots.txt"}; !slices.Equal(got, want) {
		t.Errorf("the live site was asked for %v, want %v", got, want)
	}
}
