package actors

import (
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/actors/internal/control"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/seeds"
)

// readInput reads the seeds, tasks and cookies that a config gives or names.
func readInput(cfg config.Config, log *slog.Logger, into *frontier.Seeds) (jars map[string]*cookies.Jar, err error) {
	if _, err := control.Gather(into, api.Addition{URLs: cfg.Crawl.Seeds, Tasks: cfg.Tasks}); err != nil {
		return nil, err
	}
	err = readFile("crawl.seeds_file", cfg.Crawl.SeedsFile, func(r io.Reader, name string) error { return readSeeds(r, name, log, into) })
	if err != nil {
		return nil, err
	}
	err = readFile("crawl.tasks_file", cfg.Crawl.TasksFile, func(r io.Reader, name string) error {
		tasks, err := seeds.ReadTasks(r, name)
		for _, task := range tasks {
			err = errors.Join(err, into.AddTask(task, false))
		}
		return err
	})
	if err != nil || cfg.Fetch.CookiesFile == "" {
		return nil, err
	}
	if jars, err = cookies.ReadFile(cfg.Fetch.CookiesFile); err != nil {
		return nil, unusable("fetch.cookies_file", err)
	}
	return jars, nil
}

func unusable(key string, err error) error {
	return &config.Error{Key: key, Problem: "cannot be used: " + err.Error(), Remedy: "correct the file or its path"}
}

func readFile(key, path string, read func(r io.Reader, name string) error) error {
	if err := seeds.Open(path, os.Stdin, read); err != nil {
		return unusable(key, err)
	}
	return nil
}

func readSeeds(r io.Reader, name string, log *slog.Logger, into *frontier.Seeds) error {
	const shown = 20
	// Long lists often have names that resolve to private addresses, so their names are not trusted with a private address.
	problems, err := seeds.ReadSome(r, name, func(url string) { into.Add(url, false) })
	for _, p := range problems[:min(len(problems), shown)] {
		log.Warn("skipped a line of the seed list", "file", name, "line", p.Line, "text", p.Text, "reason", p.Reason)
	}
	if len(problems) > shown {
		log.Warn("skipped more lines of the seed list", "file", name, "count", len(problems)-shown)
	}
	return err
}
