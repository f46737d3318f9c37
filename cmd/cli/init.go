package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init [FILE]",
		Short:   "Print a config file with every key and its default, or write it to a new file",
		Example: fmt.Sprintf("  %s init > troupe.toml", a.name),
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.printOrCreate(args, settings.Template(), 0o644) },
	}
}

// printOrCreate writes text to the new file that args names, or else to standard output.
func (a *app) printOrCreate(args []string, text string, mode fs.FileMode) error {
	if len(args) == 0 || args[0] == "-" {
		_, err := io.WriteString(a.stdout, text)
		return err
	}
	file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return usagef("%s exists already; name another file, or remove that one first", args[0])
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(args[0]))
	}
	fmt.Fprintf(a.stderr, "Wrote %s.\n", args[0])
	return nil
}
