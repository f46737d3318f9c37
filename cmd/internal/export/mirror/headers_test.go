package mirror

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
)

func TestWhatOnlyAHeaderSaidReachesTheCopy(t *testing.T) {
	download := func(path, name string) exchange {
		return exchange{URL: host + path, Body: "bytes", Head: "200 OK\nContent-Type: application/octet-stream\nContent-Disposition: attachment; filename=" + name}
	}
	files, _ := mirrorOf(t, download("/get.php?id=4", `"../minutes 1921.docx"`), download("/page", "a.html"), download("/report", "Annual Report.odt"), answer("/next", "text/html", "Next"),
		exchange{URL: host + "/wait", Head: "200 OK\nContent-Type: text/html\nRefresh: 0; url=/next", Body: "Wait"})
	for name, want := range map[string]string{
		"get.php_id_4.docx": "bytes", "page.bin": "bytes", "report.odt": "bytes", "wait.html": `Wait<meta http-equiv="refresh" content="0; url=next.html">`,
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
		answer("/inline", "text/html", `<script type=module>import {a} from "./a.js"</script>`),
		answer("/search", "text/html", `<script>$.getJSON("words.json", show)</script>`),
		answer("/fine", "text/html", `<script src=a.js></script><script>prefetch(1)</script>fetch(<svg><use href="#a"/></svg>`))
	for _, want := range []string{"2 files are " + string(hasModules) + "; the first is " + host + "/app", "1 file is " + string(hasSprites), "1 file is " + string(hasRequests)} {
		if !strings.Contains(warnings, want) {
			t.Errorf("%q is not in %q", want, warnings)
		}
	}
}

func TestAGzipFileStaysOneWhateverItsContentCoding(t *testing.T) {
	zipped := func(text string) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = w.Write([]byte(text)) // into memory
		ok(t, w.Close())
		return out.String()
	}
	coded := func(path, mediaType, body string) exchange {
		return exchange{URL: host + path, Head: "200 OK\nContent-Encoding: gzip\nContent-Type: " + mediaType, Body: zipped(body)}
	}
	files, _ := mirrorOf(t, coded("/once.tar.gz", "application/x-tar", "tar"), coded("/twice.tgz", "application/gzip", zipped("tar")), coded("/look.css.gz", cssType, "a {}"))
	expectFiles(t, files, map[string]string{"once.tar.gz": zipped("tar"), "twice.tgz": zipped("tar"), "look.css.gz.css": "a {}"})
}
