package cli

import (
	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/internal/export"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// checkArchiveFlags refuses what a mirror or a WACZ cannot be made with.
func checkArchiveFlags(command *cobra.Command, format export.Format, out string) error {
	if format != export.Mirror && format != export.WACZ {
		return nil
	}
	for _, flag := range []string{"changed-since", "unique", "extract", "prune", "local-links", "table"} {
		if command.Flags().Changed(flag) {
			return usagef("--%s does not apply to the format %s; remove it", flag, format)
		}
	}
	switch {
	case format == export.Mirror && command.Flags().Changed("all"):
		return usagef("a mirror has only the latest visit to each page; remove --all, or keep every visit with --out site.wacz")
	case format == export.Mirror && (out == "" || out == "-"):
		return usagef("--format mirror writes a tree of files; name its folder with --out")
	case format == export.WACZ && (out == "" || isFolder(out)):
		return usagef("a WACZ is one file; name it with --out, such as --out site.wacz")
	case format == export.WACZ && outputs.Uncompressed(out) != out:
		return usagef("--out %s: replay tools cannot open a WACZ that is compressed again; use a name that ends in .wacz", out)
	}
	return nil
}
