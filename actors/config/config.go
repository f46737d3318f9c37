// Package config loads and checks Troupe's TOML file.
//
// Start with [Load], or with [Default] and [Check] to build a [Config] in Go.
// It opens no file but the one that it is given: seed lists, secrets and
// certificates are read by the node that uses them.
package config

import (
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// Config is one TOML file.
type Config = settings.Config

// The tables of a [Config]. docs/configuration.md describes their keys.
type (
	Crawl      = settings.Crawl
	Politeness = settings.Politeness
	Fetch      = settings.Fetch
	Limits     = settings.Limits
	Workers    = settings.Workers
	Output     = settings.Output
	Extract    = settings.Extract
	Items      = settings.Items
	Rule       = settings.Rule
	Recrawl    = settings.Recrawl
	Admin      = settings.Admin
	Log        = settings.Log
	Cluster    = settings.Cluster
	Host       = settings.Host
	Task       = model.Task
)

type (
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
	// LogFormat is the form of log lines.
	LogFormat = settings.LogFormat
	// LogLevel is the least severity that is logged.
	LogLevel = settings.LogLevel
)

// The values of [Scope], [Format], [Fact], [LogFormat] and [LogLevel].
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

	LogText = settings.LogText
	LogJSON = settings.LogJSON

	LogDebug = settings.LogDebug
	LogInfo  = settings.LogInfo
	LogWarn  = settings.LogWarn
	LogError = settings.LogError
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
