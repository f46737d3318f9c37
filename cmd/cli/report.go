package cli

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/report"
	"github.com/troupe-crawler/troupe/internal/units"
)

func (a *app) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [DIR...]",
		Short: "Audit a crawled site: broken links, redirects, slow pages, titles",
		Long: "Audit a crawled site: broken links and the pages that hold them, redirect chains, slow and large pages, titles.\n" +
			"It exits with 3 if it finds faults. To cover links to other sites, crawl with --check-links.",
		Example: fmt.Sprintf("  %[1]s report\n  %[1]s report crawl --out report.html", a.name),
	}
	settings := crawlFlags(command)
	format := newChoice(command, "text", "csv", "html")
	out := command.Flags().StringP("out", "o", "", "the `FILE` to write; by default standard output")
	var slow time.Duration
	durationVar(command)(&slow, "slow", report.DefaultSlow, "list pages that took longer than this `TIME`")
	large := command.Flags().String("large", units.Size(report.DefaultLarge), "list pages above this `SIZE`")
	command.RunE = func(command *cobra.Command, dirs []string) error {
		cfg, err := settings.merged()
		if err != nil {
			return err
		}
		o := report.Options{
			Dirs: dirsOr(command, dirs, cfg.Crawl.Dir), Format: report.Format(format.forFile(*out)),
			Out: a.stdout, Slow: slow,
		}
		if o.Large, err = units.ParseSize(*large); err != nil {
			return usagef("--large is %q; %w", *large, err)
		}
		if o.Slow <= 0 || o.Large <= 0 {
			return usagef("--slow and --large must be above zero")
		}
		// A report that fails leaves an earlier one as it is.
		var whole bytes.Buffer
		toFile := *out != "" && *out != "-"
		if toFile {
			o.Out = &whole
		}
		faults, err := report.Run(command.Context(), o)
		if err != nil {
			return err
		}
		if toFile {
			if err := os.WriteFile(*out, whole.Bytes(), 0o666); err != nil {
				return err
			}
			fmt.Fprintf(a.stderr, "Wrote %s.\n", *out)
		}
		if faults > 0 {
			return faultsError{fmt.Errorf("the report lists %s", render.Count(faults, "fault"))}
		}
		return nil
	}
	return command
}
