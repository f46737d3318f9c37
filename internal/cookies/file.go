package cookies

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/troupe-crawler/troupe/internal/urls"
)

const maxFileSize = 64 << 20

// ReadFile reads a Netscape cookies.txt into jars, by registrable domain. Its
// errors name the line but quote nothing, since any field may be a secret.
func ReadFile(path string) (map[string]*Jar, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file, path)
}

func read(r io.Reader, name string) (map[string]*Jar, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	const remedy = "export the cookies in the Netscape format (cookies.txt)"
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	switch start := strings.TrimSpace(text); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(data) > maxFileSize:
		return nil, fmt.Errorf("%s: is over %d MB; %s", name, maxFileSize>>20, remedy)
	case strings.Contains(text, "\x00"):
		return nil, fmt.Errorf("%s: is not UTF-8 text, since it has zero bytes; %s, as UTF-8", name, remedy)
	case strings.HasPrefix(start, "{"), strings.HasPrefix(start, "[") && strings.HasSuffix(start, "]"):
		return nil, fmt.Errorf("%s: is JSON; %s", name, remedy)
	}

	jars, number := map[string]*Jar{}, 0
	for line := range strings.Lines(text) {
		number++
		line, httpOnly := strings.CutPrefix(unquote(strings.Trim(line, " \t\n\ufeff")), "#HttpOnly_")
		if line == "" || line[0] == '#' {
			continue
		}
		c, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", name, number, err)
		}
		if c.name == "" && c.value == "" {
			continue
		}
		c.httpOnly = httpOnly
		domain := urls.Domain(c.domain)
		if jars[domain] == nil {
			jars[domain] = &Jar{}
		}
		jars[domain].put(c)
		if jars[domain].overfull() {
			return nil, fmt.Errorf("%s: line %d: its site has over %d cookies or %d KB of them; remove those that the crawl does not need",
				name, number, maxCookies, maxJarSize>>10)
		}
	}
	return jars, nil
}

// unquote undoes a spreadsheet's quotes around every field. Quotes around a value
// alone are part of it.
func unquote(line string) string {
	if !strings.HasPrefix(line, `"`) {
		return line
	}
	cells := csv.NewReader(strings.NewReader(line))
	cells.Comma = '\t'
	fields, err := cells.Read()
	if err != nil {
		return line
	}
	return strings.Join(fields, "\t")
}

func parseLine(line string) (cookie, error) {
	fields := splitFields(line)
	if len(fields) < 6 {
		return cookie{}, errors.New("a cookie needs seven fields between tabs: domain, subdomains, path, secure, expiry, name and value")
	}
	if len(fields) > 7 {
		return cookie{}, errors.New("it has over seven fields; put each cookie on a line of its own")
	}
	fields = append(fields, "") // an empty value has lost its tab
	c := cookie{identity: identity{name: fields[5], path: fields[2]}, value: fields[6]}

	host, dotted := strings.CutPrefix(fields[0], ".")
	url, err := urls.ParseTyped(host)
	if err != nil || strings.ContainsAny(placeOf(url).host, `"',;*`) {
		return cookie{}, errors.New("the first field is not a domain name")
	}
	c.domain = placeOf(url).host

	subdomains, err := strconv.ParseBool(fields[1])
	if err != nil {
		return cookie{}, errors.New("the second field (subdomains) must be TRUE or FALSE")
	}
	c.hostOnly = !subdomains && !dotted || !canShare(c.domain)

	if c.path == "" {
		c.path = "/"
	} else if c.path[0] != '/' {
		return cookie{}, errors.New("the third field (path) must start with /")
	}
	c.secure, err = strconv.ParseBool(fields[3])
	if err != nil {
		return cookie{}, errors.New("the fourth field (secure) must be TRUE or FALSE")
	}
	if fields[4] != "" {
		// Some exporters write fractions of a second, and -1 for a session cookie.
		seconds, err := strconv.ParseFloat(fields[4], 64)
		if err != nil || math.IsNaN(seconds) {
			return cookie{}, errors.New("the fifth field (expiry) must be seconds since 1970, or 0")
		}
		c.expires = int64(min(max(seconds, 0), 1<<62))
	}
	if c.name+c.value != "" && !c.valid() {
		return cookie{}, c.fault()
	}
	return c, nil
}

// fault says why a cookie is not valid, without quoting it.
func (c *cookie) fault() error {
	switch text := c.name + c.value; {
	case len(text) > maxCookieSize:
		return fmt.Errorf("the cookie is over %d bytes", maxCookieSize)
	case strings.Contains(text, ";"):
		return errors.New("the cookie has a semicolon; put each cookie on a line of its own")
	case strings.ContainsFunc(text, endsCookie):
		return errors.New("the cookie has a control character")
	case strings.Contains(c.name, "="):
		return errors.New("the sixth field (name) has a =; put a tab between the name and the value")
	case c.domain == "" || len(c.domain) > maxAttribute:
		return errors.New("the first field (domain) must be a host name")
	}
	return fmt.Errorf("the third field (path) must start with / and have at most %d bytes", maxAttribute)
}

// splitFields splits at tabs, or at spaces if an editor has replaced the tabs.
func splitFields(line string) []string {
	fields := strings.Split(line, "\t")
	if len(fields) >= 6 {
		for i := range fields {
			fields[i] = strings.Trim(fields[i], " ")
		}
		return fields
	}
	for fields = fields[:0]; line != ""; {
		end := strings.IndexAny(line, " \t")
		if end < 0 || len(fields) == 6 {
			end = len(line)
		}
		fields, line = append(fields, line[:end]), strings.TrimLeft(line[end:], " \t")
	}
	return fields
}
