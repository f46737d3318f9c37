package fetch

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/coding"
	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/textfile"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// host is one [[host]] entry, with its secrets read.
type host struct {
	settings.Host
	headers     []header
	credentials []header
	port        string // of Match, if it has one
}

type hosts struct {
	patterns []settings.Host // parallel to entries
	entries  []host
	others   host
}

func newHosts(cfg settings.Config) (*hosts, error) {
	agent := header{name: "User-Agent", value: cfg.Fetch.UserAgent}
	if err := agent.check(); err != nil {
		return nil, fmt.Errorf("fetch.user_agent: %w", err)
	}
	hs := &hosts{patterns: cfg.Hosts, others: host{headers: []header{
		agent,
		{name: "Accept", value: "text/html,application/xhtml+xml,*/*;q=0.8"},
		{name: "Accept-Encoding", value: coding.Accepted},
	}}}
	for _, given := range cfg.Hosts {
		entry := host{Host: given, headers: slices.Clone(hs.others.headers)}
		if err := entry.readHeaders(); err != nil {
			return nil, fmt.Errorf("host %q: %w", given.Match, err)
		}
		_, entry.port, _ = net.SplitHostPort(given.Match) // it fails if there is none
		hs.entries = append(hs.entries, entry)
	}
	return hs, nil
}

func (h *host) readHeaders() error {
	add := func(key string, field header) error {
		if field.secret {
			h.credentials = set(h.credentials, field)
		} else {
			h.headers = set(h.headers, field)
		}
		if err := field.check(); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		return nil
	}
	addSecret := func(key, name string, secret settings.Secret, format func(string) string) error {
		value, err := readSecret(secret)
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		return add(key, header{name, format(value), true})
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(h.Headers)) {
		errs = append(errs, add("headers", header{name, h.Headers[name], isCredential(name)}))
	}
	for _, name := range slices.Sorted(maps.Keys(h.SecretHeaders)) {
		errs = append(errs, addSecret("secret_headers."+name, name, h.SecretHeaders[name], strings.TrimSpace))
	}
	basic := func(password string) string { return transport.Basic(h.Username, password) }
	switch {
	case h.Token != "" && (h.Username != "" || h.Password != ""):
		errs = append(errs, errors.New("token and username both set Authorization; keep one"))
	case h.Token != "":
		errs = append(errs, addSecret("token", "Authorization", h.Token, bearer))
	case h.Password != "":
		errs = append(errs, addSecret("password", "Authorization", h.Password, basic))
	case h.Username != "":
		errs = append(errs, add("username", header{"Authorization", basic(""), true}))
	}
	return errors.Join(errs...)
}

func bearer(token string) string { return "Bearer " + strings.TrimSpace(token) }

// readSecret never quotes its argument: a user may have put the secret itself there.
func readSecret(secret settings.Secret) (string, error) {
	switch place, name, _ := strings.Cut(string(secret), ":"); place {
	case "env":
		if value := os.Getenv(name); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is empty or not set", name)
	case "file":
		const maxSecret = 64 << 10
		text, err := textfile.Read(name, maxSecret)
		value := strings.Trim(text, "\r\n")
		if err == nil && value == "" {
			err = fmt.Errorf("the file %s is empty", name)
		}
		return value, err
	}
	return "", errors.New(`say where the secret is kept, as "env:NAME" or "file:PATH"`)
}

func (hs *hosts) find(name string) *host {
	if i := settings.ForHost(hs.patterns, name); i >= 0 {
		return &hs.entries[i]
	}
	return &hs.others
}

// credentials returns the secret headers that may go to url. An entry with a port
// gives them to that port alone. One without gives them to a seed's origin and to
// https on its own port, so that no link can draw them to another service or into the clear.
func (hs *hosts) credentials(url *urls.Parts, seedOrigin bool) []header {
	for i := range hs.entries {
		entry := &hs.entries[i]
		if settings.ForHost(hs.patterns[i:i+1], url.Host) < 0 {
			continue
		}
		switch {
		case entry.port == "" && (seedOrigin || url.Scheme == "https" && url.Port == ""):
			return entry.credentials
		case entry.port == "":
			return nil
		case entry.port == transport.Port(url) && (entry.port != "443" || url.Scheme == "https"):
			return entry.credentials
		}
	}
	return nil
}
