// Package cookies keeps a site's cookies by RFC 6265, in a form that can be stored.
//
// A [Jar] serves one registrable domain. It reads no clock and has no lock: its
// owner gives it the time, and stores it when [Jar.Set] reports a change. Session
// cookies last as long as the crawl. SameSite is ignored, as for a typed address.
package cookies

import (
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// The bounds of a jar are a little above a browser's, so that a browser's exported cookies fit.
const (
	maxCookies    = 256
	maxJarSize    = 128 << 10
	maxCookieSize = 4096 // name and value together
	maxAttribute  = 1024
)

// Jar holds the cookies of one registrable domain. The zero value is empty.
type Jar struct {
	// Invariant: oldest first, each one valid, and within the bounds.
	cookies []cookie
}

// identity is what a cookie shares with the one that it replaces.
type identity struct {
	name, domain, path string
	hostOnly           bool
}

type cookie struct {
	identity
	value   string
	expires int64 // Unix seconds; 0 is never
	secure  bool
	// httpOnly hides it from the scripts of rendered pages.
	httpOnly bool
}

// place is a URL as cookies see it.
type place struct {
	host, path string
	secure     bool
}

func placeOf(url string) place {
	p := urls.Split(url)
	return place{host: strings.TrimRight(p.Host, "."), path: p.Path, secure: p.Scheme == "https"}
}

// Set takes the Set-Cookie values of an answer from url, and skips those that a
// browser would refuse. It reports whether a later Header could differ.
func (j *Jar) Set(now time.Time, url string, setCookie [][]byte) (changed bool) {
	if len(setCookie) == 0 {
		return false
	}
	j.cookies = slices.DeleteFunc(j.cookies, func(c cookie) bool { return c.expired(now) })
	before, from := slices.Clone(j.cookies), placeOf(url)
	for _, line := range setCookie {
		c, ok := parse(now, from, string(line))
		switch {
		case !ok || !from.secure && j.shadowsSecure(&c):
		case c.expired(now):
			j.cookies = slices.DeleteFunc(j.cookies, func(old cookie) bool { return old.identity == c.identity })
		default:
			j.put(c)
			j.evict(from)
		}
	}
	return !slices.Equal(before, j.cookies)
}

// Header returns the value of the Cookie header for url, or nil if there is none.
func (j *Jar) Header(now time.Time, url string) []byte {
	if j == nil || len(j.cookies) == 0 {
		return nil
	}
	to, size := placeOf(url), 0
	sent := make([]*cookie, 0, 32)
	for i := range j.cookies {
		if c := &j.cookies[i]; c.goesTo(to) && !c.expired(now) {
			sent, size = append(sent, c), size+len(c.name)+len(c.value)+len("=; ")
		}
	}
	if len(sent) == 0 {
		return nil
	}
	slices.SortStableFunc(sent, func(a, b *cookie) int { return len(b.path) - len(a.path) })
	header := make([]byte, 0, size)
	for i, c := range sent {
		if i > 0 {
			header = append(header, "; "...)
		}
		if c.name != "" {
			header = append(append(header, c.name...), '=')
		}
		header = append(header, c.value...)
	}
	return header
}

// Size estimates the bytes of memory that j holds.
func (j *Jar) Size() int {
	if j == nil {
		return 0
	}
	const jarSize, cookieSize = 24, 88
	size := jarSize
	for i := range j.cookies {
		c := &j.cookies[i]
		size += cookieSize + len(c.name) + len(c.value) + len(c.domain) + len(c.path)
	}
	return size
}

// put adds c, or gives it the place of the cookie that it replaces.
func (j *Jar) put(c cookie) {
	// Copying the parts frees the header, URL or file that they were cut from.
	c.name, c.value = strings.Clone(c.name), strings.Clone(c.value)
	c.domain, c.path = strings.Clone(c.domain), strings.Clone(c.path)
	if i := slices.IndexFunc(j.cookies, func(old cookie) bool { return old.identity == c.identity }); i >= 0 {
		j.cookies[i] = c
	} else {
		j.cookies = append(j.cookies, c)
	}
}

func (j *Jar) overfull() bool { return len(j.cookies) > maxCookies || j.Size() > maxJarSize }

// evict drops the oldest cookies, first those that the current page does not get.
// So a login outlives the cookies of a thousand subdomains or folders.
func (j *Jar) evict(current place) {
	for j.overfull() {
		i := max(0, slices.IndexFunc(j.cookies, func(c cookie) bool { return !c.goesTo(current) }))
		j.cookies = slices.Delete(j.cookies, i, i+1)
	}
}

// shadowsSecure reports whether c would replace or hide a Secure cookie, which
// plain HTTP may not do.
func (j *Jar) shadowsSecure(c *cookie) bool {
	return slices.ContainsFunc(j.cookies, func(old cookie) bool {
		return old.secure && old.name == c.name && underPath(c.path, old.path) &&
			(underDomain(c.domain, old.domain) || underDomain(old.domain, c.domain))
	})
}

func (c *cookie) expired(now time.Time) bool { return c.expires != 0 && c.expires <= now.Unix() }

func (c *cookie) goesTo(p place) bool {
	return (p.secure || !c.secure) && underPath(p.path, c.path) &&
		(p.host == c.domain || !c.hostOnly && underDomain(p.host, c.domain))
}

// valid reports whether c is within its bounds and can stand in a header.
func (c *cookie) valid() bool {
	size := len(c.name) + len(c.value)
	return size > 0 && size <= maxCookieSize && len(c.path) <= maxAttribute && len(c.domain) <= maxAttribute &&
		c.domain != "" && strings.HasPrefix(c.path, "/") &&
		!strings.ContainsFunc(c.name, endsCookie) && !strings.ContainsFunc(c.value, endsCookie) && !strings.Contains(c.name, "=")
}

func endsCookie(c rune) bool { return c == ';' || c < ' ' && c != '\t' || c == 0x7f }

func underDomain(host, domain string) bool {
	rest, ok := strings.CutSuffix(host, domain)
	return ok && (rest == "" || strings.HasSuffix(rest, "."))
}

func underPath(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(folder, "/"))
}
