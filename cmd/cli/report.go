package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/cmd/internal/report"
	"github.com/troupe-crawler/troupe/internal/settings"
)

func (a *app) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [DIR...]",
		Short: "Report on a crawled site: broken links, redirects, slow pages, titles",
		Long: "Report on a crawl that has been made: broken links and the pages that contain them, redirect chains, slow and large pages, titles.\n" +
			"It exits with 3 if it finds faults. To cover links to other sites, crawl with --check-links. In CI, use audit, which crawls afresh.",
		Example: fmt.Sprintf("  %[1]s report\n  %[1]s report crawl --out report.html", a.name),
	}
	flags, reporting := crawlFlags(command), newReportFlags(command, "broken,redirect_loop")
	command.RunE = func(command *cobra.Command, dirs []string) error {
		cfg, err := flags.merged()
		if err != nil {
			return err
		}
		o, err := reporting.options(a)
		if err != nil {
			return err
		}
		o.Dirs = dirsOr(command, dirs, cfg)
		left := inspect.WorkLeft(command.Context(), cfg, o.Dirs)
		o.Queue, o.DropParams = report.Queue{URLs: left.URLs, Exact: left.Exact}, left.Config.Crawl.DropParams
		o.Partial = leavesPagesOut(left.Config.Crawl)
		result, err := a.writeReport(command.Context(), o)
		if err == nil && !result.Requested {
			return fmt.Errorf("the crawl made no request for a page, so nothing was checked: %s", result.NothingRead)
		}
		return faultsOr(err, result, o)
	}
	return command
}

// leavesPagesOut reports whether a crawl may finish without some of the site's pages.
func leavesPagesOut(c settings.Crawl) bool {
	return len(c.Include) > 0 || len(c.Exclude) > 0 || c.MaxDepth < settings.Default().Crawl.MaxDepth
}

func (a *app) writeReport(ctx context.Context, o report.Options) (result report.Result, _ error) {
	err := a.produce(ctx, o.Out, func(ctx context.Context) (err error) {
		result, err = report.Run(ctx, o)
		return err
	})
	return result, err
}

// faultsOr returns err, or else the error that says how many faults a report lists, or else nil.
func faultsOr(err error, result report.Result, o report.Options) error {
	if err != nil || result.Faults == 0 {
		return err
	}
	noun := "fault"
	if o.Baseline != nil {
		noun = "new fault"
	}
	text := "the report lists " + render.Count(int64(result.Faults), noun)
	if o.Out != "" || o.Baseline != nil { // the log of a failed build would otherwise lack them, or hide them among the known ones
		text += ":\n  " + strings.Join(result.FirstFaults, "\n  ")
		if more := result.Faults - len(result.FirstFaults); more > 0 {
			text += fmt.Sprintf("\n  and %d more", more)
		}
	}
	return faultsError{errors.New(text)}
}
