package config

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func withLogin() Config {
	c := Default()
	c.Logins = []Login{{URL: "https://a.test/login", SecretFields: map[string]Secret{"pw": "env:PW"}, LoggedIn: "a.out"}}
	return c
}

func TestMistakesInALoginAreNamedWithoutItsPassword(t *testing.T) {
	for want, change := range map[string]func(*Config, *Login){
		"login[1].url is missing":                    func(_ *Config, l *Login) { l.URL = "" },
		`login[1].url is "/login"`:                   func(_ *Config, l *Login) { l.URL = "/login" },
		`login[1].url is "https://…@a.test/"`:        func(_ *Config, l *Login) { l.URL = "https://ann:sesame@a.test/" },
		"login[2].url is on the same site":           func(c *Config, l *Login) { c.Logins = append(c.Logins, *l) },
		"login[1] is set while fetch.cookies":        func(c *Config, _ *Login) { c.Fetch.Cookies = false },
		"login[1].logged_in is missing":              func(_ *Config, l *Login) { l.LoggedIn = "" },
		"login[1].form has the selector":             func(_ *Config, l *Login) { l.Form = "form[" },
		"login[1].secret_fields is missing":          func(_ *Config, l *Login) { l.SecretFields = nil },
		"login[1].secret_fields.pw does not say":     func(_ *Config, l *Login) { l.SecretFields["pw"] = "sesame" },
		"login[1].secret_fields.pw is in fields too": func(_ *Config, l *Login) { l.Fields = map[string]string{"pw": "sesame"} },
	} {
		c := withLogin()
		change(&c, &c.Logins[0])
		if err := Check(c); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEachNodeKeepsItsOwnPlaceForALoginsSecret(t *testing.T) {
	own := withLogin()
	own.Logins[0].SecretFields["pw"] = "file:here"
	shared := settings.Share(withLogin())
	applied, err := shared.Apply(own)
	if err != nil || applied.Logins[0].SecretFields["pw"] != "file:here" || shared.Hash() != settings.Share(own).Hash() {
		t.Errorf("got %+v, %v", applied.Logins, err)
	}
}
