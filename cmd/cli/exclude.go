package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/model"
)

func (a *app) excludeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "exclude [PATTERN]",
		Short: "Exclude the URLs that match a regular expression, whether the crawl runs or not",
		Long: "Exclude the URLs that match a regular expression, whether the crawl runs or not.\n" +
			"Queued URLs are excluded too. The pattern lasts until --undo takes it back.\nWithout an argument, list the patterns.",
		Example:           `  troupe exclude '/calendar\?'` + "\n" + `  troupe exclude --undo '/calendar\?'`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := controlFlags(command)
	undo := command.Flags().Bool("undo", false, "take the pattern back, and queue its URLs again")
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case len(args) > 1:
			return usagef("exclude takes one pattern; put it in quotes, so that the shell leaves it alone")
		case len(args) == 1:
			return a.changeExcludes(command, flags, args[0], *undo)
		case *undo:
			return usagef("--undo needs the pattern to take back; `troupe exclude` lists them")
		}
		return a.listExcludes(command, flags)
	}
	return command
}

func (a *app) listExcludes(command *cobra.Command, flags *settingFlags) error {
	var patterns []string
	list := func(crawl api.Inspector) (err error) {
		patterns, err = crawl.Excludes(command.Context())
		return err
	}
	if err := flags.reach(func(c api.Control) error { return list(c) }, func(c *inspect.Crawl) error { return list(c) }); err != nil {
		return err
	}
	if len(patterns) == 0 {
		fmt.Fprintln(a.stderr, "`troupe exclude` has added no pattern to this crawl.")
	}
	for _, pattern := range patterns {
		fmt.Fprintln(a.stdout, console.CleanLines(pattern))
	}
	return nil
}

func (a *app) changeExcludes(command *cobra.Command, flags *settingFlags, pattern string, undo bool) error {
	send, edit := api.Control.Exclude, excludes.List.Add
	if undo {
		send, edit = api.Control.Unexclude, excludes.List.Remove
	}
	var result api.Excluded
	stoppedCluster, copies, when := false, 0, ""
	err := flags.reach(func(control api.Control) (err error) {
		result, err = send(control, command.Context(), pattern)
		return err
	}, func(crawl *inspect.Crawl) (err error) {
		result, err = crawl.ChangeExcludes(command.Context(), pattern, edit)
		stoppedCluster, copies, when = crawl.Clustered(), crawl.Copies(), ", for the next run"
		return err
	})
	switch {
	case err != nil:
	case stoppedCluster:
		fmt.Fprintln(a.stdout, savedForCluster)
		if !undo {
			fmt.Fprintf(a.stdout, "The pattern matched %s in this node's copies, which cover %d of the %d partitions.\n",
				render.Count(result.URLs, "queued URL"), copies, model.Partitions)
		}
	case undo:
		fmt.Fprintf(a.stdout, "Took the pattern back, and queued %s%s.\n", render.Count(result.URLs, "URL"), when)
	default:
		fmt.Fprintf(a.stdout, "Excluded. The pattern matched %s.\n", render.Count(result.URLs, "queued URL"))
	}
	return err
}
