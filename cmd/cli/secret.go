package cli

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) secretCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "secret [FILE]",
		Short: "Make a cluster's secret or an admin token",
		Long:  "Make a cluster's secret or an admin token: print it, or write it to a new file that only you can read.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			secret := make([]byte, 32)
			rand.Read(secret)
			return a.printOrCreate(args, fmt.Sprintf("%x\n", secret), 0o600)
		},
	}
}
