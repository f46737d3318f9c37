package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/bucket"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/seeds"
)

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a config file and the files that it names, without any request",
		Long:  "Check a config file, by default " + usualFile + ", and the files and secrets that it names, without any request.",
		Args:  cobra.MaximumNArgs(1),
	}
	flags := fileFlag(command).setFlag().clusterFlags()
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && flags.file != "" {
			return usagef("name one file, either alone or with -c")
		}
		flags.file = cmp.Or(append(args, flags.file, usualFile)...)
		cfg, err := flags.checked(nil)
		if err != nil {
			return err
		}
		seedCount, taskCount, err := a.readLists(cfg)
		if err == nil {
			err = checkFiles(cfg)
		}
		if err != nil {
			return usagef("%s: %w", flags.file, err)
		}
		if a.hasNoWork(cfg) {
			fmt.Fprintln(a.stderr, "warning: there is no seed; put URLs in crawl.seeds, or give them to run")
		}
		for _, warning := range warnings(cfg) {
			fmt.Fprintln(a.stderr, "warning:", warning)
		}
		_, err = fmt.Fprintf(a.stdout, "%s is valid: %s, %s.\n", flags.file, render.Count(seedCount, "seed"), render.Count(taskCount, "task"))
		return err
	}
	return command
}

// readLists counts cfg's seeds and tasks, except those on standard input.
func (a *app) readLists(cfg config.Config) (seedCount, taskCount int, err error) {
	seedCount, taskCount = len(cfg.Crawl.Seeds), len(cfg.Tasks)
	if name := cfg.Crawl.SeedsFile; name != "" && name != "-" {
		if err := a.readSeeds(name, func(string) { seedCount++ }); err != nil {
			return 0, 0, fmt.Errorf("crawl.seeds_file: %w", err)
		}
	}
	if name := cfg.Crawl.TasksFile; name != "" && name != "-" {
		if err := a.readTasks(name, func(model.Task) { taskCount++ }); err != nil {
			return 0, 0, fmt.Errorf("crawl.tasks_file: %w", err)
		}
	}
	return seedCount, taskCount, nil
}

// checkFiles reads cfg's other files and its secrets with the code that a run uses.
func checkFiles(cfg config.Config) error {
	if name := cfg.Fetch.CookiesFile; name != "" {
		if _, err := cookies.ReadFile(name); err != nil {
			return fmt.Errorf("fetch.cookies_file: %w", err)
		}
	}
	if o := cfg.Output; o.Upload != "" && !o.MachineRole && !cfg.Cluster.WorkerOnly { // a role's keys would take a request
		if _, err := bucket.Open(o.Upload, false); err != nil {
			return fmt.Errorf("output.upload: %w", err)
		}
	}
	return cmp.Or(admin.Check(cfg.Admin), secrets.Check(cfg), rendering.Check(cfg))
}

// readSeeds reads a list, and warns about each line that is not a URL.
func (a *app) readSeeds(path string, seed func(url string)) error {
	return a.readFile(path, func(r io.Reader, name string) error {
		return seeds.ReadSome(r, name, seed, func(problem seeds.Problem) {
			fmt.Fprintf(a.stderr, "warning: %s line %d is left out: %q: %s\n", name, problem.Line, problem.Text, console.Clean(problem.Reason))
		})
	})
}

func (a *app) readTasks(path string, visit func(model.Task)) error {
	return a.readFile(path, func(r io.Reader, name string) error { return seeds.ReadTasks(r, name, visit) })
}

func (a *app) readFile(path string, read func(r io.Reader, name string) error) error {
	if err := seeds.Open(path, a.stdin, read); err != nil {
		return usageError{err}
	}
	return nil
}
