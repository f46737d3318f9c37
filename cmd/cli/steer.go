package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/internal/api"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.steer("pause", "Send no new requests until resume, even after a restart", "Paused.", api.Control.Pause)
}

func (a *app) resumeCommand() *cobra.Command {
	return a.steer("resume", "Continue after a pause", "Resumed.", api.Control.Resume)
}

func (a *app) stopCommand() *cobra.Command {
	return a.steer("stop", "Stop every node cleanly; run resumes the crawl", "Stopping.", api.Control.Stop)
}

func (a *app) steer(name, short, done string, do func(api.Control, context.Context) error) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: takes(), ValidArgsFunction: cobra.NoFileCompletions}
	flags := controlFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		control, err := flags.control()
		if err == nil {
			err = do(control, command.Context())
		}
		if err == nil {
			fmt.Fprintln(a.stdout, done)
		}
		return err
	}
	return command
}
