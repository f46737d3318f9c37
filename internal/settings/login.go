package settings

import (
	"slices"
	"strings"
)

// Login is a form that the crawl fills in before it fetches a site's pages.
type Login struct {
	URL          string            `toml:"url" doc:"The page that has the login form."`
	Form         string            `toml:"form" doc:"A CSS selector for the form. By default it is the form that has all the fields."`
	Fields       map[string]string `toml:"fields" doc:"Values to fill in, by the name of each input."`
	SecretFields map[string]Secret `toml:"secret_fields" local:"true" doc:"Inputs whose values are secrets: \"env:NAME\" or \"file:PATH\"."`
	LoggedIn     string            `toml:"logged_in" doc:"A CSS selector that only a logged-in page has."`
}

// HasCredentials reports whether the crawl may act as a user on any site.
func HasCredentials(c *Config) bool {
	return len(c.Logins) > 0 || c.Fetch.CookiesFile != "" || slices.ContainsFunc(c.Hosts, SendsCredentials)
}

// SendsCredentials reports whether a [[host]] table has any.
func SendsCredentials(host Host) bool {
	for name := range host.Headers {
		if strings.EqualFold(name, "Authorization") || strings.EqualFold(name, "Cookie") {
			return true
		}
	}
	return host.Username != "" || host.Token != "" || len(host.SecretHeaders) > 0
}

// withSecretsOf returns a copy of logins whose secret fields are those that own has for the same URL.
// A field that own lacks keeps its name and gets no place, so that the node can say which secret it misses.
func withSecretsOf(logins, own []Login) []Login {
	logins = slices.Clone(logins)
	for i := range logins {
		var places map[string]Secret
		if j := slices.IndexFunc(own, func(l Login) bool { return l.URL == logins[i].URL }); j >= 0 {
			places = own[j].SecretFields
		}
		fields := map[string]Secret{}
		for name := range logins[i].SecretFields {
			fields[name] = places[name]
		}
		logins[i].SecretFields = fields
	}
	return logins
}
