package persistence

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// digestGrace is how long Close waits for the digests of older files. The next run goes on with the rest.
const digestGrace = 2 * time.Second

// upkeep is the work on the output that no commit starts: sealing files by age, and listing
// the digests of files that a release with state format 2 sealed.
type upkeep struct {
	// change runs a change to the output between two commits.
	change func(func(*output) error)

	cancel   context.CancelFunc
	running  sync.WaitGroup
	digested chan struct{} // closed when no older file is left to read
}

// startUpkeep must be called before the first commit to o.
func startUpkeep(o *output, change func(func(*output) error)) *upkeep {
	ctx, cancel := context.WithCancel(context.Background())
	u := &upkeep{change: change, cancel: cancel, digested: make(chan struct{})}
	older := slices.DeleteFunc(slices.Clone(o.sealed), catalogEntry.hasDigests)
	u.running.Go(func() { u.digestOlder(ctx, o.dir, older) })
	if age := settings.RotateAfter(o.settings); age > 0 {
		u.running.Go(func() { u.sealByAge(ctx, age) })
	}
	return u
}

// stop must be called without the lock that change takes.
func (u *upkeep) stop() {
	select {
	case <-u.digested:
	case <-time.After(digestGrace):
	}
	u.cancel()
	u.running.Wait()
}

// sealByAge has a timer, because a crawl that waits for its next visit makes no commit.
func (u *upkeep) sealByAge(ctx context.Context, age time.Duration) {
	ticker := time.NewTicker(min(max(age/10, time.Millisecond), time.Second))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			u.change(func(o *output) error { return o.sealBegunBy(now.Add(-age)) })
		}
	}
}

// readDigests reads a sealed file and its index.
func readDigests(ctx context.Context, dir string, entry catalogEntry) (content, index digest, err error) {
	content, err = digestOfFile(ctx, filepath.Join(dir, entry.Name))
	if err == nil && content.Size != entry.Length {
		err = errors.New("the file is not of its sealed size")
	}
	if err == nil && entry.Format == settings.WARC {
		index, _ = digestOfFile(ctx, filepath.Join(dir, entry.indexName())) // stays unknown if it fails
	}
	return content, index, cmp.Or(ctx.Err(), err)
}

// digestOlder leaves out a file that is gone, unreadable or not of its sealed size: a digest
// of that would vouch for damage.
func (u *upkeep) digestOlder(ctx context.Context, dir string, entries []catalogEntry) {
	defer close(u.digested)
	for _, entry := range entries {
		content, index, err := readDigests(ctx, dir, entry)
		if err != nil {
			continue
		}
		u.change(func(o *output) error {
			return o.updateSealed(entry.Number, func(e *catalogEntry) { e.SHA256, e.Index = content.SHA256, index })
		})
	}
}
