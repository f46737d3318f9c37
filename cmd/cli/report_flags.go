package cli

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/internal/report"
	"github.com/troupe-crawler/troupe/internal/units"
)

// reportFlags are the flags that report and audit share.
type reportFlags struct {
	command  *cobra.Command
	to       *destination
	slow     time.Duration
	large    string
	ignore   []string
	accept   []string
	failOn   []string
	baseline string
}

// newReportFlags defines the flags. usualFaults describes the default of --fail-on.
func newReportFlags(command *cobra.Command, usualFaults string) *reportFlags {
	r, f := &reportFlags{command: command}, command.Flags()
	r.to = newDestination(command, "the `FILE` to write", "text", csvFormat, "html", "json")
	f.StringArrayVar(&r.ignore, "ignore", nil, "leave out the findings whose URL matches this `REGEXP`; can be repeated")
	f.StringSliceVar(&r.accept, "accept", nil, "take these `STATUSES` as working, such as 404,410 or 500-599")
	f.StringSliceVar(&r.failOn, "fail-on", nil, "the `KINDS` of finding that are faults, separated by commas (default: "+usualFaults+")")
	completeWith(command, "fail-on", report.KindNames()...)
	f.StringVar(&r.baseline, "baseline", "", "an earlier report in JSON; only faults that this `FILE` lacks fail")
	durationVar(command)(&r.slow, "slow", report.DefaultSlow, "list pages that took this `TIME` or longer")
	f.StringVar(&r.large, "large", units.Size(report.DefaultLarge), "list pages of this `SIZE` or more")
	return r
}

// options checks the flags, and reads the baseline.
func (r *reportFlags) options(a *app) (report.Options, error) {
	format, err := r.to.format()
	o := report.Options{Format: report.Format(format), Out: r.to.path(), Stdout: a.stdout, Warn: a.warn, Slow: r.slow, Excel: r.to.excel}
	if err != nil {
		return o, err
	}
	o.Large, err = units.ParseSize(r.large)
	if err != nil {
		return o, usagef("--large is %q; %w", r.large, err)
	}
	if o.Slow <= 0 || o.Large <= 0 {
		return o, usagef("--slow and --large must be above zero")
	}
	for _, pattern := range r.ignore {
		if pattern == "" { // as from a variable that is not set
			return o, usagef("--ignore is empty, which would leave out every finding; give a regular expression")
		}
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return o, usagef("--ignore is %q, which is no regular expression: %w", pattern, err)
		}
		o.Ignore = append(o.Ignore, compiled)
	}
	o.Accept, err = parseStatuses(r.accept)
	if err != nil {
		return o, err
	}
	o.FailOn, err = r.kinds()
	if err != nil || !r.command.Flags().Changed("baseline") {
		return o, err
	}
	o.Baseline, err = report.ReadBaseline(r.baseline)
	if err != nil {
		return o, usagef("--baseline: %w; make one with --out FILE.json", err)
	}
	return o, nil
}

// kinds returns those of --fail-on, or nil without that flag.
func (r *reportFlags) kinds() (kinds []report.Kind, _ error) {
	if len(r.failOn) == 0 && r.command.Flags().Changed("fail-on") {
		return nil, usagef("--fail-on is empty; name any of %s", strings.Join(report.KindNames(), ", "))
	}
	for _, name := range r.failOn {
		kind, err := report.ParseKind(name)
		if err != nil {
			return nil, usagef("--fail-on: %w", err)
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

func parseStatuses(list []string) (statuses []int, _ error) {
	for _, item := range list {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		from, _ := strconv.Atoi(strings.TrimSpace(first)) // 0 is refused below
		to, _ := strconv.Atoi(strings.TrimSpace(last))
		if from < 100 || to < from || to > 999 {
			return nil, usagef("--accept has %q; use statuses from 100 to 999, such as 404,410 or 500-599", item)
		}
		for status := from; status <= to; status++ {
			statuses = append(statuses, status)
		}
	}
	return statuses, nil
}
