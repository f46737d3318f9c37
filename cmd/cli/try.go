package cli

import (
	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
)

func (a *app) tryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "try URL",
		Short:             "Fetch one page, and show what would be extracted and followed",
		Long:              "Fetch one page, and show what would be extracted, and which links would be followed and why. It stores nothing.",
		Args:              takes("a URL"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := fileFlag(command).pageFlags()
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := flags.forPages(args[0])
		if err == nil {
			err = checkURLs(args)
		}
		if err != nil {
			return err
		}
		out := console.Cleaning(a.stdout)
		defer out.Close()
		return flags.withOrigin(inspect.Try(command.Context(), cfg, args[0], inspect.Output{Writer: out, IsTerminal: console.New(a.stdout).IsTerminal()}))
	}
	return command
}
