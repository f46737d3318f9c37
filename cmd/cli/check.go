package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/seeds"
)

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a config and the files that it names, without any request",
		Long:  "Check a config, by default " + usualFile + ", and the files and secrets that it names, without any request.",
		Args:  cobra.MaximumNArgs(1),
	}
	settings := fileFlag(command).clusterFlags()
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && settings.file != "" {
			return usagef("name one file, either alone or with -c")
		}
		settings.file = cmp.Or(append(args, settings.file, usualFile)...)
		cfg, err := settings.checked(nil)
		if err == nil {
			err = settings.blame(checkReferences(cfg))
		}
		if err != nil {
			return err
		}
		seedCount, taskCount := len(cfg.Crawl.Seeds), len(cfg.Tasks)
		if name := cfg.Crawl.SeedsFile; name != "" && name != "-" {
			if err := a.readSeeds(name, func(string) { seedCount++ }); err != nil {
				return err
			}
		}
		if name := cfg.Crawl.TasksFile; name != "" && name != "-" {
			tasks, err := a.readTasks(name)
			if err != nil {
				return err
			}
			taskCount += len(tasks)
		}
		for _, warning := range warnings(cfg) {
			fmt.Fprintln(a.stderr, "warning:", warning)
		}
		_, err = fmt.Fprintf(a.stdout, "%s is valid: %s, %s.\n", settings.file, render.Count(seedCount, "seed"), render.Count(taskCount, "task"))
		return err
	}
	return command
}

// checkReferences makes sure that the files and variables which cfg names are there.
func checkReferences(cfg config.Config) error {
	type reference struct {
		key   string
		where config.Secret
	}
	file := func(path string) config.Secret { return config.Secret("file:" + path) }
	references := []reference{
		{"crawl.seeds_file", file(cfg.Crawl.SeedsFile)}, {"crawl.tasks_file", file(cfg.Crawl.TasksFile)},
		{"fetch.cookies_file", file(cfg.Fetch.CookiesFile)}, {"fetch.ca_file", file(cfg.Fetch.CAFile)},
		{"admin.token_file", file(cfg.Admin.TokenFile)}, {"cluster.secret_file", file(cfg.Cluster.SecretFile)},
	}
	for i, host := range cfg.Hosts {
		key := fmt.Sprintf("host[%d].", i+1)
		references = append(references, reference{key + "password", host.Password}, reference{key + "token", host.Token})
		for name, secret := range host.SecretHeaders {
			references = append(references, reference{key + "secret_headers." + name, secret})
		}
	}
	for _, r := range references {
		switch kind, name, _ := strings.Cut(string(r.where), ":"); {
		case name == "" || name == "-":
		case kind == "env" && os.Getenv(name) == "":
			return &config.Error{Key: r.key, Problem: "names the variable " + name + ", which is not set", Remedy: "set it, or name another"}
		case kind == "file":
			opened, err := os.Open(name)
			if err != nil {
				return &config.Error{Key: r.key, Problem: fmt.Sprintf("cannot be read (%v)", err), Remedy: "paths are relative to the config"}
			}
			opened.Close()
		}
	}
	return nil
}

// readSeeds reads a list, and warns of each line that is no URL.
func (a *app) readSeeds(name string, seed func(url string)) error {
	return a.readFile(name, func(r io.Reader) error {
		problems, err := seeds.Read(r, name, seed)
		for _, problem := range problems {
			fmt.Fprintf(a.stderr, "warning: %s line %d is left out: %q: %s\n", name, problem.Line, problem.Text, console.Clean(problem.Reason))
		}
		return err
	})
}

func (a *app) readTasks(name string) (tasks []model.Task, err error) {
	err = a.readFile(name, func(r io.Reader) (err error) {
		tasks, err = seeds.ReadTasks(r, name)
		return err
	})
	return tasks, err
}

// readFile reads a file that the user named; "-" is standard input.
func (a *app) readFile(name string, read func(io.Reader) error) error {
	r := a.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return usageError{err}
		}
		defer file.Close()
		r = file
	}
	if err := read(r); err != nil {
		return usageError{err}
	}
	return nil
}
