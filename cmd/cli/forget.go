package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/internal/status"
)

func (a *app) forgetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "forget NODE",
		Short: "Remove a node that is dead or has left permanently",
		Long:  "Remove a node that is dead or has left permanently. If it had the last copy of a partition, that partition is reset.",
		Args:  takes("a node's name"),
	}
	flags := controlFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		control, err := flags.control()
		if err == nil {
			err = control.Forget(command.Context(), args[0])
		}
		if err != nil {
			return err
		}
		s, err := control.Status(command.Context())
		if err == nil && slices.ContainsFunc(s.Nodes, func(n status.NodeStatus) bool { return n.Uploads != nil }) {
			fmt.Fprintf(a.stdout, "Forgot %s. What it had not uploaded is fetched again. If its output from before output.upload was set is lost too, "+
				"`%s retry --node %[1]s` fetches all its URLs again.\n", args[0], a.name)
		} else {
			fmt.Fprintf(a.stdout, "Forgot %s. If its output is lost too, `%s retry --node %[1]s` fetches those URLs again.\n", args[0], a.name)
		}
		return nil
	}
	return command
}
