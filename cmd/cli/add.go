package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/api"
)

func (a *app) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "add [URL...]",
		Short:             "Give a running crawl more seeds or tasks",
		Long:              "Give a running crawl more seeds or tasks. It returns once they are committed, and prints the tasks' ids.",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := controlFlags(command)
	seedsFile := command.Flags().String("seeds-file", "", "a text or CSV `FILE` of seeds; - is standard input")
	tasksFile := command.Flags().String("tasks", "", "a JSONL `FILE` of tasks; - is standard input")
	command.RunE = func(command *cobra.Command, seeds []string) error {
		listed, err := api.Addition{Listed: true}, checkURLs(seeds)
		if err == nil {
			err = a.readSeeds(*seedsFile, func(url string) { listed.URLs = append(listed.URLs, url) })
		}
		if err == nil {
			listed.Tasks, err = a.readTasks(*tasksFile)
		}
		if err != nil {
			return err
		}
		if len(seeds)+len(listed.URLs)+len(listed.Tasks) == 0 {
			return usagef("there is nothing to add; give URLs, or a file that has some with --seeds-file or --tasks")
		}
		control, err := flags.control()
		if err != nil {
			return err
		}
		// The typed seeds go first: they may exempt a host from the guard against
		// private addresses, and the list may name the same host.
		typed, err := control.Add(command.Context(), api.Addition{URLs: seeds})
		if err != nil {
			return err
		}
		added, err := control.Add(command.Context(), listed)
		if err != nil {
			return err
		}
		for _, id := range added.Tasks {
			fmt.Fprintln(a.stdout, console.Clean(id))
		}
		fmt.Fprint(a.stderr, render.Added(typed.URLs+added.URLs, len(added.Tasks)-added.KnownTasks, typed.KnownURLs+added.KnownURLs, added.KnownTasks))
		return nil
	}
	return command
}
