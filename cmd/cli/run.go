package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/lastrun"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

const usualFile = "troupe.toml"

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [URL...]",
		Short: "Start a crawl, or resume the one in the folder",
		Long: "Start a crawl, or resume the one in the folder. Flags override the config file, and URLs are added to its seeds.\n" +
			"Ctrl-C stops the run cleanly, and a second Ctrl-C ends it at once. Neither loses anything.",
		Example: fmt.Sprintf("  %[1]s run https://example.org/docs/ --markdown\n"+
			"  %[1]s run --seeds-file sites.csv --scope host --max-pages 1000\n  %[1]s run -c troupe.toml", a.name),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := crawlFlags(command).runFlags()
	once := command.Flags().Bool("once", false, "with recrawl: visit the pages that are due, then exit")
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := flags.checked(args)
		if err != nil {
			return err
		}
		if a.hasNoWork(cfg) {
			return usagef("there is no seed, and no crawl to resume in %q; give a URL, as in `%s run https://example.org/`, or a file with -c",
				cfg.Crawl.Dir, a.name)
		}
		opts := a.opts
		opts.Logger, opts.Once = a.logger(cfg.Log), opts.Once || *once
		ctx, release := a.interruptible(command.Context(), func() { announceStop(opts.Logger) })
		defer release()
		if _, err := os.Stat(usualFile); err == nil && flags.file == "" {
			opts.Logger.Warn(usualFile + " is not used; give -c " + usualFile + " to use it")
		}
		for _, warning := range warnings(cfg) {
			opts.Logger.Warn(warning)
		}
		node, err := actors.New(cfg, opts)
		if err != nil {
			return flags.withOrigin(err)
		}
		noteChanges(opts.Logger, cfg)
		began := time.Now()
		stopWatching := a.watch(node, opts.Logger)
		err = node.Run(ctx)
		stopWatching()
		a.summarise(node, err, render.Run{Took: time.Since(began), Output: outputOf(cfg)})
		return flags.withOrigin(err)
	}
	return command
}

// hasNoWork reports that a run could only leave an empty crawl behind.
func (a *app) hasNoWork(cfg config.Config) bool {
	given := len(cfg.Crawl.Seeds) > 0 || len(cfg.Tasks) > 0 || cfg.Crawl.SeedsFile != "" || cfg.Crawl.TasksFile != ""
	mayCome := cfg.Crawl.Daemon || cfg.Cluster.Listen != "" || a.opts.Source != nil || a.opts.AfterStart != nil
	_, err := os.Stat(filepath.Join(cfg.Crawl.Dir, "state"))
	return !given && !mayCome && errors.Is(err, fs.ErrNotExist)
}

// noteChanges names the settings that differ from those of the last run. Flags are
// not remembered, so a run without the earlier --delay goes faster than was meant.
func noteChanges(logger *slog.Logger, cfg config.Config) {
	last, err := lastrun.Settings(cfg)
	if keys := settings.Share(cfg).Differences(settings.Share(last)); err == nil && len(keys) > 0 {
		logger.Info("settings differ from those of the last run", "keys", strings.Join(keys, ","))
	}
}

func announceStop(logger *slog.Logger) {
	logger.Info("stopping; a second Ctrl-C or signal quits at once, and loses nothing")
}

func warnings(cfg config.Config) []string {
	var all []string
	for _, host := range cfg.Hosts {
		if host.IgnoreRobots {
			all = append(all, fmt.Sprintf("robots.txt is not obeyed for %q; use ignore_robots only on your own sites", host.Match))
		}
	}
	return all
}

func outputOf(cfg config.Config) string {
	if cfg.Cluster.WorkerOnly {
		return ""
	}
	return filepath.Join(cfg.Crawl.Dir, "output")
}

// logger returns the program's own logger, or one to standard error.
func (a *app) logger(log settings.Log) *slog.Logger {
	if a.opts.Logger != nil {
		return a.opts.Logger
	}
	var level slog.Level
	_ = level.UnmarshalText([]byte(log.Level)) // Check allows only slog's own names
	if log.Format == settings.LogJSON {
		a.jsonLog = slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level}))
		return a.jsonLog
	}
	return slog.New(a.stderr.Handler(level))
}

// watch shows a node's progress until stop is called. It continues while the node stops.
func (a *app) watch(node *actors.Node, logger *slog.Logger) (stop func()) {
	live, period := a.stderr.IsTerminal() && a.jsonLog == nil, 10*time.Second
	if live {
		period = time.Second
		a.stderr.Progress("starting")
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		var logged status.Status
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			switch status, err := node.Status(ctx); {
			case err != nil: // the node logs its own trouble
			case live:
				a.stderr.Progress(render.Progress(status))
			case status.Counts != logged.Counts || status.State != logged.State:
				logger.Info("progress", render.Attrs(status)...)
				logged = status
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
		a.stderr.Progress("")
	}
}

// summarise prints how a run ended, unless the run failed before it had any outcome.
func (a *app) summarise(node *actors.Node, runErr error, run render.Run) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	status, err := node.Status(ctx)
	crawled := runErr == nil || errors.Is(runErr, actors.ErrUnreachable) || errors.Is(runErr, actors.ErrWaiting)
	switch {
	case err != nil, errors.Is(runErr, actors.ErrOtherCrawl), !crawled && status.Done == 0:
	case a.jsonLog != nil:
		a.jsonLog.Info("summary", "state", status.State, "counts", status.Counts, "notes", status.Notes,
			"seconds", run.Took.Seconds(), "output", run.Output)
	default:
		run.Failed = runErr != nil
		fmt.Fprint(a.stderr, render.Summary(status, run))
	}
}
