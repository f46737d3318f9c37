package mirror

import (
	"strings"
	"testing"
)

func TestWhatOnlyAHeaderSaidReachesTheCopy(t *testing.T) {
	download := func(path, name string) exchange {
		return exchange{URL: host + path, Body: "bytes", Head: "200 OK\nContent-Type: application/octet-stream\nContent-Disposition: attachment; filename=" + name}
	}
	files, _ := mirrorOf(t, download("/get.php?id=4", `"../minutes 1921.docx"`), download("/page", "a.html"), answer("/next", "text/html", "Next"),
		exchange{URL: host + "/wait", Head: "200 OK\nContent-Type: text/html\nRefresh: 0; url=/next", Body: "Wait"})
	for name, want := range map[string]string{
		"get.php_id_4.docx": "bytes", "page.bin": "bytes", "wait.html": `Wait<meta http-equiv="refresh" content="0; url=next.html">`,
	} {
		if files[name] != want {
			t.Errorf("%s is not %q in %q", name, want, files)
		}
	}
}

func TestPagesThatABrowserCannotShowFromDiskAreCounted(t *testing.T) {
	_, warnings := mirrorOf(t, answer("/icons.svg", "image/svg+xml", "<svg/>"),
		answer("/app", "text/html", `<script type=module src=a.js></script><script type=module src=b.js></script>`),
		answer("/icons", "text/html", `<svg><use xlink:href="/icons.svg#a"/></svg>`),
		answer("/fine", "text/html", `<script src=a.js></script><svg><use href="#a"/></svg>`))
	for _, want := range []string{"1 file is " + string(hasModules) + "; the first is " + host + "/app", "1 file is " + string(hasSprites)} {
		if !strings.Contains(warnings, want) {
			t.Errorf("%q is not in %q", want, warnings)
		}
	}
}
