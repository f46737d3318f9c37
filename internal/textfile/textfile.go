// Package textfile reads the small files that settings name, as editors save them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge means that a file's text is over the caller's limit.
var ErrTooLarge = errors.New("too large")

// Read returns a file's text without its byte order mark, and as UTF-8 if that says UTF-16.
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(text) > limit {
		return "", fmt.Errorf("%s is %w: over %d bytes", path, ErrTooLarge, limit)
	}
	return string(text), err
}
