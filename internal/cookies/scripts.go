package cookies

import (
	"slices"
	"time"
)

// ForScripts returns, as Set-Cookie values, the cookies that the scripts of the page at url may read.
func (j *Jar) ForScripts(now time.Time, url string) (lines [][]byte) {
	if j == nil {
		return nil
	}
	to := placeOf(url)
	for i := range j.cookies {
		c := &j.cookies[i]
		if c.httpOnly || !c.goesTo(to) || c.expired(now) {
			continue
		}
		line := c.name + "=" + c.value + "; Path=" + c.path
		if !c.hostOnly {
			line += "; Domain=" + c.domain
		}
		if c.secure {
			line += "; Secure"
		}
		lines = append(lines, []byte(line))
	}
	return lines
}

// AllowedToScripts returns those Set-Cookie values from the scripts of the page at url
// that would replace no HttpOnly cookie. The browser cannot tell, since it is never given those.
func (j *Jar) AllowedToScripts(now time.Time, url string, setCookie [][]byte) [][]byte {
	return slices.DeleteFunc(slices.Clone(setCookie), func(line []byte) bool {
		c, _ := parse(now, placeOf(url), string(line))
		return j != nil && slices.ContainsFunc(j.cookies, func(old cookie) bool { return old.httpOnly && old.identity == c.identity })
	})
}
