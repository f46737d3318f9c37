package cookies

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

func at(seconds int) time.Time { return time.Date(2030, 1, 1, 0, 0, seconds, 0, time.UTC) }

func set(j *Jar, now time.Time, url, lines string) bool {
	return j.Set(now, url, bytes.Split([]byte(lines), []byte("\n")))
}

func TestWhatIsSentWhere(t *testing.T) {
	const site, secure = "http://www.example.com/", "https://www.example.com/"
	for _, c := range []struct{ why, from, lines, to, want string }{
		{"host-only", site, "a=1", "http://sub.www.example.com/", ""},
		{"ports and a final dot do not count", site, "a=1", "https://www.example.com.:81/", "a=1"},
		{"a domain", site, "a=1; Domain=.Example.COM", "http://shop.example.com/", "a=1"},
		{"whole labels only", site, "a=1; Domain=w.example.com", "http://w.example.com/", ""},
		{"not a sibling", site, "a=1; Domain=shop.example.com", "http://shop.example.com/", ""},
		{"not a public suffix", "http://a.co.uk/", "a=1; Domain=co.uk", "http://a.co.uk/", ""},
		{"a suffix keeps its own", "http://github.io/", "a=1; Domain=github.io", "http://u.github.io/", ""},
		{"an address", "http://10.0.0.1/", "a=1; Domain=10.0.0.1\nb=2; Domain=0.0.1", "http://10.0.0.1/", "a=1"},
		{"the default path", site + "a/b?c/d", "a=1", site + "a", "a=1"},
		{"whole segments only", site, "a=1; Path=/a", site + "ab", ""},
		{"long paths first, then old cookies", site, "a=1\nb=2\nc=3; Path=/x\na=4", site + "x/y", "c=3; a=4; b=2"},
		{"Secure stays off plain HTTP", secure, "a=1; Secure\nb=2", site, "b=2"},
		{"and cannot come from it", site, "a=1; Secure", secure, ""},
		{"prefixes", secure, "__Secure-a=1\n__Host-b=2; Secure; Domain=example.com\n__Host-c=3; Secure; Path=/", secure, "__Host-c=3"},
		{"values stay as written", site, ` cart[1] = {"a":"é, b"} ` + "\nq=\"x\"\nbare\ne=", site, `cart[1]={"a":"é, b"}; q="x"; bare; e=`},
		{"no control characters", site, "a=1\rX: y\nb=\x00\n=\n=c=3", site, ""},
		{"too large", site, "a=" + strings.Repeat("x", maxCookieSize), site, ""},
		{"Max-Age beats Expires", site, "a=1; Max-Age=9; Expires=Thu, 01 Jan 1970 00:00:00 GMT", site, "a=1"},
		{"a huge Max-Age", site, "a=1; Max-Age=9223372036854775807", site, "a=1"},
		{"bad dates are ignored", site, "a=1; Expires=soon\nb=2; Expires=31 Feb 2001 00:00:00", site, "a=1; b=2"},
	} {
		var j Jar
		set(&j, at(0), c.from, c.lines)
		if got := j.Header(at(1), c.to); string(got) != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestTimeline(t *testing.T) {
	var j Jar
	for _, s := range []struct {
		why          string
		second       int
		scheme, line string
		changed      bool
		want         string
	}{
		{"new", 0, "https", "a=1", true, "a=1"},
		{"the same again", 1, "https", "a=1; SameSite=Lax", false, "a=1"},
		{"changed and changed back", 1, "https", "a=2\na=1", false, "a=1"},
		{"deleting what is not there", 2, "https", "b=; Max-Age=0", false, "a=1"},
		{"a new expiry", 3, "https", "a=1; Max-Age=2", true, "a=1"},
		{"it expires unprompted", 5, "https", "b=1; Domain=other.example", false, ""},
		{"Secure", 6, "https", "s=1; Secure", true, "s=1"},
		{"plain HTTP cannot replace it", 7, "http", "s=2", false, "s=1"},
		{"deleted by a date", 8, "https", "s=; expires=Thu, 01-Jan-70 00:00:00 GMT", true, ""},
	} {
		changed := set(&j, at(s.second), s.scheme+"://h.example/", s.line)
		if got := j.Header(at(s.second), "https://h.example/"); changed != s.changed || string(got) != s.want {
			t.Fatalf("%s: got %q, changed %v", s.why, got, changed)
		}
	}
}

func TestDates(t *testing.T) {
	want := time.Date(2031, 3, 4, 5, 6, 7, 0, time.UTC)
	for _, text := range []string{
		"Tue, 04 Mar 2031 05:06:07 GMT", "Tuesday, 04-Mar-31 05:06:07 GMT", "Tue Mar  4 05:06:07 2031", "4 MARCH 2031 5:6:7 +0000",
	} {
		if got, ok := parseDate(text); !ok || !got.Equal(want) {
			t.Errorf("%q: got %v, %v", text, got, ok)
		}
	}
}

func TestLoginOutlivesFlood(t *testing.T) {
	for _, value := range []string{"1", strings.Repeat("x", 4000)} {
		var j Jar
		set(&j, at(0), "http://example.com/", "login=1; Domain=example.com")
		for i := range 2 * maxCookies {
			set(&j, at(0), fmt.Sprintf("http://h%d.example.com/", i), "a="+value)
		}
		got := j.Header(at(0), fmt.Sprintf("http://h%d.example.com/", 2*maxCookies-1))
		if len(j.cookies) > maxCookies || j.Size() > maxJarSize || string(got) != "login=1; a="+value {
			t.Errorf("%d cookies in %d bytes, sending %.40q", len(j.cookies), j.Size(), got)
		}
	}
}

func TestAgreesWithStandardJarAcrossRestarts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	page := func() *url.URL {
		return &url.URL{Scheme: "https", Host: pick("example.com", "a.example.com", "b.a.example.com"), Path: pick("/", "/x", "/x/", "/x/y/z", "/xy")}
	}
	for range 100 {
		j := &Jar{}
		oracle, _ := cookiejar.New(nil)
		for i := range 20 {
			// The standard jar lets a host-only cookie replace a domain one, so they get different names.
			from, line := page(), fmt.Sprintf(pick("a=%d", "b=%d", "c=%d; Domain=example.com", "d=%d; Domain=a.example.com"), i)+
				pick("", "; Path=/", "; Path=/x", "; Path=x")+pick("", "", "; Max-Age=0", "; Secure")
			parsed, _ := http.ParseSetCookie(line)
			oracle.SetCookies(from, []*http.Cookie{parsed})
			if set(j, at(0), from.String(), line) {
				j = reload(t, j)
			}
			to := page()
			to.Scheme = pick("http", "https")
			var want []string
			for _, c := range oracle.Cookies(to) {
				want = append(want, c.String())
			}
			if got := j.Header(at(0), to.String()); string(got) != strings.Join(want, "; ") {
				t.Fatalf("after %q from %s, %s gets %q, want %q", line, from, to, got, want)
			}
		}
	}
}

func reload(t *testing.T, j *Jar) *Jar {
	t.Helper()
	again, err := Decode(j.Encode())
	if err != nil || !slices.Equal(again.cookies, j.cookies) {
		t.Fatalf("%+v comes back as %+v, %v", j, again, err)
	}
	return again
}

const stored = "\x01\x03\x00\x00\x00\x00\x70\xdb\xd8\x81\x00\x01a\x00\x011\x00\x01h\x00\x01/"

func TestStoredForm(t *testing.T) {
	var j Jar
	if set(&j, at(0), "https://h/", "a=1; Secure; Max-Age=1"); string(j.Encode()) != stored {
		t.Errorf("got %q", j.Encode())
	}
	for n := 2; n < len(stored); n++ {
		if _, err := Decode([]byte(stored[:n])); err == nil {
			t.Errorf("its first %d bytes were accepted", n)
		}
	}
}

func FuzzSet(f *testing.F) {
	f.Add("a=1; Domain=example.com; Path=/x; Secure\nb; Max-Age=-1\n__Host-c=\"; expires=Tue, 04-Mar-31 05:06:07 GMT")
	f.Fuzz(func(t *testing.T, lines string) {
		const url = "https://a.example.com/x/y"
		var j Jar
		changed := set(&j, at(0), url, lines)
		header := reload(t, &j).Header(at(0), url)
		if bytes.ContainsAny(header, "\r\n\x00") || header != nil && !changed || j.overfull() || j.Header(at(0), "https://other.com/x/y") != nil {
			t.Fatalf("changed %v, sending %q from %+v", changed, header, j)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(stored))
	f.Fuzz(func(t *testing.T, data []byte) {
		if j, err := Decode(data); err == nil && len(data) > 0 && !bytes.Equal(j.Encode(), data) {
			t.Fatalf("encoded again as %q", j.Encode())
		}
	})
}

func commonWork() func() {
	var j Jar
	set(&j, at(0), "https://www.example.com/", "session=0123456789abcdef; Secure\nlang=en; Domain=example.com\ncart=1; Path=/shop")
	now := at(1)
	return func() { j.Header(now, "https://www.example.com/shop/item?id=1") }
}

func TestHeaderAllocatesOnlyItsResult(t *testing.T) {
	if n := testing.AllocsPerRun(20, commonWork()); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkHeader(b *testing.B) {
	work := commonWork()
	b.ReportAllocs()
	for b.Loop() {
		work()
	}
}

// renewal sets a cookie that the jar has, as many sites do with every page.
func renewal() func() {
	var j Jar
	now, lines := at(0), [][]byte{[]byte("session=0123456789abcdef; Path=/; Expires=Fri, 01 Jan 2100 00:00:00 GMT; Secure; HttpOnly")}
	return func() { j.Set(now, "https://www.example.com/shop/item?id=1", lines) }
}

func TestSetAllocations(t *testing.T) {
	if n := testing.AllocsPerRun(20, renewal()); n > 20 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkSet(b *testing.B) {
	work := renewal()
	b.ReportAllocs()
	for b.Loop() {
		work()
	}
}
