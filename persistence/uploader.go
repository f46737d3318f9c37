package persistence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/bucket"
	"github.com/troupe-crawler/troupe/internal/sealed"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/tally"
)

// The wait after a failed try doubles from the first to the last of these.
const (
	firstUploadWait = 250 * time.Millisecond
	lastUploadWait  = 4 * time.Second
)

var (
	// errLeftOut means that a file will never be in the bucket, and that the crawl need not wait for it.
	errLeftOut = errors.New("the file is left out")
	// errNotOnDisk is not fs.ErrNotExist, because an error of the store or of its keys may match that too.
	errNotOnDisk = errors.New("the file is not on the disk")
)

// uploader copies sealed files to the bucket, oldest first, beside the commits. A file is uploaded,
// checked and marked in the catalog, and only then may it leave the disk. After a crash at any
// of these steps the next run takes them all again, and finds the finished ones done.
type uploader struct {
	bucket   *bucket.Bucket
	dir      string
	node     string
	settings settings.Output
	log      *slog.Logger
	// change runs a change to the output between two commits, unless the store has failed.
	change  func(func(*output) error)
	hasRoom func() bool
	wake    <-chan struct{}
	// tallyUnsent says that the bucket has files but no tally, because the crawl has not saved one yet.
	tallyUnsent bool

	cancel context.CancelFunc
	done   chan struct{}
}

// newUploader gives the output its queue of uploads. It must be called before the first commit.
func (s *Store) newUploader(log *slog.Logger) (*uploader, error) {
	o := s.output
	b, err := bucket.Open(o.settings.Upload, o.settings.MachineRole)
	if err != nil {
		return nil, storage.Fatal(fmt.Errorf("output.upload: %w", err))
	}
	last, err := storage.ReadSerial(s)
	if err != nil {
		return nil, err
	}
	q := &uploadQueue{address: b.String(), listsStale: true, lastSerial: last, wake: make(chan struct{}, 1)}
	for _, entry := range o.sealed {
		// Such a file is looked up in the bucket once more before it is deleted.
		if entry.Uploaded == q.address && !o.settings.KeepUploaded && isOnDisk(o.dir, entry) {
			q.waiting = append(q.waiting, entry)
		}
	}
	o.uploads = q
	q.update(o)
	return &uploader{
		bucket: b, dir: o.dir, node: o.node, settings: o.settings, log: log, change: s.changeOutput, wake: q.wake, done: make(chan struct{}),
		hasRoom: func() bool { return cmp.Or(checkRoom(o.dir, s.minFree, 0), checkRoom(s.state, s.minFree, 0)) == nil },
	}, nil
}

func (u *uploader) start() {
	ctx, cancel := context.WithCancel(context.Background())
	u.cancel = cancel
	go u.run(ctx)
}

