package outputs

import (
	"cmp"
	"errors"
	"fmt"
)

// RecordReader reads single records of the WARC files of a [Listing].
type RecordReader struct {
	listing   *Listing
	openFiles openFiles
	warc      warcReader
}

// Records returns a reader, which must be closed.
func (l *Listing) Records() *RecordReader { return &RecordReader{listing: l, openFiles: openFiles{}} }

// Read calls use with the record at a place that [Content.EachRecord] gave. Damage to the
// record is returned in place of the error of use, whose cause it may be.
func (r *RecordReader) Read(at Place, use func(Record) error) error {
	f, err := r.openFiles.open(r.listing.Named(at.File))
	if err != nil {
		return err
	}
	var useErr error
	stop := errors.New("the record is read")
	_, err = r.warc.walk(f, at.Offset, func(record Record) { useErr = use(record) }, func(Place) error { return stop })
	if errors.Is(err, stop) {
		return useErr
	}
	return cmp.Or(err, fmt.Errorf("%s changed while it was being read, as it does when its crawl restarts; try again", f.File.Path))
}

// Close closes the files.
func (r *RecordReader) Close() { r.openFiles.close() }
