package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
)

const recoverWarning = "This makes one stopped node the cluster's only voter. Use it only when most nodes are gone for good:\n" +
	"if they still run, or come back, there are two crawls, and hosts see both"

func (a *app) recoverCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "recover --yes",
		Short: "Go on from this node after a cluster has lost its majority",
		Long:  "Go on from this node after a cluster has lost its majority.\n" + recoverWarning + ".",
		Args:  takes(),
	}
	flags := crawlFlags(command).clusterFlags()
	yes := command.Flags().Bool("yes", false, "confirm that the missing nodes are gone for good")
	command.RunE = func(*cobra.Command, []string) error {
		if !*yes {
			return usagef("recover needs --yes.\n%s", recoverWarning)
		}
		cfg, err := flags.merged()
		if err == nil {
			err = flags.blame(inspect.Recover(cfg))
		}
		if err == nil {
			fmt.Fprintln(a.stdout, "Recovered. Run this node: it forgets the others, which must start with empty folders to join it.")
		}
		return err
	}
	return command
}
