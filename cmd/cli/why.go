package cli

import (
	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/api"
)

func (a *app) whyCommand() *cobra.Command {
	command := &cobra.Command{Use: "why URL", Short: "Say what happened to a URL, or why it is waiting or was skipped", Args: takes("a URL")}
	q := newQuestion(a, command, render.Why)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := checkURLs(args); err != nil {
			return err
		}
		return q.ask(func(crawl api.Inspector) (api.Why, error) { return crawl.Why(command.Context(), args[0]) })
	}
	return command
}
