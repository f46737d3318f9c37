package fetch

import (
	"fmt"
	"net"
	"slices"

	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/coding"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/settings"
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
	others   host // for the hosts that no entry matches
}

// defaultHeaders returns the headers that every request starts with.
func defaultHeaders(userAgent string) ([]header, error) {
	agent := header{Name: "User-Agent", Value: userAgent}
	if err := agent.Check(); err != nil {
		return nil, fmt.Errorf("fetch.user_agent: %w", err)
	}
	return []header{
		agent,
		{Name: "Accept", Value: "text/html,application/xhtml+xml,*/*;q=0.8"},
		{Name: "Accept-Encoding", Value: coding.Accepted},
	}, nil
}

func newHosts(cfg settings.Config) (*hosts, error) {
	defaults, err := defaultHeaders(cfg.Fetch.UserAgent)
	if err != nil {
		return nil, err
	}
	if slices.Contains(cfg.Output.Formats, settings.WARC) {
		defaults = set(defaults, header{Name: "Accept-Encoding", Value: coding.Replayable})
	}
	hs := &hosts{patterns: cfg.Hosts, others: host{headers: defaults}}
	for _, given := range cfg.Hosts {
		headers, err := secrets.HostHeaders(given)
		if err != nil {
			return nil, err
		}
		entry := host{Host: given, headers: slices.Clone(defaults)}
		for _, h := range headers {
			if h.Secret {
				entry.credentials = set(entry.credentials, h)
			} else {
				entry.headers = set(entry.headers, h)
			}
		}
		_, entry.port, _ = net.SplitHostPort(given.Match) // it fails if there is no port
		hs.entries = append(hs.entries, entry)
	}
	return hs, nil
}

func (hs *hosts) find(name string) *host {
	if i := settings.ForHost(hs.patterns, name); i >= 0 {
		return &hs.entries[i]
	}
	return &hs.others
}

// credentials returns the secret headers that may go to url. An entry with a port
// gives them to that port alone. An entry without a port gives them to a seed's origin and to https
// on the default port, so that no link can send them to another service, or unencrypted.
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
