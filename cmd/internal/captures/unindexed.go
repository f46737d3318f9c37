package captures

import (
	"io"
	"slices"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// indexedOffsets are those that a WARC file's index has, sorted. As an [Observer], they set [Capture.Unindexed].
type indexedOffsets []int64

// readIndex returns a nil Observer for a WARC file that has no index, as an open one.
func readIndex(listing *outputs.Listing, warc *outputs.File) (Observer, error) {
	index := listing.IndexOf(warc)
	if index == nil {
		return nil, nil
	}
	content, err := index.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var offsets indexedOffsets
	isReadable := index.CheckSize(content.Size) == nil
	err = index.EachIndexLine(func(line outputs.IndexLine, err error) error {
		offsets, isReadable = append(offsets, line.Offset), isReadable && err == nil
		return nil
	})
	if err != nil || !isReadable { // a damaged index must not hide a record
		return nil, err
	}
	slices.Sort(offsets)
	return offsets, nil
}

func (indexedOffsets) Begin(r outputs.Record) io.Reader { return r.Block }

func (indexedOffsets) Rest(*Message) {}

func (offsets indexedOffsets) End(c *Capture) {
	_, found := slices.BinarySearch(offsets, c.Place.Offset)
	c.Unindexed = !found
}
