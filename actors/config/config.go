// Package config loads and checks Troupe's TOML file.
//
// Start with [Load], or with [Default] and [Check] to build a [Config] in Go.
// The package opens only the config file. Seed lists, secrets and certificates
// are read by the node that uses them.
package config

import "github.com/troupe-crawler/troupe/internal/settings"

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
