package wacz

import (
	"testing"
	"time"
)

func TestAnArchiveIsNamedAfterItsFirstSeed(t *testing.T) {
	var name title
	for _, step := range []struct {
		page Page
		want string
	}{
		{Page{URL: "http://a.test/listed", Time: time.Unix(1, 0)}, "a.test"},
		{Page{URL: "http://a.test/shop", Time: time.Unix(3, 0), Title: "Shop", Seed: true}, "Shop (a.test)"},
		{Page{URL: "http://a.test/", Time: time.Unix(2, 0), Title: "Museum", Seed: true}, "Museum (a.test)"},
		{Page{URL: "http://b.test/linked", Time: time.Unix(0, 0), Title: "Zoo"}, "Museum (a.test)"},
		{Page{URL: "http://b.test/", Time: time.Unix(4, 0), Title: "Zoo", Seed: true}, "a.test and other sites"},
	} {
		if name.add(step.page); name.String() != step.want {
			t.Errorf("after %s: got %q, want %q", step.page.URL, name.String(), step.want)
		}
	}
}
