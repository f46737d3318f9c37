package message

import (
	"errors"
	"fmt"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// decode runs a read of the frontier's state. If the read fails although the store gave all
// that was asked of it, then a value is missing or makes no sense. No restart mends that.
func decode(store storage.Reader, read func(storage.Reader) error) error {
	watched := &watchedReader{Reader: store}
	err := read(watched)
	if err == nil || watched.failed || errors.Is(err, storage.ErrFatal) {
		return err
	}
	return fmt.Errorf("%w: %w; restore the crawl's folder from a backup, or start over with --fresh", storage.ErrDamaged, err)
}

// watchedReader notes whether the store itself has failed.
type watchedReader struct {
	storage.Reader
	failed bool
}

func (r *watchedReader) Get(p model.Partition, key []byte) ([]byte, error) {
	value, err := r.Reader.Get(p, key)
	r.failed = r.failed || err != nil
	return value, err
}

func (r *watchedReader) Scan(p model.Partition, prefix, from []byte, visit func(key, value []byte) bool) error {
	err := r.Reader.Scan(p, prefix, from, visit)
	r.failed = r.failed || err != nil
	return err
}
