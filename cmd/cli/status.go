package cli

import (
	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/status"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show a crawl's progress, and what limits its rate", Args: takes()}
	q := newQuestion(a, command, render.Status)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return q.ask(func(crawl api.Inspector) (status.Status, error) { return crawl.Status(command.Context()) })
	}
	return command
}
