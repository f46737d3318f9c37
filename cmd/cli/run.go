package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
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
			"  %[1]s run --seeds-file sites.csv --scope host --max-pages 1000\n  %[1]s run -c troupe.toml\n"+
			"  %[1]s run --continue --max-pages 5000", a.name),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := newRunFlags(command)
	command.RunE = func(_ *cobra.Command, urls []string) error { return flags.withOrigin(a.run(flags, urls)) }
	return command
}

// newRunFlags defines all the flags of run.
func newRunFlags(command *cobra.Command) *settingFlags {
	f := command.Flags()
	f.Bool("continue", false, "use the last run's config file, URLs and flags, with these flags on top")
	f.Bool("revisit", false, "visit every page once more, now, and follow new links; then exit")
	f.Bool("fresh", false, "move the old crawl into a folder old-TIME, and start over")
	f.Bool("once", false, "with recrawl: visit the pages that are due, then exit")
	return crawlFlags(command).runFlags()
}

// isOn returns the value of a flag without a key, from the last command line that has it.
func (s *settingFlags) isOn(flag string) (on bool) {
	for _, line := range s.commandLines() {
		if f := line.command.Flags(); f.Changed(flag) {
			on, _ = f.GetBool(flag) // newRunFlags has defined it
		}
	}
	return on
}

// revisits reports whether the run has --revisit, or continues a run with it that did not finish.
func (s *settingFlags) revisits() bool {
	if s.last != nil && !s.command.Flags().Changed("revisit") && !s.isOn("fresh") {
		return s.last.Revisit
	}
	return s.isOn("revisit")
}

func (a *app) run(flags *settingFlags, urls []string) error {
	cfg, err := a.runSettings(flags, urls)
	if err != nil {
		return err
	}
	opts := a.opts
	opts.Logger, opts.Once = a.logger(cfg.Log), opts.Once || flags.isOn("once")
	opts.Revisit = opts.Revisit || flags.revisits()
	ctx, release := a.interruptible(flags.command.Context(), func() { announceStop(opts.Logger) })
	defer release()
	logSettings(opts.Logger, flags, cfg)
	if err := a.prepareFolder(opts.Logger, cfg, flags.isOn("fresh")); err != nil {
		return err
	}
	node, err := actors.New(cfg, opts)
	if err != nil {
		return err
	}
	defer node.Close()
	noteChanges(opts.Logger, cfg)
	record, err := flags.record(urls)
	if err != nil {
		return err
	}
	record.WorkerOnly = cfg.Cluster.WorkerOnly
	earlier, _ := lastrun.ReadCommand(cfg.Crawl.Dir) // a first run has none
	undoRecord, err := lastrun.SaveCommand(cfg.Crawl.Dir, record)
	if err != nil {
		return err
	}

	began := time.Now()
	stopWatching := a.watch(node, opts.Logger)
	err = node.Run(ctx)
	stopWatching()
	run := render.Run{Took: time.Since(began), Output: outputOf(cfg)}
	final, statusErr := finalStatus(node)
	if statusErr == nil && final.State == status.Finished {
		record.Revisit, record.Finished = false, &lastrun.Totals{Done: final.Done, Bytes: final.Bytes}
		if _, err := lastrun.SaveCommand(cfg.Crawl.Dir, record); err != nil {
			opts.Logger.Warn("cannot record that the run has finished", "error", err)
		}
		othersRested := cfg.Cluster.Listen == "" || earlier.Finished != nil && *earlier.Finished == *record.Finished
		run.NothingToDo = err == nil && !opts.Revisit && othersRested && madeNoRequest(final)
		run.CrawlBegan = lastrun.CrawlBegan(cfg.Crawl.Dir)
	}
	a.summarise(node, err, run)
	if errors.Is(err, actors.ErrOtherCrawl) {
		return errors.Join(err, undoRecord())
	}
	return err
}

// madeNoRequest reports that a crawl has outcomes and an empty queue, and that this process added nothing to it.
func madeNoRequest(s status.Status) bool {
	requested := slices.ContainsFunc(s.Nodes, func(n status.NodeStatus) bool { return n.Successes+n.Failures > 0 })
	return !requested && s.Queued == 0 && s.Done+s.Skipped.Robots > 0
}

