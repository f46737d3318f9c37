package cookies

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// parse reads a Set-Cookie value, and reports whether a browser would take it.
func parse(now time.Time, from place, line string) (cookie, bool) {
	// net/http reads only the attributes, since it refuses names and values that
	// browsers send back unchanged, such as "cart[1]" and JSON.
	pair, rest, _ := strings.Cut(line, ";")
	attributes, err := http.ParseSetCookie("a=b;" + rest)
	if err != nil {
		return cookie{}, false
	}
	name, value, named := strings.Cut(pair, "=")
	if !named {
		name, value = "", name
	}
	c := cookie{
		identity: identity{name: strings.Trim(name, " \t"), domain: from.host, path: attributes.Path, hostOnly: true},
		value:    strings.Trim(value, " \t"),
		expires:  expiry(now, attributes),
		secure:   attributes.Secure,
		httpOnly: attributes.HttpOnly,
	}
	if !strings.HasPrefix(c.path, "/") {
		c.path = "/"
		if i := strings.LastIndexByte(from.path, '/'); i > 0 {
			c.path = from.path[:i]
		}
	}
	if domain := strings.ToLower(strings.Trim(attributes.Domain, ". ")); domain != "" {
		if !underDomain(from.host, domain) || len(domain) < len(urls.Domain(from.host)) {
			return cookie{}, false
		}
		c.domain, c.hostOnly = domain, !canShare(domain)
	}
	switch lower := strings.ToLower(c.name); {
	case c.secure && !from.secure,
		strings.HasPrefix(lower, "__secure-") && !c.secure,
		strings.HasPrefix(lower, "__host-") && (!c.secure || !c.hostOnly || c.path != "/"),
		c.name == "" && strings.Contains(c.value, "="): // a server would read it as a cookie with a name
		return cookie{}, false
	}
	return c, c.valid()
}

// canShare reports whether the hosts under domain may have cookies in common.
func canShare(domain string) bool {
	suffix, _ := publicsuffix.PublicSuffix(domain)
	return suffix != domain && !strings.HasPrefix(domain, "[")
}

func expiry(now time.Time, attributes *http.Cookie) int64 {
	const past = -1
	switch {
	case attributes.MaxAge < 0:
		return past
	case attributes.MaxAge > 0:
		return now.Unix() + int64(min(attributes.MaxAge, math.MaxInt32))
	}
	date, ok := parseDate(attributes.RawExpires)
	switch {
	case !ok:
		return 0
	case date.Unix() <= 0:
		return past
	}
	return date.Unix()
}

// parseDate follows RFC 6265, section 5.1.1. net/http knows only two layouts, and
// would keep a cookie that a site deletes with "Thu, 01-Jan-70 00:00:01 GMT".
func parseDate(text string) (time.Time, bool) {
	var (
		clock     time.Time
		hasClock  bool
		month     time.Month
		day, year = -1, -1
	)
	for word := range strings.FieldsFuncSeq(text, separatesDate) {
		// A parse that fails allocates its error, so each is tried only where it may fit.
		if !hasClock && strings.Contains(word, ":") {
			if t, err := time.Parse("15:4:5", leading(word, "0123456789:")); err == nil {
				clock, hasClock = t, true
				continue
			}
		}
		digits := leading(word, "0123456789")
		switch n := len(digits); {
		case day < 0 && 1 <= n && n <= 2:
			day, _ = strconv.Atoi(digits)
		case year < 0 && 2 <= n && n <= 4:
			year, _ = strconv.Atoi(digits)
		case month == 0 && n == 0:
			if t, err := time.Parse("Jan", word[:min(3, len(word))]); err == nil {
				month = t.Month()
			}
		}
	}
	switch {
	case !hasClock || month == 0 || year < 0:
		return time.Time{}, false
	case year < 70:
		year += 2000
	case year < 100:
		year += 1900
	}
	date := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC)
	return date, year > 1600 && date.Day() == day
}

func separatesDate(c rune) bool {
	return c == '\t' || ' ' <= c && c <= '/' || ';' <= c && c <= '@' || '[' <= c && c <= '`' || '{' <= c && c <= '~'
}

func leading(word, set string) string { return word[:len(word)-len(strings.TrimLeft(word, set))] }
