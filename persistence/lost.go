package persistence

import (
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// countOutcome notes that a record has been written to the file.
func (l *catalogEntry) countOutcome(r *storage.Record) {
	if !r.Line {
		return
	}
	if l.Outcomes == nil {
		l.Outcomes = map[string]int64{}
	}
	l.Outcomes[r.Outcome.Node]++
}

// lostOutcomes takes the outcomes of the files that the user has declared lost out of storage.Kept.
type lostOutcomes struct {
	kept        storage.Kept
	localPrefix []byte // of the stored keys of storage.Local
	lost        map[lostKey]int64
}

type lostKey struct {
	name   string
	format settings.Format
}

func newLostOutcomes(kept storage.Kept, localPrefix []byte) lostOutcomes {
	return lostOutcomes{kept: kept, localPrefix: localPrefix, lost: map[lostKey]int64{}}
}

// add returns the changes to storage.Local for one lost file. A JSONL and a WARC file
// that are lost together have mostly the same outcomes, so only the larger number counts.
func (l *lostOutcomes) add(file catalogEntry) (ops storage.Ops) {
	for name, n := range file.Outcomes {
		before := l.total(name)
		l.lost[lostKey{name, file.Format}] += n
		// A retry of the node may have set the count to 0 since the file was begun.
		l.kept[name] = max(0, l.kept[name]-(l.total(name)-before))
		ops = l.kept.Put(ops, name)
	}
	return ops
}

func (l *lostOutcomes) total(name string) int64 {
	return max(l.lost[lostKey{name, settings.JSONL}], l.lost[lostKey{name, settings.WARC}])
}
