package urls

import (
	"errors"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
)

func TestParseTyped(t *testing.T) {
	for text, want := range map[string]string{
		" Example.com ":          "https://example.com/",
		"example.com:8443/a?b#c": "https://example.com:8443/a?b",
		"//example.com/@me":      "https://example.com/@me",
		"localhost:3000":         "http://localhost:3000/",
		"127.0.0.1:443":          "http://127.0.0.1:443/",
		"[::1]:8080":             "http://[::1]:8080/",
		"::1":                    "http://[::1]/",
		"HTTPS://localhost":      "https://localhost/",
		"a.example/?u=http://b":  "https://a.example/?u=http://b",
	} {
		if got, err := ParseTyped(text); got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]error{
		"":                         errHost,
		"/docs":                    errHost,
		"./seeds.txt":              errHost,
		"two words":                errHost,
		"ftp://example.com":        errScheme,
		`C:\seeds.txt`:             errScheme,
		"http//example.com":        errRelative,
		"https://https://a.com":    errRelative,
		"http://u:p@example.com":   errUserinfo,
		"me@example.com":           errUserinfo,
		"http://example.com:99999": errPort,
	} {
		if got, err := ParseTyped(text); !errors.Is(err, want) {
			t.Errorf("%q: got %q, %v; want %v", text, got, err, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for url, want := range map[string]Parts{
		"http://h:81/a?b?c": {"http", "h", "81", "http://h:81", "/a?b?c", "/a", "b?c"},
		"https://[::1]/":    {"https", "[::1]", "", "https://[::1]", "/", "/", ""},
		"http://[::1]:8/:?": {"http", "[::1]", "8", "http://[::1]:8", "/:?", "/:", ""},
		"":                  {},
	} {
		if got := Split(url); got != want {
			t.Errorf("%q: got %+v, want %+v", url, got, want)
		}
	}
}

// Stores on disk depend on these values.
func TestStoredKeysNeverChange(t *testing.T) {
	for _, c := range []struct {
		host, domain string
		partition    model.Partition
	}{
		{"example.com", "example.com", 137},
		{"a.b.example.com.", "example.com", 137},
		{"www.example.co.uk", "example.co.uk", 44},
		{"a.user.github.io", "user.github.io", 187},
		{"co.uk", "co.uk", 198},
		{"a.site.test", "site.test", 140},
		{"localhost", "localhost", 124},
		{"127.0.0.1", "127.0.0.1", 167},
		{"[::1]", "[::1]", 39},
	} {
		if domain, partition := Domain(c.host), PartitionOf(c.host); domain != c.domain || partition != c.partition {
			t.Errorf("%s: got %s in %d, want %s in %d", c.host, domain, partition, c.domain, c.partition)
		}
	}
	const url, want = "https://example.com/", uint64(0xa40dbfe31cfba1cf)
	if a, b := Fingerprint([]byte(url)), FingerprintString(url); a != want || b != want {
		t.Errorf("fingerprints %#x and %#x, want %#x", a, b, want)
	}
}

func TestIsAddressOrLocalhost(t *testing.T) {
	for host, want := range map[string]bool{
		"10.0.0.1": true, "[::1]": true, "localhost": true, "localhost.": true, "app.localhost": true,
		"notlocalhost": false, "localhost.example": false, "1.example": false, "web1": false, "": false,
	} {
		if IsAddressOrLocalhost(host) != want {
			t.Errorf("%q: want %v", host, want)
		}
	}
}

func TestSURT(t *testing.T) {
	const id = "0123456789abcdefABCDEF0123456789"
	for url, want := range map[string]string{
		"https://www.example.com/":                    "com,example)/",
		"http://www2.a.example.com.:81/A/B.html?":     "com,example,a:81)/a/b.html",
		"http://wwwx.example.com/docs/":               "com,example,wwwx)/docs",
		"http://127.0.0.1:8080/a//b":                  "1,0,0,127:8080)/a/b",
		"http://h/?b=2&A=1&a-b=0&a":                   "h)/?a&a=1&a-b=0&b=2",
		"http://h/%7Ea%20b/%C3%A9/%2541%?q=%2F%23":    "h)/~a%20b/%c3%a9/a%25?q=/%23",
		"http://h/a/b%2F..%2Fc":                       "h)/a/c",
		"http://h/?PHPSESSID=" + id + "&b=1":          "h)/?b=1",
		"http://h/?b=1&sid=" + id:                     "h)/?&b=1",
		"http://h/a/(S(" + id[:24] + "))/Page.aspx?x": "h)/a/page.aspx?x",
	} {
		if got := SURT(url); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}

func TestParamFilter(t *testing.T) {
	filter := NewParamFilter([]string{"utm_*", "JSESSIONID", "*click*id"})
	for url, want := range map[string]string{
		"http://h/?utm_source=a":                  "http://h/",
		"http://h/?z=%7e&UTM_x&&a=utm_b&":         "http://h/?z=%7e&&a=utm_b&",
		"http://h/?":                              "http://h/?",
		"http://h/?xutm_a=1&adclick_id=2&clickd":  "http://h/?xutm_a=1&clickd",
		"http://h/a;jsessionid=1;v=2/b;utm_a=?c=": "http://h/a;v=2/b?c=",
		"http://h/;jsessionid=1":                  "http://h/",
		"http://h/a/..;jsessionid=1":              "http://h/a/..;jsessionid=1",
		"http://h;utm_a=1/":                       "http://h;utm_a=1/",
	} {
		if got := filter.Apply([]byte(url)); string(got) != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
	if got := NewParamFilter(nil).Apply([]byte("http://h/?utm_a")); string(got) != "http://h/?utm_a" {
		t.Errorf("no filter gave %s", got)
	}
}
