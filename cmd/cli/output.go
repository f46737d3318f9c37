package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// dirsOr returns the folders that were named, or else the settings' own.
func dirsOr(command *cobra.Command, dirs []string, own string) []string {
	if len(dirs) == 0 || command.Flags().Changed("dir") {
		return append(dirs, own)
	}
	return dirs
}

func (a *app) warn(text string) { fmt.Fprintf(a.stderr, "warning: %s\n", text) }

// produce runs a tool that writes to path, and lets it clean up after a signal.
func (a *app) produce(ctx context.Context, path string, tool func(context.Context) error) error {
	ctx, release := a.interruptible(ctx, func() {})
	defer release()
	err := tool(ctx)
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted before the end")
	}
	if err == nil && path != "" {
		fmt.Fprintf(a.stderr, "Wrote %s.\n", path)
	}
	return err
}
