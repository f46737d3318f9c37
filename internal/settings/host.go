package settings

import (
	"strings"
	"time"
)

// Host overrides settings for the hosts that it matches. The first match wins.
type Host struct {
	Match          string            `toml:"match" doc:"A host name, \"*.example.org\" for a domain and its subdomains, or \"*\" for every host."`
	Delay          *time.Duration    `toml:"delay" doc:"Overrides politeness.delay."`
	Concurrency    int               `toml:"concurrency" doc:"How many requests the host gets at a time. 0 means one. If set, politeness.per_address does not apply."`
	MaxPages       int64             `toml:"max_pages" doc:"Overrides crawl.max_pages_per_host."`
	IgnoreRobots   bool              `toml:"ignore_robots" doc:"Do not read or obey robots.txt. For your own sites only."`
	IgnoreNofollow bool              `toml:"ignore_nofollow" doc:"Follow the links of pages that say nofollow."`
	Charset        string            `toml:"charset" doc:"The encoding of the host's pages, whatever they declare."`
	Headers        map[string]string `toml:"headers" doc:"Headers to send."`
	SecretHeaders  map[string]Secret `toml:"secret_headers" local:"true" doc:"Headers whose values are secrets: \"env:NAME\" or \"file:PATH\"."`
	Username       string            `toml:"username" local:"true" doc:"The user name for basic authentication."`
	Password       Secret            `toml:"password" local:"true" doc:"The password for basic authentication: \"env:NAME\" or \"file:PATH\"."`
	Token          Secret            `toml:"token" local:"true" doc:"A bearer token: \"env:NAME\" or \"file:PATH\"."`
}

// Secret says where a secret is kept, as "env:NAME" or "file:PATH"; never the secret itself.
type Secret string

// ForHost returns the index of the first entry that matches a host name, or -1.
func ForHost(hosts []Host, name string) int {
	for i := range hosts {
		pattern := hosts[i].Match
		if port := strings.LastIndexByte(pattern, ':'); port > strings.LastIndexByte(pattern, ']') {
			pattern = pattern[:port]
		}
		domain, wild := strings.CutPrefix(pattern, "*.")
		under := wild && strings.HasSuffix(name, pattern[1:])
		if pattern == "*" || name == domain || under {
			return i
		}
	}
	return -1
}
