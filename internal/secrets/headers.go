package secrets

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// Header is one header of a request.
type Header struct {
	Name, Value string
	Secret      bool // the value must not reach an archive or a log
}

// Check reports a name or value that would break the request.
func (h Header) Check() error {
	if !httpguts.ValidHeaderFieldName(h.Name) {
		return fmt.Errorf("%q cannot be the name of a header", h.Name)
	}
	if !httpguts.ValidHeaderFieldValue(h.Value) {
		return fmt.Errorf("the value for %s has a control character, such as a line break", h.Name)
	}
	return nil
}

// Basic returns the header value for basic authentication.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// Bearer returns the header value for a bearer token.
func Bearer(token string) string { return "Bearer " + strings.TrimSpace(token) }

// HostHeaders returns the headers that a [[host]] table asks for, with their secrets read.
// Where two have the same name, the later one takes precedence.
func HostHeaders(host settings.Host) ([]Header, error) {
	var headers []Header
	var errs []error
	add := func(key string, h Header) {
		headers = append(headers, h)
		if err := h.Check(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
	}
	addSecret := func(key, name string, secret settings.Secret, format func(string) string) {
		if value, err := Read(secret); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		} else {
			add(key, Header{name, format(value), true})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(host.Headers)) {
		add("headers", Header{name, host.Headers[name], isCredential(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(host.SecretHeaders)) {
		addSecret("secret_headers."+name, name, host.SecretHeaders[name], strings.TrimSpace)
	}
	basic := func(password string) string { return Basic(host.Username, password) }
	switch {
	case host.Token != "" && (host.Username != "" || host.Password != ""):
		errs = append(errs, errors.New("token and username both set Authorization; keep one"))
	case host.Token != "":
		addSecret("token", "Authorization", host.Token, Bearer)
	case host.Password != "":
		addSecret("password", "Authorization", host.Password, basic)
	case host.Username != "":
		add("username", Header{"Authorization", basic(""), true})
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("host %q: %w", host.Match, err)
	}
	return headers, nil
}

func isCredential(name string) bool {
	name = strings.ToLower(name)
	return name == "authorization" || name == "proxy-authorization" || name == "cookie"
}
