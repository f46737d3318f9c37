package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/lastrun"
)

// lastRun is the recorded command that --continue builds on.
type lastRun struct {
	lastrun.Command
	dir   string          // the crawl's folder, in which the command was found
	flags []*settingFlags // one for each of Command.Flags
}

// continueLastRun puts the last run's config file and flags under s's own flags.
func (s *settingFlags) continueLastRun() error {
	cfg, err := s.merged()
	if err != nil {
		return err
	}
	last := &lastRun{dir: cfg.Crawl.Dir}
	last.Command, err = lastrun.ReadCommand(last.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nothingToContinue(last.dir)
	} else if err != nil {
		return usagef("%w; run without --continue, and give the flags again", err)
	}
	for _, recorded := range last.Flags {
		earlier := newRunFlags(new(cobra.Command))
		if err := earlier.command.ParseFlags(recorded.Args); err != nil {
			return usagef("the last run's flags cannot be used: %w; run without --continue, and give the flags again", err)
		}
		earlier.workDir = recorded.WorkDir
		last.flags = append(last.flags, earlier)
	}
	if s.file == "" && last.ConfigFile != "" {
		s.file = last.ConfigFile
		if _, err := os.Stat(s.file); errors.Is(err, fs.ErrNotExist) {
			return usagef("the last run's config file, %s, is gone; name its new path with -c", s.file)
		}
	}
	s.last = last
	if s.file != "" { // or else the file's paths would be taken as relative to the last run's WorkDir
		s.file, err = filepath.Abs(s.file)
	}
	return err
}

// revisitsLastRun reports whether the command is a --revisit that names neither seeds nor a config file, in a
// folder with a recorded command. It then means --continue: with the default settings it would lack the
// crawl's rules and credentials, and would replace good pages with failures.
func (s *settingFlags) revisitsLastRun(urls []string) bool {
	if !s.isOn("revisit") || len(urls) > 0 || s.file != "" {
		return false
	}
	cfg, err := s.merged()
	if err != nil || len(cfg.Crawl.Seeds) > 0 || cfg.Crawl.SeedsFile != "" {
		return false
	}
	_, err = lastrun.ReadCommand(cfg.Crawl.Dir)
	return !errors.Is(err, fs.ErrNotExist)
}

func nothingToContinue(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "state")); err == nil {
		return usagef("the last run in %q did not record its flags; run once without --continue, and give them again", dir)
	}
	if others := lastrun.FoldersWithCommand("."); len(others) > 0 {
		return usagef("there is no crawl to continue in %q; name its folder, as in --dir %s", dir, others[0])
	}
	return usagef("there is no crawl to continue in %q; name its folder with --dir", dir)
}

// apply gives c the last run's flags and URLs.
func (l *lastRun) apply(c *config.Config) error {
	for i, earlier := range l.flags {
		if err := earlier.applyFlags(c, i > 0); err != nil {
			return err
		}
	}
	c.Crawl.Dir, c.Crawl.Seeds = l.dir, append(c.Crawl.Seeds, l.URLs...)
	// What the last run read from standard input is in the crawl, and cannot be read again.
	for _, file := range []*string{&c.Crawl.SeedsFile, &c.Crawl.TasksFile} {
		if *file == "-" {
			*file = ""
		}
	}
	return nil
}

// describe gives the command for the log, without the values that may be secret.
func (l *lastRun) describe() string {
	var words []string
	for _, recorded := range l.Flags {
		for _, arg := range recorded.Args {
			switch name, value, _ := strings.Cut(arg, "="); name {
			case "--header":
				arg = name
			case "--set":
				key, _, _ := strings.Cut(value, "=")
				arg = name + " " + key
			}
			words = append(words, arg)
		}
	}
	return strings.Join(words, " ")
}

// record returns the command that a later --continue must apply to get this run's settings.
func (s *settingFlags) record(urls []string) (c lastrun.Command, err error) {
	if s.last != nil {
		c = s.last.Command
	}
	c.Revisit, c.Finished = s.revisits(), nil
	own := lastrun.Flags{Args: s.typedFlags()}
	own.WorkDir, err = os.Getwd()
	if err == nil && s.file != "" {
		c.ConfigFile, err = filepath.Abs(s.file)
	}
	if err != nil {
		return c, fmt.Errorf("recording the run's flags: %w", err)
	}
	repeated := len(c.Flags) > 0 && c.Flags[len(c.Flags)-1].WorkDir == own.WorkDir &&
		(len(own.Args) == 0 || slices.Equal(c.Flags[len(c.Flags)-1].Args, own.Args))
	if !repeated {
		c.Flags = append(c.Flags, own)
	}
	for _, url := range urls {
		if !slices.Contains(c.URLs, url) {
			c.URLs = append(c.URLs, url)
		}
	}
	c.Variables = map[string]string{}
	for _, o := range s.overrides {
		if value := s.variable(o); value != "" {
			c.Variables[o.variable] = value
		}
	}
	return c, nil
}

// typedFlags returns the flags that were given, except those that a run must not repeat.
func (s *settingFlags) typedFlags() (args []string) {
	s.command.Flags().Visit(func(f *pflag.Flag) {
		if slices.Contains([]string{"config", "dir", "continue", "fresh", "revisit"}, f.Name) {
			return
		}
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok && len(list.GetSlice()) > 0 {
			values = list.GetSlice()
		} else if ok {
			values = []string{""}
		}
		for _, value := range values {
			args = append(args, "--"+f.Name+"="+value)
		}
	})
	return args
}
