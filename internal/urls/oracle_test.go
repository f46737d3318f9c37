package urls

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

func resolve(base, href string) string {
	var b Base
	b.Reset(base, nil)
	url, _ := b.Resolve(nil, []byte(href))
	return string(url)
}

func isHTTP(url string) bool {
	return strings.HasPrefix(url, "http:") || strings.HasPrefix(url, "https:")
}

func TestWebPlatformTests(t *testing.T) {
	data, err := os.ReadFile("../../../shared/data/wpt/urltestdata.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no ../shared/data/wpt beside the repository")
	}
	var entries []json.RawMessage
	if err := errors.Join(err, json.Unmarshal(data, &entries)); err != nil {
		t.Fatal(err)
	}
	accepted, refused := 0, 0
	for _, entry := range entries {
		var c struct {
			Input, Base, Href, Protocol, Host, Hostname, Port, Pathname, Search string
		}
		if entry[0] == '"' { // a comment
			continue
		}
		if err := json.Unmarshal(entry, &c); err != nil {
			t.Fatal(err)
		}
		if c.Base != "" && !isHTTP(c.Base) && !isHTTP(c.Href) {
			continue
		}
		want := ""
		if isHTTP(c.Href) {
			want = c.Protocol + "//" + c.Host + c.Pathname + c.Search
			if href, _, _ := strings.Cut(c.Href, "#"); c.Search == "" && strings.HasSuffix(href, "?") {
				want += "?"
			}
			accepted++
			if p := Split(want); p.Host != c.Hostname || p.Port != c.Port || p.Path != c.Pathname || p.Query != strings.TrimPrefix(c.Search, "?") {
				t.Errorf("Split(%q) = %+v", want, p)
			}
		} else {
			refused++
		}
		base, _ := Parse(c.Base)
		if got := resolve(base, c.Input); got != want {
			t.Errorf("%q on %q: got %q, want %q", c.Input, c.Base, got, want)
		}
	}
	if t.Logf("%d accepted, %d refused", accepted, refused); accepted < 200 || refused < 200 {
		t.Error("too few cases were read")
	}
}

// libraryErrs matches hosts that the library gets wrong: it takes "-1" for a
// number, forgives doubled brackets, and checks Punycode in ASCII names.
var libraryErrs = regexp.MustCompile(`(?i)xn--|(^|[./\\@:])(0x?)?[-+][0-9a-f]+\.?($|[/\\?#:])|\[\[|\]\]|\[\]|\]\[`)

// compare checks Resolve against the library, and that the result is in form.
func compare(t *testing.T, base, href string) {
	t.Helper()
	got := resolve(base, href)
	if got != "" {
		if again, err := Parse(got); again != got {
			t.Fatalf("%q on %q gives %q, which parses to %q, %v", href, base, got, again, err)
		}
		if strings.ContainsFunc(got, func(c rune) bool { return c <= ' ' || c > '~' || c == '#' }) {
			t.Fatalf("%q on %q gives %q, which cannot stand in a request", href, base, got)
		}
	}
	if !utf8.ValidString(href) || len(href) > maxHostText || libraryErrs.Match(trim([]byte(href))) {
		return
	}
	want := ""
	if u, err := whatwg.ParseRef(base, href); err == nil && isHTTP(u.Protocol()) {
		_, query, hasQuery := strings.Cut(u.Href(true), "?")
		// The standard has escaped "^" in paths since the library was written.
		if want = u.Protocol() + "//" + u.Host() + strings.ReplaceAll(u.Pathname(), "^", "%5E"); hasQuery {
			want += "?" + query
		}
	}
	if got != want {
		t.Fatalf("%q on %q: got %q, the library has %q", href, base, got, want)
	}
}

var bases = []string{"http://h.example/", "https://h.example:8443/a/b/c.html?x=1/2", "http://10.0.0.1//a//", "https://[::1]/d/?"}

func TestResolveAgreesWithLibrary(t *testing.T) {
	starts := []string{"", "", "", "/", "//", "http://", "https://", "HTTP:", "https:/", `\\`, "../", "./", "?", " "}
	pieces := []string{
		"/", "/", "/", `\`, ".", "..", "%2e", "%2E", "%", "%41", "%zz", "?", "#", ":", "@", "a", "B", "h.example", "xn--", "xn--bcher-kva",
		":80", ":443", ":8443", ":00080", ":65536", "0", "1", "255", "256", "0x7f", "10.0.0.1", "[::1]", "[", "]", "é", "ß", "。", "\u00ad",
		" ", "\t", "\n", "\x00", "\x7f", "'", `"`, "<", "^", "|", "`", "{", "_", "-", "&", "=", ";", "~", "*",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 15000 {
		href := starts[random.IntN(len(starts))]
		for range random.IntN(8) {
			href += pieces[random.IntN(len(pieces))]
		}
		compare(t, bases[random.IntN(len(bases))], href)
	}
}

func FuzzResolve(f *testing.F) {
	for i, href := range append([]string{"http://u:p@BÜCHER.example:80/%2e./é?'é#x", `\\0x7f.1\a`, "https://[0::1]:1", " a\n b "}, commonLinks...) {
		f.Add(uint8(i), href)
	}
	filter := NewParamFilter([]string{"a*b*", "x"})
	f.Fuzz(func(t *testing.T, which uint8, href string) {
		base := bases[int(which)%len(bases)]
		compare(t, base, href)
		typed, _ := ParseTyped(href)
		for _, url := range []string{resolve(base, href), typed} {
			if url == "" {
				continue
			}
			filtered := string(filter.Apply([]byte(url)))
			if again, _ := Parse(filtered); again != filtered || Split(filtered).Origin != Split(url).Origin {
				t.Fatalf("%q is filtered to %q, which parses to %q", url, filtered, again)
			}
			if key := SURT(url); strings.ContainsAny(key, " \n") || !strings.Contains(key, ")/") {
				t.Fatalf("SURT(%q) = %q", url, key)
			}
			if host := Split(url).Host; !strings.Contains(host, Domain(host)) {
				t.Fatalf("Domain(%q) = %q", host, Domain(host))
			}
		}
	})
}
