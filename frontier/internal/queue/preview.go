package queue

import (
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Preview reads the entries that a lane had at one moment, in order, without taking them. It
// may be used on any goroutine, after every earlier flush, and until something is taken from the lane.
type Preview struct {
	stored Span
	fresh  [][]byte
	taken  int // bytes of the next chunk
}

// Preview begins at the lane's next entry.
func (l *Lane) Preview() *Preview {
	v := &Preview{stored: Span{l.first, l.flushed()}, taken: l.offset}
	if l.window != nil {
		v.fresh = slices.Clone(l.window.fresh)
	}
	return v
}

// Next visits the entries of about limit more bytes. It reports whether there are more, which there are not once visit has returned false.
func (v *Preview) Next(store storage.Reader, p model.Partition, prefix []byte, limit int, visit func(*Entry) bool) (more bool, err error) {
	var chunks [][]byte
	if v.stored.from < v.stored.to {
		chunks, err = v.stored.Read(store, p, prefix, limit)
		v.stored.from += int64(len(chunks))
	}
	for _, chunk := range chunks {
		limit -= len(chunk)
	}
	for ; v.stored.from == v.stored.to && len(v.fresh) > 0 && limit > 0; v.fresh = v.fresh[1:] {
		chunks, limit = append(chunks, v.fresh[0]), limit-len(v.fresh[0])
	}
	var e Entry
	for _, chunk := range chunks {
		var codec Codec
		for r := (pack.Reader{Rest: chunk}); len(r.Rest) > 0; {
			at := len(chunk) - len(r.Rest)
			e = codec.Read(&r)
			if r.Err != nil || at >= v.taken && !visit(&e) {
				return false, r.Err
			}
		}
		v.taken = 0
	}
	return v.stored.from < v.stored.to || len(v.fresh) > 0, err
}
