package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/admin"
)

// healthCommand needs neither the crawl's folder nor the token, so that a container's
// health check works whatever settings the container is given.
func (a *app) healthCommand() *cobra.Command {
	command := &cobra.Command{Use: "health", Short: "Exit with 0 if a node runs and is healthy, for a container's health check", Args: takes(), ValidArgsFunction: cobra.NoFileCompletions}
	address := command.Flags().String("admin", "http://"+config.Default().Admin.Listen, "the `URL` of the node's status page")
	command.RunE = func(command *cobra.Command, _ []string) error {
		err := admin.AskHealth(command.Context(), *address)
		if err == nil {
			fmt.Fprintln(a.stdout, "Healthy.")
		}
		return err
	}
	return command
}
