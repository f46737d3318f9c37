package coding

import (
	"io"
	"slices"
)

// Reader undoes codings as it is read, for a body that need not fit in memory. Its zero value
// is ready, and it keeps its codecs from one body to the next.
type Reader struct{ layers [maxLayers]layer }

// Open returns the decoded body, which is valid until the next Open. Reading it fails with
// ErrTooLarge soon after any layer has given limit bytes.
func (r *Reader) Open(src io.Reader, codings []Coding, limit int64) (io.Reader, error) {
	if len(codings) > maxLayers {
		return nil, errLayers
	}
	for i := range codings {
		if err := r.layers[i].open(codings[len(codings)-1-i], src, limit); err != nil {
			return nil, err
		}
		src = &r.layers[i]
	}
	return src, nil
}

// HasZstd reports whether one of the codings is zstd, which replay tools cannot undo.
func HasZstd(codings []Coding) bool { return slices.Contains(codings, zstdCoding) }
