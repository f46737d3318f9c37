package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/model"
)

func (a *app) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "add [URL...]",
		Short:             "Give a running crawl more seeds or tasks",
		Long:              "Give a running crawl more seeds or tasks. It returns once they are committed, and prints the tasks' ids.",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := crawlFlags(command)
	seedsFile := command.Flags().String("seeds-file", "", "a text or CSV `FILE` of seeds; - is standard input")
	tasksFile := command.Flags().String("tasks", "", "a JSONL `FILE` of tasks; - is standard input")
	command.RunE = func(command *cobra.Command, seeds []string) error {
		err := checkURLs(seeds)
		if err == nil && *seedsFile != "" {
			err = a.readSeeds(*seedsFile, func(url string) { seeds = append(seeds, url) })
		}
		var tasks []model.Task
		if err == nil && *tasksFile != "" {
			tasks, err = a.readTasks(*tasksFile)
		}
		if err != nil {
			return err
		}
		if len(seeds)+len(tasks) == 0 {
			return usagef("there is nothing to add; give URLs, or a file that has some with --seeds-file or --tasks")
		}
		control, err := flags.control()
		if err != nil {
			return err
		}
		added, err := control.Add(command.Context(), seeds, tasks)
		if err != nil {
			return err
		}
		for _, id := range added.Tasks {
			fmt.Fprintln(a.stdout, console.Clean(id))
		}
		fmt.Fprintf(a.stderr, "Added %s and %s.\n", render.Count(added.URLs, "URL"), render.Count(len(added.Tasks), "task"))
		return nil
	}
	return command
}
