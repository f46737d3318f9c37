package persistence

import (
	"slices"

	"github.com/troupe-crawler/troupe/internal/sealed"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// uploadQueue knows which output files the bucket lacks. It does no I/O, and is guarded by Store.writing.
type uploadQueue struct {
	address string // of the bucket and prefix

	waiting  []catalogEntry // sealed and not yet uploaded, oldest first
	examined int            // how many of output.sealed have been looked at for waiting
	// listsStale is set while the bucket's lists of this node's files may lack one.
	listsStale bool

	lastSerial storage.Serial // of the last committed outcome
	lastSeal   uint64
	problem    string
	diskLow    bool

	watcher func(storage.Uploads) // may be nil
	told    storage.Uploads
	wake    chan struct{} // tells the uploader of new work
}

// hasBacklog reports whether uploading has anything left to do.
func (q *uploadQueue) hasBacklog(o *output) bool { return len(q.waiting)+len(o.files) > 0 }

// waitForRoom is called when the disk is low. It reports whether the crawl is to wait for uploads, and not to end.
func (q *uploadQueue) waitForRoom(o *output) bool {
	if !q.diskLow && q.hasBacklog(o) {
		q.diskLow = true
		q.wakeUploader()
	}
	return q.diskLow
}

// committed notes a commit's serials, and seals the open files if it asks for that.
func (q *uploadQueue) committed(o *output, c storage.Commit) error {
	if c.FirstSerial > 0 {
		q.lastSerial = max(c.FirstSerial, o.serial) - 1
	}
	if c.Seal == 0 {
		return nil
	}
	q.lastSeal = c.Seal
	return o.sealAll()
}

// update takes in the files that have been sealed, and tells the watcher of any change. The caller
// has committed all that was written.
func (q *uploadQueue) update(o *output) {
	for _, entry := range o.sealed[q.examined:] {
		if entry.Uploaded != q.address {
			q.waiting = append(q.waiting, entry)
			q.wakeUploader()
		}
	}
	q.examined = len(o.sealed)
	q.tell(q.state(o))
}

// fail says that the store has failed. A run that only waits for its last uploads makes no commit that would find that out.
func (q *uploadQueue) fail(err error) {
	state := q.told
	state.Files, state.Problem, state.DiskLow = max(state.Files, 1), err.Error(), false
	q.tell(state)
}

func (q *uploadQueue) tell(state storage.Uploads) {
	if q.watcher != nil && state != q.told {
		q.told = state
		q.watcher(state)
	}
}

func (q *uploadQueue) wakeUploader() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *uploadQueue) state(o *output) storage.Uploads {
	state := storage.Uploads{Through: q.lastSerial, Sealed: q.lastSeal, Problem: q.problem, DiskLow: q.diskLow}
	add := func(entry catalogEntry) {
		state.Through = min(state.Through, max(entry.FirstSerial, 1)-1)
		state.Files++
		state.Bytes += entry.Length
	}
	for _, entry := range q.waiting {
		add(entry)
	}
	for _, f := range o.files {
		add(f.catalogEntry)
	}
	if q.listsStale && state.Files == 0 {
		state.Files = 1
	}
	return state
}

func (q *uploadQueue) remove(number uint64) {
	q.waiting = slices.DeleteFunc(q.waiting, func(e catalogEntry) bool { return e.Number == number })
}

// uploaded lists the node's files that are in the bucket.
func (q *uploadQueue) uploaded(o *output) (files []sealed.File) {
	for _, entry := range o.sealed {
		if entry.Uploaded == q.address {
			files = append(files, entry.listed()...)
		}
	}
	for i := range files {
		files[i].Uploaded = "" // in the bucket's own list it would excuse a missing object
	}
	return files
}
