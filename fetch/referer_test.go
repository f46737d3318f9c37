package fetch

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/urls"
)

func TestRefererFollowsTheBrowsersDefaultPolicy(t *testing.T) {
	for _, c := range [][3]string{
		{"https://a.test/p?q#/route", "https://a.test/i", "https://a.test/p?q"},
		{"https://a.test/p?q", "https://cdn.a.test/i", "https://a.test/"},
		{"http://a.test/p", "https://a.test/i", "http://a.test/"},
		{"https://a.test/p", "http://a.test/i", ""},
		{"http://a.test/" + strings.Repeat("x", maxReferer), "http://a.test/i", "http://a.test/"},
	} {
		if got := referer(c[0], new(urls.Split(c[1]))); got != c[2] {
			t.Errorf("from %.40s to %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