func isOnDisk(dir string, entry catalogEntry) bool {
	return slices.ContainsFunc(entry.listed(), func(f sealed.File) bool { return exists(filepath.Join(dir, f.Name)) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// WatchUploads has watcher called now, and after each change. It must not block. Without output.upload it is never called.
func (s *Store) WatchUploads(watcher func(storage.Uploads)) {
	s.changeOutput(func(o *output) error {
		if o.uploads != nil {
			o.uploads.watcher = watcher
		}
		return nil
	})
}

func (u *uploader) run(ctx context.Context) {
	defer close(u.done)
	var failure error
	for wait := firstUploadWait; ; {
		err := u.sendWaiting(ctx)
		if ctx.Err() != nil {
			return
		}
		u.logChange(failure, err)
		failure = err
		var again <-chan time.Time
		if diskLow := u.endTry(err); diskLow || err != nil || u.tallyUnsent {
			again, wait = time.After(wait), min(2*wait, lastUploadWait)
		} else {
			wait = firstUploadWait
		}
		select {
		case <-ctx.Done():
			return
		case <-u.wake:
		case <-again:
		}
	}
}

func (u *uploader) logChange(before, now error) {
	switch {
	case before == nil && now != nil:
		u.log.Warn("cannot upload; the files stay on the disk, and are tried again", "to", u.bucket.String(), "error", now)
	case before != nil && now == nil:
		u.log.Info("uploads work again", "to", u.bucket.String())
	}
}

// endTry publishes the result of a try, and reports whether the crawl still waits for room on the disk.
func (u *uploader) endTry(err error) (diskLow bool) {
	u.change(func(o *output) error {
		q := o.uploads
		q.problem = ""
		if err != nil {
			q.problem = err.Error()
		}
		// With no file left to upload, waiting would gain nothing. The next commit then ends the run, as it does without uploads.
		q.diskLow = q.diskLow && q.hasBacklog(o) && !u.hasRoom()
		diskLow = q.diskLow
		if diskLow && len(q.waiting) == 0 {
			return o.sealAll()
		}
		return nil
	})
	return diskLow
}

// sendWaiting returns the first error. A fault of one file does not hold up the others.
func (u *uploader) sendWaiting(ctx context.Context) (first error) {
	var waiting []catalogEntry
	u.change(func(o *output) error {
		waiting = slices.Clone(o.uploads.waiting)
		return nil
	})
	for _, entry := range waiting {
		switch err := u.send(ctx, &entry); {
		case err == nil:
			first = cmp.Or(first, u.finish(entry, first == nil))
		case errors.Is(err, errLeftOut):
			u.change(func(o *output) error {
				o.uploads.remove(entry.Number)
				return nil
			})
		case errors.Is(err, bucket.ErrAway) || ctx.Err() != nil:
			return err
		default:
			first = cmp.Or(first, err)
		}
	}
	return cmp.Or(first, u.sendLists(ctx))
}

// send uploads a file and its index. It adds the digests to an entry of state format 2.
func (u *uploader) send(ctx context.Context, entry *catalogEntry) error {
	if !entry.hasDigests() {
		content, index, err := readDigests(ctx, u.dir, *entry)
		if err == nil {
			entry.SHA256, entry.Index = content.SHA256, index
		}
	}
	for _, f := range entry.listed() {
		path := filepath.Join(u.dir, f.Name)
		err := u.sendFile(ctx, path, f)
		missing := errors.Is(err, errNotOnDisk)
		switch {
		case errors.Is(err, bucket.ErrTaken):
			return fmt.Errorf("%s is not this node's file of that name; move that object away, or choose another prefix in output.upload", u.bucket.Of(f.Name))
		case !missing && !errors.Is(err, bucket.ErrChanged):
			if err != nil {
				return err
			}
		case exists(path + ".lost"), missing && (entry.FirstSerial == 0 || entry.Uploaded != ""):
			// Before uploads were on, and after an upload to another place, the user was free to move the file away.
			u.log.Warn("a sealed file is gone or changed, so the bucket will not have it", "file", path)
			if f.Name == entry.Name {
				return errLeftOut
			}
		default:
			return fmt.Errorf("%[1]s was moved, deleted or changed before it was uploaded; put it back, or, to go on without it, create an empty file named %[1]s.lost", path)
		}
	}
	return nil
}

func (u *uploader) sendFile(ctx context.Context, path string, f sealed.File) error {
	object := bucket.File{Name: f.Name, Size: f.Size, SHA256: f.SHA256}
	content, err := os.Open(path)
	if err != nil {
		// The user may have moved it just after an upload that a crash kept from being marked.
		if there, lookUpErr := u.bucket.Has(ctx, object); there || errors.Is(lookUpErr, bucket.ErrAway) {
			return lookUpErr
		}
		if errors.Is(err, fs.ErrNotExist) {
			return errNotOnDisk
		}
		return err
	}
	defer content.Close()
	object.Content = content
	return u.bucket.Upload(ctx, object)
}

// finish marks a file as uploaded, and deletes it if the user wants that. noProblem says that no file of this try has failed.
func (u *uploader) finish(entry catalogEntry, noProblem bool) (err error) {
	marked := false
	u.change(func(o *output) error {
		q := o.uploads
		err := o.updateSealed(entry.Number, func(e *catalogEntry) { e.Uploaded, e.SHA256, e.Index = q.address, entry.SHA256, entry.Index })
		if err != nil {
			return err
		}
		q.remove(entry.Number)
		marked, q.listsStale = true, true
		if noProblem {
			q.problem = ""
		}
		return nil
	})
	if !marked || u.settings.KeepUploaded {
		return nil
	}
	for _, f := range entry.listed() {
		if failure := os.Remove(filepath.Join(u.dir, f.Name)); !errors.Is(failure, fs.ErrNotExist) {
			err = cmp.Or(err, failure)
		}
	}
	return err
}

// sendLists replaces the bucket's lists of this node's files, if they are stale.
func (u *uploader) sendLists(ctx context.Context) error {
	var files []sealed.File
	u.change(func(o *output) error {
		if o.uploads.listsStale {
			files = o.uploads.uploaded(o)
		}
		return nil
	})
	if len(files) > 0 {
		list, manifest := sealed.Encode(files)
		if err := u.bucket.Replace(ctx, sealed.ListName(u.node), list); err != nil {
			return err
		}
		if err := u.bucket.Replace(ctx, sealed.ManifestName(u.node), manifest); err != nil {
			return err
		}
	}
	if len(files) > 0 || u.tallyUnsent {
		if err := u.sendTally(ctx, false); err != nil {
			return err
		}
	}
	u.change(func(o *output) error {
		o.uploads.listsStale = false
		return nil
	})
	return nil
}

// sendTally lets the offline tools tell whether the bucket has the output of every node.
// complete says that this node's run is over, and that the bucket has all its files.
func (u *uploader) sendTally(ctx context.Context, complete bool) error {
	name := tally.FileName(u.node)
	content, err := os.ReadFile(filepath.Join(u.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		u.tallyUnsent = true
		return nil
	}
	if err != nil {
		return err
	}
	if complete {
		content, err = tally.MarkUploaded(content, u.node)
	} else {
		content, err = tally.MarkRunning(content, time.Now())
	}
	if err != nil {
		return err
	}
	if err := u.bucket.Replace(ctx, name, content); err != nil {
		return err
	}
	u.tallyUnsent = false
	return nil
}

// stop abandons the upload under way, and sends the run's last tally. It must be called without the lock that change takes.
func (u *uploader) stop() {
	const tallyWait = 5 * time.Second
	u.cancel()
	<-u.done
	defer u.bucket.Close()
	var working, complete bool
	u.change(func(o *output) error {
		working, complete = o.uploads.problem == "", !o.uploads.hasBacklog(o)
		return nil
	})
	if !working {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), tallyWait)
	defer cancel()
	err := u.sendLists(ctx) // a run that ends at once may not have sent its lists yet
	if err == nil {
		err = u.sendTally(ctx, complete)
	}
	if err != nil {
		u.log.Warn("cannot upload the tally of outcomes, so export and report cannot tell whether the bucket is complete", "error", err)
	}
}
