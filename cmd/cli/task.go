package cli

import (
	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
)

func (a *app) taskCommand() *cobra.Command {
	command := &cobra.Command{Use: "task ID", Short: "Show a task's state and result", Args: takes("a task's id")}
	q := newQuestion(a, command, render.Task)
	command.RunE = func(command *cobra.Command, args []string) error {
		return q.ask(func(crawl api.Inspector) (model.TaskInfo, error) { return crawl.Task(command.Context(), args[0]) })
	}
	return command
}
