package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/bucket"
)

const csvFormat = "csv"

// destination holds --format, --out and --excel, which say what a command writes and where.
type destination struct {
	command *cobra.Command
	formats []string // what the command can write; the first is the default
	chosen  string   // by --format
	out     string
	excel   bool
}

func newDestination(command *cobra.Command, outUsage string, formats ...string) *destination {
	d, f := &destination{command: command, formats: formats}, command.Flags()
	usage := fmt.Sprintf("the `FORMAT`: %s (default: by the ending of --out, else %s)", strings.Join(formats, ", "), formats[0])
	f.Func("format", usage, func(text string) error {
		d.chosen = strings.ToLower(text)
		if !slices.Contains(formats, d.chosen) {
			return fmt.Errorf("use one of %s", strings.Join(formats, ", "))
		}
		return nil
	})
	completeWith(command, "format", formats...)
	f.StringVarP(&d.out, "out", "o", "", outUsage+"; the ending .gz or .zst compresses a file (default: standard output)")
	f.BoolVar(&d.excel, "excel", false, "write CSV with a byte order mark, so that Excel shows accents correctly")
	return d
}

// path returns --out, or "" for standard output.
func (d *destination) path() string {
	if d.out == "-" {
		return ""
	}
	return d.out
}

// ending returns the ending of --out that names a format, in lower case and without
// the dot: "csv" for both pages.csv and pages.CSV.gz.
func (d *destination) ending() string {
	return strings.TrimPrefix(strings.ToLower(filepath.Ext(outputs.Uncompressed(d.out))), ".")
}

// format returns the format to write. It refuses a file whose name promises another.
func (d *destination) format() (string, error) {
	format, ending := d.chosen, d.ending()
	switch {
	case bucket.IsAddress(d.out):
		return "", usagef("--out %s: %s does not write to a bucket; give a path on this machine", d.out, d.command.Name())
	case format != "":
	case slices.Contains(d.formats, ending):
		format = ending
	case ending == "xlsx":
		return "", usagef("--out %s: %s does not write .xlsx files; for Excel, use --excel and a name that ends in .csv", d.out, d.command.Name())
	case ending == "warc":
		return "", usagef("--out %s: %s does not write WARC files; the crawl's own are in its output folder, and `export --out site.wacz` packs them into one file", d.out, d.command.Name())
	case slices.Contains([]string{"docx", "pdf", "xml", "db", "zip", "parquet", "wacz"}, ending):
		return "", usagef("--out %s: %s does not write .%s files; use a name that ends in .csv, or choose one of %s with --format",
			d.out, d.command.Name(), ending, strings.Join(d.formats, ", "))
	case d.excel:
		format = csvFormat
	default:
		format = d.formats[0]
	}
	switch {
	case !d.excel || format == csvFormat:
		return format, nil
	case d.chosen != "":
		return "", usagef("--excel writes CSV, but --format is %s; remove --format", format)
	}
	return "", usagef("--excel writes CSV, but --out is %s; use a name that ends in .csv", d.out)
}
