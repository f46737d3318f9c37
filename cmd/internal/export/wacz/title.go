package wacz

import "github.com/troupe-crawler/troupe/internal/urls"

// title names an archive after its first page. A replay tool shows the file's name if there is no title.
type title struct {
	first      Page // the earliest seed, or without a seed the earliest page
	otherSites bool // seeds are on several hosts
}

func (t *title) add(page Page) {
	if page.Seed && t.first.Seed && urls.Split(page.URL).Host != urls.Split(t.first.URL).Host {
		t.otherSites = true
	}
	if t.first.URL == "" || page.Seed && !t.first.Seed || page.Seed == t.first.Seed && page.Time.Before(t.first.Time) {
		t.first = page
	}
}

// String returns "" for an archive without pages. It has the host, since many pages are only called "Home".
func (t *title) String() string {
	if t.first.URL == "" {
		return ""
	}
	switch host := urls.Split(t.first.URL).Host; {
	case t.otherSites:
		return host + " and other sites"
	case t.first.Title == "":
		return host
	default:
		return t.first.Title + " (" + host + ")"
	}
}
