package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/internal/export"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/lastrun"
	"github.com/troupe-crawler/troupe/internal/settings"
)

func (a *app) exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export [DIR...]",
		Short: "Turn a crawl's output into JSONL, CSV, Parquet, Markdown, a mirror or a WACZ",
		Long: "Turn a crawl's output into one JSONL, CSV or Parquet file, or a tree of Markdown files, with the latest outcome of each URL.\n" +
			"A mirror is a copy of the site to open from disk. A WACZ is the whole archive in one file, for ReplayWeb.page.\n" +
			"For a cluster, name every node's folder, or s3://bucket/prefix.",
		Example: fmt.Sprintf("  %[1]s export --format csv --out pages.csv\n  %[1]s export --table products --out products.parquet\n  %[1]s export --extract -c new-fields.toml", a.name),
	}
	flags := crawlFlags(command)
	to := newDestination(command, "the `PATH` of the file, or of the folder for Markdown or a mirror", "jsonl", csvFormat, "parquet", "markdown", "mirror", "wacz")
	table := command.Flags().String("table", "", "export only the rows of the [[extract.table]] with this `NAME`")
	all := command.Flags().Bool("all", false, "keep every visit, not only the latest of each URL")
	extract := command.Flags().Bool("extract", false, "apply the [extract] settings of -c to the stored WARC files, with no request")
	unique := command.Flags().Bool("unique", false, "keep one page for each distinct text, preferring the canonical URL")
	prune := command.Flags().Bool("prune", false, "with Markdown, remove the files that an earlier export wrote for pages that are gone")
	localLinks := command.Flags().Bool("local-links", false, "with Markdown, point links at the exported files")
	var since time.Time
	command.Flags().Func("changed-since", "keep only the pages that are new, changed or gone since `TIME`, such as 2026-05-01T12:00:00Z or 24h",
		func(text string) (err error) {
			since, err = parseSince(text, time.Now())
			return err
		})
	command.RunE = func(command *cobra.Command, dirs []string) error {
		cfg, err := flags.forPages()
		if err != nil {
			return err
		}
		format, err := to.format()
		if err != nil {
			return err
		}
		if err := checkArchiveFlags(command, export.Format(format), to.out); err != nil {
			return err
		}
		o := export.Options{
			Dirs: dirsOr(command, dirs, cfg), Format: export.Format(format),
			Out: to.path(), Stdout: a.stdout, Warn: a.warn, All: *all, Excel: to.excel,
			ChangedSince: since, Unique: *unique, Prune: *prune, LocalLinks: *localLinks, DropParams: cfg.Crawl.DropParams,
			Table: *table, Tables: cfg.Extract.Tables,
		}
		if err := checkPageFlags(o); err != nil {
			return err
		}
		switch {
		case o.Table == "" && command.Flags().Changed("table"):
			return usagef("--table is empty; give the name of an [[extract.table]]")
		case o.Table != "" && !slices.Contains([]export.Format{export.JSONL, export.CSV, export.Parquet}, o.Format):
			return usagef("--table writes rows, and --format %s has pages; use jsonl, csv or parquet", o.Format)
		case o.Format == export.Parquet && o.Out == "" && console.New(a.stdout).IsTerminal():
			return usagef("Parquet is not text; name a file with --out")
		case o.Format == export.Markdown && o.Out == "":
			return usagef("--format markdown writes a tree of files; name its folder with --out")
		case o.Format == export.JSONL && to.chosen == "" && (isFolder(o.Out) || to.ending() == "md"):
			return usagef("%s would get JSONL; for a tree of Markdown files, give --format markdown and a folder, or else name a file such as pages.jsonl", o.Out)
		case o.Format == export.Markdown && to.chosen == "" && outputs.Uncompressed(o.Out) != o.Out:
			return usagef("--out %s: Markdown is a tree of files, which cannot be compressed; name a folder", o.Out)
		case *extract && flags.file == "":
			return usagef("--extract needs the file with the [extract] settings; name it with -c")
		case *extract:
			o.Extract = &cfg
		case o.Table != "" && len(dirs) == 0 && isTableEdited(cfg, o.Table):
			a.warn(fmt.Sprintf("table %q has been edited since the last run, and these rows are from before; add --extract to apply the edit", o.Table))
		}
		return a.produce(command.Context(), o.Out, func(ctx context.Context) error { return export.Run(ctx, o) })
	}
	return command
}

// isTableEdited reports whether a table's settings differ from those that the crawl's last run had for it.
func isTableEdited(cfg settings.Config, name string) bool {
	last, err := lastrun.Settings(cfg)
	isNamed := func(t settings.Table) bool { return t.Name == name }
	i, j := slices.IndexFunc(cfg.Extract.Tables, isNamed), slices.IndexFunc(last.Extract.Tables, isNamed)
	return err == nil && i >= 0 && j >= 0 && !reflect.DeepEqual(cfg.Extract.Tables[i], last.Extract.Tables[j])
}

// checkPageFlags refuses the flags that need one visit for each page, or a tree of files, where there is none.
func checkPageFlags(o export.Options) error {
	for _, flag := range []struct {
		name             string
		given, needsTree bool
	}{{"--unique", o.Unique, false}, {"--prune", o.Prune, true}, {"--local-links", o.LocalLinks, true}} {
		switch {
		case !flag.given:
		case o.All:
			return usagef("%s works on each page's latest visit; remove --all", flag.name)
		case flag.needsTree && o.Format != export.Markdown:
			return usagef("%s works on a tree of Markdown files; add --format markdown", flag.name)
		}
	}
	return nil
}

// isFolder reports whether path is a folder, or is written like one.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(path), "/")
}