// runSettings returns the checked settings of a run.
func (a *app) runSettings(flags *settingFlags, urls []string) (cfg config.Config, err error) {
	if flags.isOn("fresh") && flags.isOn("revisit") {
		return cfg, usagef("--fresh starts a new crawl, which has no page to revisit; remove --revisit")
	}
	if flags.isOn("continue") || flags.revisitsLastRun(urls) {
		if err := flags.continueLastRun(); err != nil {
			return cfg, err
		}
	}
	switch cfg, err = flags.checked(urls); {
	case err != nil:
		return cfg, err
	case a.hasNoWork(cfg):
		return cfg, usagef("there is no seed, and no crawl to resume in %q; give a URL, as in `%s run https://example.org/`", cfg.Crawl.Dir, a.name)
	case flags.isOn("fresh") && !a.getsSeeds(cfg) && flags.last != nil:
		return cfg, usagef("--fresh needs seeds, and the last run was given none; give a URL")
	case flags.isOn("fresh") && !a.getsSeeds(cfg):
		return cfg, usagef("--fresh needs seeds; add --continue to use those of the last run")
	}
	return cfg, nil
}

func logSettings(logger *slog.Logger, flags *settingFlags, cfg config.Config) {
	if flags.last != nil {
		logger.Info("continuing with the last run's settings", "config", flags.file, "flags", flags.last.describe())
	} else if _, err := os.Stat(usualFile); err == nil && flags.file == "" {
		logger.Warn(usualFile + " is not used; give -c " + usualFile + " to use it")
	}
	for _, warning := range warnings(cfg) {
		logger.Warn(warning)
	}
}

// prepareFolder moves the old crawl aside if fresh is set, or if a crash interrupted such a move.
func (a *app) prepareFolder(logger *slog.Logger, cfg config.Config, fresh bool) error {
	moved, err := inspect.FinishMove(cfg.Crawl.Dir)
	if err == nil && moved == "" && fresh {
		// A mistake in a file must stop the run while the old crawl is still in its place.
		quiet := app{stderr: console.New(io.Discard)}
		if _, _, err := quiet.readLists(cfg); err != nil {
			return err
		}
		if err := checkFiles(cfg); err != nil {
			return usageError{err}
		}
		moved, err = inspect.MoveAside(cfg.Crawl.Dir, time.Now())
	}
	switch {
	case err != nil || moved == "":
	case a.jsonLog != nil:
		logger.Warn("moved the old crawl", "to", moved)
	default:
		fmt.Fprintf(a.stderr, "Moved the old crawl to %s. Nothing was deleted.\n", moved)
	}
	return err
}

// hasNoWork reports that a run could only leave an empty crawl behind.
func (a *app) hasNoWork(cfg config.Config) bool {
	_, err := os.Stat(filepath.Join(cfg.Crawl.Dir, "state"))
	return !a.getsSeeds(cfg) && errors.Is(err, fs.ErrNotExist)
}

// getsSeeds reports whether a run has seeds or tasks, or may be given some later.
func (a *app) getsSeeds(cfg config.Config) bool {
	given := len(cfg.Crawl.Seeds) > 0 || len(cfg.Tasks) > 0 || cfg.Crawl.SeedsFile != "" || cfg.Crawl.TasksFile != ""
	return given || cfg.Crawl.Daemon || cfg.Cluster.Listen != "" || a.opts.Source != nil || a.opts.AfterStart != nil
}

// noteChanges names the settings that differ from those of the last run. Only --continue
// repeats flags, so a run without the earlier --delay may go faster than was meant.
func noteChanges(logger *slog.Logger, cfg config.Config) {
	last, err := lastrun.Settings(cfg)
	if keys := settings.Share(cfg).Differences(settings.Share(last)); err == nil && len(keys) > 0 {
		logger.Info("settings differ from those of the last run", "keys", strings.Join(keys, ","))
		if slices.Contains(keys, "extract.table") {
			logger.Warn("pages that were fetched earlier keep their old rows; `troupe export --extract` applies the edited tables to them")
		}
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
	switch dir := filepath.Join(cfg.Crawl.Dir, "output"); {
	case cfg.Output.Upload == "":
		return dir
	case cfg.Output.KeepUploaded:
		return dir + " and " + cfg.Output.Upload
	}
	return cfg.Output.Upload
}
