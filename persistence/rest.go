package persistence

import (
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// rest stops Badger's compactors while nothing is written. They poll forty times a
// second, which is most of what an idle crawl would cost. Badger has no switch for
// them, but a prepared StreamWriter holds them and all writes until it is
// cancelled, and lets reads go on.
type rest struct {
	mu      sync.Mutex
	hold    *badger.StreamWriter
	writers int
	written bool // since the last call of quiet
}

// awake runs write, which may use Badger freely.
func (r *rest) awake(write func() error) error {
	r.mu.Lock()
	if r.hold != nil {
		r.hold.Cancel()
	}
	r.hold, r.written = nil, true
	r.writers++
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.writers--
	}()
	return write()
}

// quiet reports whether Badger is resting, and whether nothing was written since
// the last call.
func (r *rest) quiet() (resting, quiet bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	quiet, r.written = !r.written, false
	return r.hold != nil, quiet
}

func compactionDue(db *badger.DB) bool {
	return slices.ContainsFunc(db.Levels(), func(l badger.LevelInfo) bool { return l.Score >= 1 })
}

// begin starts a rest, unless a write is under way.
func (r *rest) begin(db *badger.DB) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hold != nil || r.writers > 0 {
		return nil
	}
	// With an empty memtable, preparing would go on to rewrite the whole tree. With
	// anything in it, it stops at the hold and returns an error that says so.
	if err := db.Update(func(txn *badger.Txn) error { return txn.Delete([]byte(restKey)) }); err != nil {
		return err
	}
	r.hold = db.NewStreamWriter()
	_ = r.hold.PrepareIncremental()
	return nil
}
