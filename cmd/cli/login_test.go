package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// The site puts whatever password it gets into its redirect, quotes a wrong one, and shows the right one on its members' page.
func TestALoginFailsTwiceIsRetriedAndShowsNoSecret(t *testing.T) {
	const password = "open sesame&co"
	var passwords atomic.Int32
	var locked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch sent := r.PostFormValue("password"); {
		case r.Method == http.MethodPost && locked.Load():
			passwords.Add(1)
			fmt.Fprintf(w, "<p class=error>%s is wrong", html.EscapeString(sent))
		case r.Method == http.MethodPost && sent == password && r.Referer() == r.Header.Get("Origin")+"/login":
			w.Header().Set("Set-Cookie", "member=1")
			w.Header().Set("Refresh", "0; url=/?password="+url.QueryEscape(sent))
			fmt.Fprint(w, "<p>Welcome")
		case r.Header.Get("Cookie") == "member=1":
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Content-Encoding", "gzip")
			w.Header().Set("Set-Cookie", "remember="+url.QueryEscape(password)+"; Path=/other; Max-Age=0")
			packed := gzip.NewWriter(w)
			fmt.Fprintf(packed, `<title>Members, with %s</title><a class=out href="/logout"></a>`, html.EscapeString(password))
			_ = packed.Close()
		default:
			fmt.Fprint(w, `<p><form method=post><input type=password name=password></form>`)
		}
	}))
	t.Cleanup(server.Close)
	t.Chdir(t.TempDir())
	save(t, "password.txt", password+"\r\n")
	save(t, "t.toml", fmt.Sprintf(`crawl.seeds = ["%s/"]
		politeness.delay = "0s"
		admin.listen = ""
		output.formats = ["jsonl", "warc"]
		extract.text = true
		login = [{ url = "%[1]s/login", secret_fields = { password = "file:password.txt" }, logged_in = "a.out" }]`, server.URL))
	var shown string
	run := func(code int, args ...string) string {
		t.Helper()
		out, log := troupe(t, code, args...)
		shown += out + log
		return out + log
	}

	locked.Store(true)
	const answer = `answered 200 OK, saying "REDACTED is wrong"`
	mentions(t, run(exitFailed, "try", "-c", "t.toml", server.URL), answer)
	mentions(t, run(exitWaiting, "run", "-c", "t.toml"), answer, "troupe retry", "1 URL queued")
	mentions(t, run(exitOK, "why", server.URL), "it is queued; the login at", answer)
	if got := passwords.Load(); got != 3 {
		t.Errorf("one try and one run sent the password %d times, want 3", got)
	}
	locked.Store(false)
	mentions(t, run(exitOK, "retry"), "1 URL")
	mentions(t, run(exitOK, "run", "-c", "t.toml"), "1 succeeded", "1 link that would log out")
	mentions(t, run(exitOK, "export", "--extract", "-c", "t.toml"), "Members, with REDACTED")
	run(exitOK, "verify", "-c", "t.toml")

	err := filepath.WalkDir("crawl", func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // a folder gives nothing
		if unpacked, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, _ = io.ReadAll(unpacked)
		}
		if bytes.Contains(append(data, shown...), []byte("sesame")) {
			return fmt.Errorf("the password is in %s, or in:\n%s", path, shown)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
