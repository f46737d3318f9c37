package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/internal/export"
)

func (a *app) exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export [DIR...]",
		Short: "Turn a crawl's output into one JSONL or CSV file, or a tree of Markdown",
		Long: "Turn a crawl's output into one JSONL or CSV file, or a tree of Markdown files, with the latest outcome of each URL.\n" +
			"For a cluster, name every node's folder.",
		Example: fmt.Sprintf("  %[1]s export --format csv --out pages.csv\n  %[1]s export --extract -c new-fields.toml", a.name),
	}
	flags := crawlFlags(command)
	format := newChoice(command, "jsonl", "csv", "markdown")
	out := command.Flags().StringP("out", "o", "", "the `PATH` of the file, or of the folder for Markdown; by default standard output")
	all := command.Flags().Bool("all", false, "keep every visit, not only the latest of each URL")
	extract := command.Flags().Bool("extract", false, "apply the [extract] settings of -c to the stored WARC files, with no request")
	command.RunE = func(command *cobra.Command, dirs []string) error {
		cfg, err := flags.forPages()
		if err != nil {
			return err
		}
		o := export.Options{
			Dirs: dirsOr(command, dirs, cfg.Crawl.Dir), Format: export.Format(format.forFile(*out)),
			Out: outPath(*out), Stdout: a.stdout, All: *all,
		}
		switch {
		case o.Format == export.Markdown && o.Out == "":
			return usagef("--format markdown writes a tree of files; name its folder with --out")
		case o.Format == export.JSONL && format.chosen == "" && meantForMarkdown(o.Out):
			return usagef("%s would get JSONL; for a tree of Markdown files, give --format markdown and a folder, or else name a file such as pages.jsonl", o.Out)
		case *extract && flags.file == "":
			return usagef("--extract needs the file with the [extract] settings; name it with -c")
		case *extract:
			o.Extract = &cfg
		}
		return a.produce(command.Context(), o.Out, func(ctx context.Context) error { return export.Run(ctx, o) })
	}
	return command
}

// meantForMarkdown reports whether path names a folder or a Markdown file.
func meantForMarkdown(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(path), "/") || strings.EqualFold(filepath.Ext(path), ".md")
}
