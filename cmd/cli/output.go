package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/bucket"
)

// dirsOr returns the folders that were named, or else the settings' own, with the bucket if files are only there.
func dirsOr(command *cobra.Command, dirs []string, cfg config.Config) []string {
	if len(dirs) == 0 && cfg.Output.Upload != "" && !cfg.Output.KeepUploaded {
		dirs = []string{strings.TrimSpace(cfg.Output.Upload)}
		if isFolder(cfg.Crawl.Dir) { // the file may be used far from any node
			dirs = append(dirs, cfg.Crawl.Dir)
		}
	} else if len(dirs) == 0 || command.Flags().Changed("dir") {
		dirs = append(dirs, cfg.Crawl.Dir)
	}
	for i, dir := range dirs {
		if cfg.Output.MachineRole && bucket.IsAddress(dir) {
			dirs[i] += outputs.WithMachineRole
		}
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
