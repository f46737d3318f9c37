package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/textfile"
)

// maxFileSize stops a wrong file, such as an archive, from being read whole.
const maxFileSize = 16 << 20

// Load reads a file over the defaults and checks the result. Its error is an [*Error].
func Load(path string) (Config, error) {
	c, err := Read(path)
	if err != nil {
		return Config{}, err
	}
	if problem := check(c); problem != nil {
		problem.File = path
		return Config{}, problem
	}
	return c, nil
}

// Read is [Load] without [Check], for a program that has settings of its own to add.
// It refuses unknown keys and wrong types, and makes paths relative to the file.
func Read(path string) (Config, error) {
	c, problem := read(path)
	if problem != nil {
		problem.File = path
		return Config{}, problem
	}
	return c, nil
}

func read(path string) (Config, *Error) {
	c := Default()
	text, problem := readText(path)
	if problem != nil {
		return c, problem
	}
	var tables map[string]any
	meta, err := toml.Decode(text, &tables)
	if err != nil {
		return c, syntaxError(text, err)
	}
	if problem := assign(reflect.ValueOf(&c).Elem(), tables, ""); problem != nil {
		return c, problem
	}
	if meta.IsDefined("admin", "listen") {
		settings.LetMove(&c.Admin, false)
	}
	if meta.IsDefined("fetch", "timeout") {
		settings.ChooseTimeout(&c.Fetch)
	}
	if meta.IsDefined("cluster", "permit") {
		settings.ChoosePermit(&c.Cluster)
	}
	settings.FitPermit(&c.Cluster)
	normalizeHosts(c.Hosts)
	settings.ResolvePaths(&c, filepath.Dir(path))
	return c, nil
}

// normalizeHosts writes each valid pattern in its normal form. Check reports the others.
func normalizeHosts(hosts []Host) {
	for i := range hosts {
		if pattern, ok := hostPattern(hosts[i].Match); ok {
			hosts[i].Match = pattern
		}
	}
}

func readText(path string) (string, *Error) {
	text, err := textfile.Read(path, maxFileSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", &Error{Problem: "there is no such file", Remedy: "`troupe init` prints one to start from"}
	case errors.Is(err, textfile.ErrTooLarge):
		return "", &Error{Problem: "the file is larger than 16 MiB", Remedy: "put long lists in crawl.seeds_file or crawl.tasks_file"}
	case err != nil:
		return "", &Error{Problem: err.Error(), Remedy: "name a TOML file that can be read"}
	}
	// A value that spans lines must not depend on the editor that saved it.
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

const literalRemedy = `put a Windows path or a regular expression in single quotes, as in 'C:\crawl' or '\.pdf$'`

// syntaxError names the usual causes. It never quotes the line, which may hold a password.
func syntaxError(text string, err error) *Error {
	var parse toml.ParseError
	if !errors.As(err, &parse) {
		return &Error{Problem: err.Error()}
	}
	var line string
	if lines := strings.Split(text, "\n"); parse.Position.Line >= 1 && parse.Position.Line <= len(lines) {
		line = lines[parse.Position.Line-1]
	}
	where := fmt.Sprintf("line %d", parse.Position.Line)
	if parse.LastKey != "" {
		where += " (" + parse.LastKey + ")"
	}
	problem := &Error{Problem: where + ": " + parse.Message}
	switch message := parse.Message; {
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "0x00"):
		problem.Problem, problem.Remedy = where+" is not UTF-8 text", "save the file as UTF-8"
	case strings.Contains(line, "\r"):
		problem.Problem, problem.Remedy = where+" ends in a lone carriage return", "save the file with LF or CRLF line ends"
	case strings.HasPrefix(line, "```"):
		problem.Problem, problem.Remedy = where+" is a Markdown code fence", "remove the lines that start with ```"
	case strings.Contains(message, "already"):
		problem.Remedy = "give each table and key once"
	case strings.Contains(message, "escape"), strings.Contains(message, "hexadecimal digits after"):
		problem.Problem, problem.Remedy = where+" has a backslash inside double quotes", literalRemedy
	case strings.ContainsAny(line, "“”„‘’«»"):
		problem.Problem, problem.Remedy = where+" has curly quotes", `replace them with straight ones (")`
	case strings.ContainsAny(line, "\u00a0\u202f\u3000\u200b\ufeff"):
		problem.Problem, problem.Remedy = where+" has a no-break or invisible space", "type the line again with plain spaces"
	case strings.Contains(line, `\"`):
		problem.Problem, problem.Remedy = where+" has a backslash before a closing quote", literalRemedy
	default:
		problem.Remedy = `write key = value, with text, durations and sizes in quotes, as in delay = "2s"`
	}
	return problem
}
