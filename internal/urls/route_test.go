package urls

import "testing"

func TestRoutes(t *testing.T) {
	const page = "http://a.test/app?x=1"
	for href, want := range map[string]string{
		"#top": "", "#": "", "": "", "#/": "", "#!/": "", "#/?id=intro": "", "/other#!top": "",
		"#/guide": "#/guide", "/app?x=1#!/guide ": "#!/guide", "#/guide?id=setup": "#/guide", "#/guide#setup": "#/guide",
		"#/find?q=1&id=2&valid=3": "#/find?q=1&valid=3", "#/é \"x\"": "#/%C3%A9%20%22x%22", "#/%C3%A9": "#/%C3%A9", "#/a\nb": "#/ab",
	} {
		got := WithRoute(page, href)
		if got != page+want || WithRoute(page, got) != got {
			t.Errorf("%q gives %q, want %q", href, got, page+want)
		}
		if parts := Split(got); parts != Split(page) {
			t.Errorf("%q has the parts %+v", got, parts)
		}
	}
}

func TestARouteIsNoPartOfTheBase(t *testing.T) {
	var base Base
	base.Reset("http://a.test/docs/#/guide/setup?tab=1", nil)
	if got, _ := base.Resolve(nil, []byte("logo.png")); string(got) != "http://a.test/docs/logo.png" {
		t.Errorf("got %s", got)
	}
}
