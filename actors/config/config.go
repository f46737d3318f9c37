// Package config loads and checks Troupe's TOML file.
//
// Start with [Load], or with [Default] and [Check] to build a [Config] in Go.
// It opens no file but the one that it is given: seed lists, secrets and
// certificates are read by the node that uses them.
package config

import "github.com/troupe-crawler/troupe/internal/settings"

// Config is one TOML file. Each table and key of docs/configuration.md is a field:
// crawl.max_pages is Crawl.MaxPages. The lists [[host]], [[task]] and [[extract.rule]]
// are Hosts, Tasks (of actors.Task) and Extract.Rules.
type Config = settings.Config

// The types that it takes to fill in a [Config].
type (
	// Host is one [[host]].
	Host = settings.Host
	// Rule is one [[extract.rule]].
	Rule = settings.Rule
	// Items turns a repeated element into rows.
	Items = settings.Items
	// Size is a number of bytes.
	Size = settings.Size
	// Secret says where a secret is kept, as "env:NAME" or "file:PATH".
	Secret = settings.Secret
	// Scope says which URLs belong to a seed.
	Scope = settings.Scope
	// Format is a kind of output file.
	Format = settings.Format
	// Fact is something that a page says of itself.
	Fact = settings.Fact
)

// The values of [Scope], [Format] and [Fact].
const (
	ScopePrefix = settings.ScopePrefix
	ScopeHost   = settings.ScopeHost
	ScopeDomain = settings.ScopeDomain
	ScopeAny    = settings.ScopeAny

	JSONL = settings.JSONL
	WARC  = settings.WARC

	FactDescription = settings.FactDescription
	FactLanguage    = settings.FactLanguage
	FactCanonical   = settings.FactCanonical
	FactRobots      = settings.FactRobots
	FactJSONLD      = settings.FactJSONLD
	FactLinks       = settings.FactLinks
)

// Default returns the settings of a run without a file.
func Default() Config { return settings.Default() }

// Error is a mistake in the settings.
type Error struct {
	File    string // empty for settings that came from no file
	Key     string // such as "politeness.delay", or "host[2].match" for the second [[host]]
	Problem string // continues a sentence that starts with Key
	Remedy  string
}

func (e *Error) Error() string {
	text := e.Problem
	if e.Key != "" {
		text = e.Key + " " + text
	}
	if e.File != "" {
		text = e.File + ": " + text
	}
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	return text
}
