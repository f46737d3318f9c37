package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/auditcrawl"
	"github.com/troupe-crawler/troupe/cmd/internal/report"
	"github.com/troupe-crawler/troupe/cmd/internal/statichost"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// auditFlags are the flags of audit.
type auditFlags struct {
	settings  *settingFlags
	reporting *reportFlags
	base      string
	offline   bool
}

func (a *app) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit FOLDER | URL...",
		Short: "Check a site or a folder of HTML for broken links, afresh; made for CI",
		Long: "Crawl a site or a folder of built HTML afresh, with its images, scripts and outside links, and report on it.\n" +
			"It exits with 0 if there is no fault, with 3 if there are faults, and with 1 if no page was read or URLs are still queued.",
		Example: fmt.Sprintf("  %[1]s audit public/ --base https://example.org/ --offline\n"+
			"  %[1]s audit https://staging.example.org/ --user ann --ignore-robots\n  %[1]s audit public/ --baseline known.json --out report.html", a.name),
	}
	var flags auditFlags
	command.Flags().SortFlags = false
	command.Flags().StringVar(&flags.base, "base", report.DefaultBase, "the `URL` at which the folder will be published")
	command.Flags().BoolVar(&flags.offline, "offline", false, "request nothing outside the site or the folder")
	flags.reporting = newReportFlags(command, "broken,redirect_loop,missing_fragment,invalid_link,mixed_content")
	flags.settings = someRunFlags(command, "config", "dir", "delay", "max-pages", "max-depth", "max-duration", "scope", "include", "exclude",
		"seeds-file", "render", "allow-private", "user-agent", "cookies", "ignore-robots", "header", "user", "concurrency", "set", "log-format", "log-level")
	command.Flags().Lookup("max-pages").Usage = "stop after `N` pages; the audit fails if URLs are left"
	dir := command.Flags().Lookup("dir")
	dir.Usage, dir.DefValue = "keep the crawl in this `FOLDER` (default: a temporary one)", ""
	command.RunE = func(command *cobra.Command, args []string) error {
		return flags.settings.withOrigin(a.audit(command.Context(), &flags, args))
	}
	return command
}

// someRunFlags gives a command the named flags of run.
func someRunFlags(command *cobra.Command, names ...string) *settingFlags {
	s := crawlFlags(&cobra.Command{}).runFlags()
	for _, name := range names {
		command.Flags().AddFlag(s.command.Flags().Lookup(name))
	}
	s.command = command
	s.overrides = slices.DeleteFunc(s.overrides, func(o override) bool { return !slices.Contains(names, o.flag) })
	return s
}

