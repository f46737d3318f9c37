package config

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/net/http/httpguts"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

func (k *checker) fetch(f settings.Fetch) {
	if !regexp.MustCompile(`^[A-Za-z][ -~]*$`).MatchString(f.UserAgent) {
		k.fail("fetch.user_agent", is(f.UserAgent),
			`use ASCII text that starts with your crawler's name, such as "mybot/1.0 (+https://example.org/bot)"`)
	}
	k.positive("fetch.timeout", f.Timeout)
	k.positive("fetch.idle_timeout", f.IdleTimeout)
	k.between("fetch.retries", f.Retries, 0, 100)
	k.notNegative("fetch.retry_wait", f.RetryWait)
	if f.CookiesFile != "" && !f.Cookies {
		k.fail("fetch.cookies_file", "is set while fetch.cookies is false", "remove one of the two")
	}
	for i, proxy := range f.Proxies {
		// Neither the URL nor the parser's error is shown: both may hold the password.
		u, err := url.Parse(proxy)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) ||
			strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
			k.fail(indexed("fetch.proxies", i), "is not a proxy's URL",
				"use http://, https:// or socks5:// and then host:port, with any user:password@ percent-encoded")
		}
	}
	atLeast(k, "fetch.max_connections", f.MaxConnections, 0)
}

func (k *checker) hosts(hosts []Host) {
	for i, host := range hosts {
		key := indexed("host", i)
		switch pattern, ok := hostPattern(host.Match); {
		case !ok:
			k.fail(key+".match", is(withoutPassword(host.Match)), `use a host name without a path, "*.example.org" or "*"`)
		case pattern != host.Match:
			k.fail(key+".match", is(host.Match), fmt.Sprintf("write it as %q", pattern))
		}
		if earlier := slices.IndexFunc(hosts[:i], func(h Host) bool { return hides(h.Match, host.Match) }); earlier >= 0 {
			k.fail(key+".match", fmt.Sprintf("never applies, since %s matches %q first", indexed("host", earlier), host.Match),
				"merge the two tables, or put the narrower one first")
		}
		if host.Delay != nil {
			k.notNegative(key+".delay", *host.Delay)
		}
		k.between(key+".concurrency", host.Concurrency, 0, 1000)
		atLeast(k, key+".max_pages", host.MaxPages, 0)
		if encoding, _ := charset.Lookup(host.Charset); host.Charset != "" && encoding == nil {
			k.fail(key+".charset", is(host.Charset), `use an encoding that browsers know, such as "windows-1251" or "shift_jis"`)
		}
		for key, name := range entries(key+".headers", host.Headers) {
			k.headerName(key, name)
			if !httpguts.ValidHeaderFieldValue(host.Headers[name]) {
				k.fail(key, "holds a control character", "keep the value on one line")
			}
		}
		k.credentials(key, host)
	}
}

func (k *checker) credentials(key string, host Host) {
	for key, name := range entries(key+".secret_headers", host.SecretHeaders) {
		k.headerName(key, name)
		k.secret(key, host.SecretHeaders[name])
	}
	if host.Password != "" {
		k.secret(key+".password", host.Password)
	}
	if host.Token != "" {
		k.secret(key+".token", host.Token)
	}
	switch {
	case host.Password != "" && host.Username == "":
		k.fail(key+".username", "is missing", "give the user whose password it is")
	case strings.Contains(host.Username, ":"):
		k.fail(key+".username", "holds a colon", "give the user alone, and the password under password")
	case host.Username != "" && host.Token != "":
		k.fail(key+".token", "is set together with username", "remove token, or remove username and password")
	case settings.SendsCredentials(host) && host.Match == "*":
		k.fail(key+".match", `is "*", which would send its credentials to every site`, "name the host that they are for")
	}
}

func (k *checker) headerName(key, name string) {
	if !httpguts.ValidHeaderFieldName(name) {
		k.fail(key, "is not a header's name", `use one such as "Accept-Language", without a colon or spaces`)
	}
	if slices.Contains([]string{"connection", "content-length", "transfer-encoding", "upgrade"}, strings.ToLower(name)) {
		k.fail(key, "is a header that Troupe must set itself", "remove it")
	}
}

func (k *checker) secret(key string, s Secret) {
	if !regexp.MustCompile(`^(env:\w+|file:.+)$`).MatchString(string(s)) {
		k.fail(key, "does not say where the secret is kept", `use "env:NAME" or "file:PATH", not the secret itself`)
	}
}

// hostPattern normalises a pattern in the same way as the host of a URL. It keeps a port, which
// says where credentials may go.
func hostPattern(typed string) (pattern string, ok bool) {
	typed = strings.TrimSpace(typed)
	if typed == "*" {
		return typed, true
	}
	scheme := "http"
	if before, after, found := strings.Cut(typed, "://"); found {
		scheme, typed = before, after
	}
	if address, err := netip.ParseAddr(typed); err == nil && address.Is6() {
		typed = "[" + typed + "]"
	}
	typed, wild := strings.CutPrefix(strings.TrimSuffix(typed, "/"), "*.")
	parsed, err := urls.Parse(scheme + "://" + typed)
	if err != nil || strings.ContainsAny(typed, `*/\?#@,`) || strings.HasPrefix(typed, ".") {
		return "", false
	}
	pattern = urls.Split(parsed).Host
	if _, port, err := net.SplitHostPort(typed); err == nil && port != "" {
		pattern += ":" + port
	}
	if wild {
		pattern = "*." + pattern
	}
	return pattern, true
}

// hides reports whether the earlier pattern matches everything that the later one does.
// A pattern with a port does not hide the credentials for other ports.
func hides(earlier, later string) bool {
	split := func(pattern string) (name, port string) {
		if _, port, err := net.SplitHostPort(pattern); err == nil {
			return strings.TrimSuffix(pattern, ":"+port), port
		}
		return pattern, ""
	}
	wide, widePort := split(earlier)
	name, port := split(later)
	return (widePort == "" || widePort == port) && settings.ForHost([]Host{{Match: wide}}, name) == 0
}

func withoutPassword(text string) string {
	return regexp.MustCompile(`^([^/]*//)?.*@`).ReplaceAllString(text, "${1}…@")
}
