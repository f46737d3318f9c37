package coding

import "io"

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

// DefeatsReplay reports whether ReplayWeb.page would show a body with these Content-Encoding values undecoded.
// It knows only a single gzip or br, spelt just so.
func DefeatsReplay(values [][]byte) bool {
	isKnown := len(values) == 1 && (string(values[0]) == "gzip" || string(values[0]) == "br")
	return !isKnown && len(Parse(nil, values)) > 0
}
