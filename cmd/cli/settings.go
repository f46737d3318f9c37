package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// merged returns the settings without checking them. A file that several nodes share
// may be incomplete without their flags, but is still enough to find the crawl.
func (s *settingFlags) merged() (config.Config, error) {
	c := config.Default()
	if s.file == "" && s.command.Flags().Changed("config") {
		return c, usagef("-c is empty; name a TOML file")
	}
	if s.file != "" {
		var err error
		if c, err = config.Read(s.file); err != nil {
			return c, err
		}
	}
	if err := s.applyVariables(&c); err != nil {
		return c, err
	}
	if s.last != nil {
		if err := s.last.apply(&c); err != nil {
			return c, err
		}
	}
	if err := s.applyFlags(&c, s.last != nil); err != nil {
		return c, err
	}
	for i, address := range c.Cluster.Join {
		c.Cluster.Join[i] = strings.TrimSpace(address)
	}
	return c, nil
}

// variable returns the value that the environment has for o, or else had in the last run.
func (s *settingFlags) variable(o override) string {
	if s.last == nil {
		return os.Getenv(o.variable)
	}
	return cmp.Or(os.Getenv(o.variable), s.last.Variables[o.variable])
}

func (s *settingFlags) applyVariables(c *config.Config) error {
	for _, o := range s.overrides {
		flag, value := s.command.Flags().Lookup(o.flag), s.variable(o)
		if value == "" || flag.Changed {
			continue
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			_ = list.Replace(nil) // Set adds to a list, and this may be the second call
		}
		if err := flag.Value.Set(value); err != nil {
			return usagef("%s: %w", o.variable, err)
		}
		o.apply(c)
	}
	return nil
}

// applyFlags gives c the flags of one command line. In a run that continues another,
// patterns add to those that c has: dropping one would let excluded URLs back in.
func (s *settingFlags) applyFlags(c *config.Config, continuing bool) error {
	before := c.Crawl
	for _, o := range s.overrides {
		if s.command.Flags().Changed(o.flag) {
			o.apply(c)
		}
	}
	if continuing {
		c.Crawl.Include, c.Crawl.Exclude = union(before.Include, c.Crawl.Include), union(before.Exclude, c.Crawl.Exclude)
	}
	for _, pair := range s.sets {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return usagef("--set %s has no value; write KEY=VALUE, as in --set politeness.delay=2s", pair)
		}
		err := config.Set(c, strings.TrimSpace(key), strings.TrimSpace(value))
		if problem, ok := errors.AsType[*config.Error](err); ok {
			problem.File = "--set"
			return problem
		}
	}
	if s.workDir != "" || len(s.sets) > 0 {
		settings.ResolvePaths(c, s.workDir)
	}
	return nil
}

func union(first, second []string) []string {
	all := slices.Clone(first)
	for _, item := range second {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// commandLines returns the flags of the runs that s continues, oldest first, and then s.
func (s *settingFlags) commandLines() []*settingFlags {
	if s.last == nil {
		return []*settingFlags{s}
	}
	return append(slices.Clone(s.last.flags), s)
}

// checked returns the settings, with seeds added to the file's, once they are valid.
func (s *settingFlags) checked(seeds []string) (config.Config, error) {
	c, err := s.merged()
	if err == nil {
		err = checkURLs(seeds)
	}
	if err != nil {
		return c, err
	}
	c.Crawl.Seeds = append(c.Crawl.Seeds, seeds...)
	return s.complete(c, nil)
}

// forPages returns checked settings for a command that starts no node. The flags for
// the seeds' hosts apply to the hosts of pages too.
func (s *settingFlags) forPages(pages ...string) (config.Config, error) {
	c, err := s.merged()
	if err != nil {
		return c, err
	}
	defaults := config.Default()
	c.Cluster, c.Workers, c.Admin = defaults.Cluster, defaults.Workers, defaults.Admin
	return s.complete(c, pages)
}

// complete checks c, and applies the flags for the seeds' hosts. The check comes first,
// because those flags change the numbers by which an error names the [[host]] tables.
func (s *settingFlags) complete(c config.Config, pages []string) (config.Config, error) {
	for _, flag := range []string{"content", "remove"} {
		if e := c.Extract; s.command.Flags().Changed(flag) && !e.Text && !e.Markdown && len(e.Rules) == 0 {
			return c, usagef("--%s chooses what goes into text and Markdown, and neither is on; add --text or --markdown", flag)
		}
	}
	if err := config.Check(c); err != nil || s.hosts == nil {
		return c, s.withOrigin(err)
	}
	var edits []hostEdit
	for _, line := range s.commandLines() {
		more, err := line.hosts.edits()
		if err != nil {
			return c, err
		}
		edits = append(edits, more...)
	}
	err := editSeedHosts(&c, pages, edits)
	return c, err
}

// origin names the flag or variable that gives a key, if one does.
func (s *settingFlags) origin(key string) (origin string) {
	list, _, _ := strings.Cut(key, "[")
	for _, o := range s.overrides {
		if o.key == list && s.variable(o) != "" {
			origin = o.variable
		}
	}
	for _, line := range s.commandLines() {
		prefix := "--"
		if line != s {
			prefix = "the last run's --"
		}
		for _, o := range line.overrides {
			if o.key == list && line.command.Flags().Changed(o.flag) {
				origin = prefix + o.flag
			}
		}
		for _, pair := range line.sets {
			set, _, _ := strings.Cut(pair, "=")
			if set = strings.TrimSpace(set); key == set || list == set || strings.HasPrefix(key, set+".") {
				origin = prefix + "set"
			}
		}
	}
	return origin
}

// withOrigin adds to an error in the settings the flag, variable or file that set the key.
func (s *settingFlags) withOrigin(err error) error {
	if problem, ok := errors.AsType[*config.Error](err); ok && problem.File == "" {
		problem.File = cmp.Or(s.origin(problem.Key), s.file)
	}
	return err
}

// checkURLs checks the URLs among a command's arguments.
func checkURLs(args []string) error {
	for i, arg := range args {
		// "seeds.txt" would otherwise be taken for a host name.
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			return usagef("%s is a file; give settings with -c and a list of URLs with --seeds-file, or write https://%[1]s for the site", arg)
		}
		if _, err := urls.ParseTyped(arg); err != nil {
			if strings.Contains(arg, "@") { // it may hold a password
				arg = fmt.Sprintf("argument %d", i+1)
			}
			return usagef("%s: %w; use a URL such as https://example.org/", arg, err)
		}
	}
	return nil
}
