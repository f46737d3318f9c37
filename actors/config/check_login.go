package config

import (
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/urls"
)

func (k *checker) logins(logins []Login, keepsCookies bool) {
	var origins []string
	for i, login := range logins {
		key := indexed("login", i)
		url, err := urls.Parse(login.URL)
		origin := urls.Split(url).Origin
		switch earlier := slices.Index(origins, origin); {
		case login.URL == "":
			k.fail(key+".url", "is missing", `give the page that has the form, such as "https://example.org/login"`)
		case err != nil || withoutPassword(login.URL) != login.URL && !strings.Contains(urls.Split(url).Target, "@"):
			k.fail(key+".url", is(withoutPassword(login.URL)), `use a whole URL without a password in it, such as "https://example.org/login"`)
		case earlier >= 0:
			k.fail(key+".url", "is on the same site as "+indexed("login", earlier), "keep one login for each site")
		case !keepsCookies:
			k.fail(key, "is set while fetch.cookies is false", "remove fetch.cookies, since a site remembers a login by a cookie")
		case len(login.Fields)+len(login.SecretFields) == 0:
			k.fail(key+".secret_fields", "is missing", `say what to fill in, as in secret_fields = { password = "env:PASSWORD" }`)
		case login.LoggedIn == "":
			k.fail(key+".logged_in", "is missing", `give a CSS selector that only a logged-in page has, such as "a.logout"`)
		}
		origins = append(origins, origin)
		k.selector(key+".logged_in", login.LoggedIn)
		if login.Form != "" {
			k.selector(key+".form", login.Form)
		}
		for key, name := range entries(key+".secret_fields", login.SecretFields) {
			k.secret(key, login.SecretFields[name])
			if _, twice := login.Fields[name]; twice {
				k.fail(key, "is in fields too", "remove it from fields")
			}
		}
	}
}
