package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// dirsOr returns the folders that were named, or else the settings' own.
func dirsOr(command *cobra.Command, dirs []string, own string) []string {
	if len(dirs) == 0 || command.Flags().Changed("dir") {
		return append(dirs, own)
	}
	return dirs
}

// outPath gives "" for standard output.
func outPath(flag string) string {
	if flag == "-" {
		return ""
	}
	return flag
}

// produce runs a tool that writes to path, and lets it clear up after a signal.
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

// choice is a --format flag.
type choice struct {
	allowed []string // the first is the default
	chosen  string
}

func newChoice(command *cobra.Command, allowed ...string) *choice {
	c := &choice{allowed: allowed}
	command.Flags().Var(c, "format", fmt.Sprintf("the `FORMAT`: %s (default: by the ending of --out, else %s)", strings.Join(allowed, ", "), allowed[0]))
	completeWith(command, "format", allowed...)
	return c
}

func (c *choice) Type() string   { return "format" }
func (c *choice) String() string { return c.chosen }

func (c *choice) Set(text string) error {
	c.chosen = strings.ToLower(text)
	if !slices.Contains(c.allowed, c.chosen) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	return nil
}

// forFile returns the format that was chosen, or else the one that a file's name suggests.
func (c *choice) forFile(name string) string {
	if c.chosen != "" {
		return c.chosen
	}
	for _, format := range c.allowed {
		if strings.HasSuffix(strings.ToLower(name), "."+format) {
			return format
		}
	}
	return c.allowed[0]
}
