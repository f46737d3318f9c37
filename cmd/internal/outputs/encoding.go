package outputs

import (
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// compressorFor returns the compressor that path's ending asks for, or nil.
func compressorFor(path string) func(io.Writer) (io.WriteCloser, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		return func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }
	case ".zst":
		return func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w, zstd.WithZeroFrames(true)) }
	}
	return nil
}

// Uncompressed returns path without an ending that makes [Crawl.Save] compress.
func Uncompressed(path string) string {
	if compressorFor(path) == nil {
		return path
	}
	return strings.TrimSuffix(path, filepath.Ext(path))
}

// compressing wraps write in the compression that path's ending asks for, if any.
func compressing(path string, write func(io.Writer) error) func(io.Writer) error {
	newCompressor := compressorFor(path)
	if newCompressor == nil {
		return write
	}
	return func(w io.Writer) error {
		compressor, err := newCompressor(w)
		if err != nil {
			return err
		}
		return cmp.Or(buffered(compressor, write), compressor.Close())
	}
}

// ForExcel returns the writer that [Crawl.Save] gave, after writing a byte order mark to
// it if excel is set. Without the mark, Excel reads CSV in the system's legacy encoding.
func ForExcel(w io.Writer, excel bool) io.Writer {
	if excel {
		_, _ = io.WriteString(w, "\ufeff") // Save's buffer keeps the error
	}
	return w
}
