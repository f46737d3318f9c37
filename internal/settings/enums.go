package settings

// Size is a number of bytes. The file gives it as an integer or as text such as "32MB".
type Size int64

// Scope says which URLs belong to a seed.
type Scope string

// The scopes, from narrow to wide.
const (
	ScopePrefix Scope = "prefix"
	ScopeHost   Scope = "host"
	ScopeDomain Scope = "domain"
	ScopeAny    Scope = "any"
)

// Compare says what a recrawl judges a change by.
type Compare string

// The ways to compare two visits.
const (
	CompareBytes   Compare = "bytes"
	CompareContent Compare = "content"
)

// Format is a kind of output file.
type Format string

// The output formats.
const (
	JSONL Format = "jsonl"
	WARC  Format = "warc"
)

// LogFormat is the form of log lines.
type LogFormat string

// The log formats.
const (
	LogText LogFormat = "text"
	LogJSON LogFormat = "json"
)

// LogLevel is the least severity that is logged.
type LogLevel string

// The log levels.
const (
	LogDebug LogLevel = "debug"
	LogInfo  LogLevel = "info"
	LogWarn  LogLevel = "warn"
	LogError LogLevel = "error"
)
