package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/lastrun"
)

// controlFlags gives a command that asks or steers the flags that say which crawl is meant.
func controlFlags(command *cobra.Command) *settingFlags {
	s := crawlFlags(command)
	command.Flags().StringVar(&s.admin, "admin", "", "the `URL` of a node's status page, to reach a crawl on another machine; the token is in TROUPE_ADMIN_TOKEN")
	return s
}

// find returns the node that --admin names, or else the one that runs in cfg's folder.
// Only the second can be admin.ErrNotRunning, so --admin never falls back to a local crawl.
func (s *settingFlags) find(cfg config.Config) (api.Control, error) {
	switch flags := s.command.Flags(); {
	case !flags.Changed("admin"):
		return admin.Find(cfg)
	case flags.Changed("dir"):
		return nil, usagef("--admin and --dir each name a crawl; remove --dir")
	}
	return admin.Connect(s.command.Context(), s.admin, cfg.Admin)
}

// control finds the running crawl.
func (s *settingFlags) control() (api.Control, error) {
	cfg, err := s.merged()
	if err != nil {
		return nil, err
	}
	control, err := s.find(cfg)
	if errors.Is(err, admin.ErrNotRunning) {
		return nil, inspect.WhyNoAnswer(cfg.Crawl.Dir)
	}
	return control, err
}

// reach calls running with the crawl if it runs, and else stopped with its folder.
func (s *settingFlags) reach(running func(api.Control) error, stopped func(*inspect.Crawl) error) error {
	cfg, err := s.merged()
	if err != nil {
		return err
	}
	control, err := s.find(cfg)
	if err == nil {
		err = running(control)
	}
	if !errors.Is(err, admin.ErrNotRunning) {
		return err
	}
	if s.file == "" {
		if cfg, err = lastrun.Settings(cfg); err != nil {
			return err
		}
	}
	crawl, err := inspect.Open(cfg)
	if err != nil {
		return err
	}
	return errors.Join(stopped(crawl), crawl.Close())
}

// question is a command that asks a crawl, running or not, for one value.
type question[T any] struct {
	flags  *settingFlags
	asJSON *bool
	stdout io.Writer
	text   func(T) string
}

func newQuestion[T any](a *app, command *cobra.Command, text func(T) string) question[T] {
	command.ValidArgsFunction = cobra.NoFileCompletions
	return question[T]{controlFlags(command), command.Flags().Bool("json", false, "print JSON, as the API gives it"), a.stdout, text}
}

func (q question[T]) ask(get func(api.Inspector) (T, error)) error {
	var answer T
	put := func(crawl api.Inspector) (err error) {
		answer, err = get(crawl)
		return err
	}
	err := q.flags.reach(func(c api.Control) error { return put(c) }, func(c *inspect.Crawl) error { return put(c) })
	if err != nil {
		return err
	}
	return q.print(answer)
}

func (q question[T]) print(answer T) error {
	if !*q.asJSON {
		_, err := io.WriteString(q.stdout, q.text(answer))
		return err
	}
	encoder := json.NewEncoder(q.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(answer)
}
