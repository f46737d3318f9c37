package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/report"
	"github.com/troupe-crawler/troupe/internal/units"
)

func (a *app) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [DIR...]",
		Short: "Audit a crawled site: broken links, redirects, slow pages, titles",
		Long: "Audit a crawled site: broken links and the pages that contain them, redirect chains, slow and large pages, titles.\n" +
			"It exits with 3 if it finds faults. To cover links to other sites, crawl with --check-links.",
		Example: fmt.Sprintf("  %[1]s report\n  %[1]s report crawl --out report.html", a.name),
	}
	flags := crawlFlags(command)
	to := newDestination(command, "the `FILE` to write", "text", csvFormat, "html")
	var slow time.Duration
	durationVar(command)(&slow, "slow", report.DefaultSlow, "list pages that took this `TIME` or longer")
	large := command.Flags().String("large", units.Size(report.DefaultLarge), "list pages of this `SIZE` or more")
	command.RunE = func(command *cobra.Command, dirs []string) error {
		cfg, err := flags.merged()
		if err != nil {
			return err
		}
		format, err := to.format()
		if err != nil {
			return err
		}
		o := report.Options{
			Dirs: dirsOr(command, dirs, cfg), Format: report.Format(format),
			Out: to.path(), Stdout: a.stdout, Warn: a.warn, Slow: slow, Excel: to.excel,
		}
		o.Large, err = units.ParseSize(*large)
		if err != nil {
			return usagef("--large is %q; %w", *large, err)
		}
		if o.Slow <= 0 || o.Large <= 0 {
			return usagef("--slow and --large must be above zero")
		}
		var faults int
		err = a.produce(command.Context(), o.Out, func(ctx context.Context) (err error) {
			faults, err = report.Run(ctx, o)
			return err
		})
		if err != nil {
			return err
		}
		if faults > 0 {
			return faultsError{fmt.Errorf("the report lists %s", render.Count(faults, "fault"))}
		}
		return nil
	}
	return command
}
