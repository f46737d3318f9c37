package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
)

const recoverWarning = "This makes one stopped node the cluster's only voter. Use it only when most nodes are lost permanently.\n" +
	"If they still run, or come back, hosts get requests from two crawls"

func (a *app) recoverCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "recover --yes",
		Short: "Continue with this node alone after a cluster has lost its majority",
		Long:  "Continue with this node alone after a cluster has lost its majority.\n" + recoverWarning + ".",
		Args:  takes(),
	}
	flags := crawlFlags(command).clusterFlags()
	yes := command.Flags().Bool("yes", false, "confirm that the missing nodes are lost permanently")
	command.RunE = func(*cobra.Command, []string) error {
		if !*yes {
			return usagef("recover needs --yes.\n%s", recoverWarning)
		}
		cfg, err := flags.merged()
		if err == nil {
			err = flags.withOrigin(inspect.Recover(cfg))
		}
		if err == nil {
			fmt.Fprintln(a.stdout, "Recovered. Run this node: it removes all other nodes from the cluster. To join it, they must start with empty folders.")
		}
		return err
	}
	return command
}