func (a *app) audit(ctx context.Context, flags *auditFlags, args []string) error {
	o, err := flags.reporting.options(a)
	if err != nil {
		return err
	}
	if info, err := os.Stat(filepath.Dir(o.Out)); err != nil || !info.IsDir() { // better now than after the crawl
		return usagef("--out %s: there is no folder %s", o.Out, filepath.Dir(o.Out))
	}
	crawl, err := flags.crawl(args, o.Large)
	if err != nil {
		return err
	}
	if flags.settings.origin("crawl.dir") == "" { // a config file's crawl.dir holds the user's own crawl
		dir, err := os.MkdirTemp("", "troupe-audit-")
		if err != nil {
			return err
		}
		// A closed pipe must give an error and not end the process, or `audit | head` would leave the folder behind.
		closedPipe := make(chan os.Signal, 1)
		signal.Notify(closedPipe, syscall.SIGPIPE)
		defer signal.Stop(closedPipe)
		if !signal.Ignored(syscall.SIGHUP) { // nor may a closed terminal leave the folder behind
			var stop func()
			ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
			defer stop()
		}
		a.temporaryDir = dir
		defer os.RemoveAll(dir)
		crawl.Config.Crawl.Dir = dir
	}
	crawl.Logger = a.logger(crawl.Config.Log)
	crawl.Watch = func(node *actors.Node) func() { return a.watch(node, crawl.Logger) }
	if err := a.prepareFolder(crawl.Logger, crawl.Config, true); err != nil {
		return err
	}
	crawling, release := a.interruptible(ctx, func() { crawl.Logger.Info("stopping; the report will cover what has been crawled") })
	ending, err := crawl.Run(crawling)
	interrupted := crawling.Err() != nil
	release()
	if err != nil {
		return err
	}
	defer ending.Close()

	o.Dirs, o.DropParams, o.Fresh = []string{crawl.Config.Crawl.Dir}, crawl.Config.Crawl.DropParams, true
	o.Queue, o.Waiting, o.Notes = report.Queue{URLs: ending.Queued, Exact: true}, ending.Waiting, ending.Notes
	o.Site = strings.Join(crawl.Config.Crawl.Seeds, ", ")
	o.Offline, o.Credentials = crawl.Offline, slices.ContainsFunc(crawl.Config.Hosts, settings.SendsCredentials)
	o.Partial = len(ending.Notes) > 0 || leavesPagesOut(crawl.Config.Crawl)
	if o.FailOn == nil {
		o.FailOn = report.AuditFaults()
	}
	if crawl.Folder != "" && !flags.settings.command.Flags().Changed("slow") {
		o.Slow = math.MaxInt64 // the time of reading a file says nothing about the site
	}
	result, err := a.writeReport(ctx, o)
	switch {
	case err == nil && result.Queued > 0:
		return fmt.Errorf("the audit is unfinished, with %s still queued: %s", render.Count(result.Queued, "URL"), ending.WhyQueued)
	case err == nil && result.NothingRead != "":
		return fmt.Errorf("no page was read: %s", result.NothingRead)
	case err != nil && ending.Done == 0 && (ending.Queued > 0 || interrupted): // there is no output to report on
		return fmt.Errorf("no page was read: %s", ending.WhyQueued)
	}
	return faultsOr(err, result, o)
}

// crawl returns the checked crawl that the arguments ask for. They replace the seeds of a config file.
func (f *auditFlags) crawl(args []string, large int64) (crawl auditcrawl.Crawl, _ error) {
	cfg, err := f.settings.merged()
	if err != nil {
		return crawl, err
	}
	crawl.Offline = f.offline
	crawl.Folder, err = folderIn(args)
	if err != nil {
		return crawl, err
	}
	given := f.settings.command.Flags().Changed
	if len(args) > 0 && !given("seeds-file") {
		cfg.Crawl.SeedsFile = ""
	}
	switch {
	case crawl.Folder != "" && given("seeds-file"):
		return crawl, usagef("every HTML file of a folder is a seed; remove --seeds-file")
	case crawl.Folder != "":
		crawl.Base, err = statichost.ParseBase(f.base)
		if err != nil {
			return crawl, usagef("--base: %w; use the URL of the folder, such as https://example.org/docs/", err)
		}
		cfg.Crawl.Seeds = []string{crawl.Base}
	case given("base"):
		return crawl, usagef("--base says where a folder will be published, and no folder is given; remove --base")
	case len(args) > 0:
		cfg.Crawl.Seeds = args
	case len(cfg.Crawl.Seeds) == 0 && cfg.Crawl.SeedsFile == "":
		return crawl, usagef("audit needs a folder or a URL, as in `audit public/` or `audit https://example.org/`")
	}
	crawl.Config, err = f.settings.complete(auditcrawl.Settings(cfg, large), nil)
	return crawl, err
}

// folderIn returns the folder that the arguments name, or "" if they are valid URLs. The name
// of a folder that was not built must not be taken for that of a host.
func folderIn(args []string) (string, error) {
	for _, arg := range args {
		first, _, _ := strings.Cut(filepath.ToSlash(arg), "/")
		switch info, err := os.Stat(arg); {
		case strings.Contains(arg, "://"):
		case err == nil && info.IsDir() && len(args) == 1:
			return arg, nil
		case err == nil && info.IsDir():
			return "", usagef("%s is a folder, and audit takes one folder alone", arg)
		case err == nil:
			return "", usagef("%s is a file; name the folder of the whole site, such as %s", arg, filepath.Dir(arg))
		case strings.HasPrefix(first, ".") || !strings.ContainsAny(first, ".:") && first != "localhost":
			return "", usagef("there is no folder %q; build the site first, or give a URL that starts with https://", arg)
		}
	}
	return "", checkURLs(args)
}
