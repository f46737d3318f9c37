package history

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// maxLatestData bounds the task data that is kept with a failure; the output has all of it.
const maxLatestData = 1 << 10

// latest is a partition's newest failures that still stand, for the status. Each slot
// has a key of its own, so a commit writes only the slots that have changed.
type latest []latestSlot

type latestSlot struct {
	fingerprint uint64
	outcome     *model.Outcome // nil if the slot is free
	unflushed   bool
}

func latestKey(slot int) []byte { return []byte{partition.KeyLatest, byte(slot)} }

// LoadLatest reads the partition's latest failures. A slot without an outcome is free.
func (p *Partition) LoadLatest(store storage.Reader) error {
	return store.Scan(p.state.ID, []byte{partition.KeyLatest}, nil, func(key, value []byte) bool {
		for len(p.latest) <= int(key[1]) {
			p.latest = append(p.latest, latestSlot{})
		}
		if outcome := new(model.Outcome); json.Unmarshal(value[8:], outcome) == nil {
			p.latest[key[1]] = latestSlot{fingerprint: binary.BigEndian.Uint64(value), outcome: outcome}
		}
		return true
	})
}

func (l latest) flush(ops storage.Ops) storage.Ops {
	for i := range l {
		switch slot := &l[i]; {
		case !slot.unflushed:
		case slot.outcome == nil: // emptied and not deleted, so that the failure cannot reappear: see [storage.Ops.Delete]
			ops = ops.Put(latestKey(i), binary.BigEndian.AppendUint64(nil, 0))
		default:
			text, _ := json.Marshal(slot.outcome) // Data came from JSON, and nothing else can fail
			ops = ops.Put(latestKey(i), append(binary.BigEndian.AppendUint64(nil, slot.fingerprint), text...))
		}
		l[i].unflushed = false
	}
	return ops
}

// remove forgets a URL's failure, once it is queued again or has a newer outcome.
func (l latest) remove(fingerprint uint64) {
	for i := range l {
		if l[i].fingerprint == fingerprint && l[i].outcome != nil {
			l[i] = latestSlot{unflushed: true}
		}
	}
}

// AddLatest notes the outcome of a failure whose record was just added.
func (h *History) AddLatest(s *partition.State, fingerprint uint64, outcome model.Outcome) {
	if len(outcome.Data) > maxLatestData {
		outcome.Data = nil
	}
	p := h.partitions[s.ID]
	p.latest.remove(fingerprint)
	chosen := slices.IndexFunc(p.latest, func(slot latestSlot) bool { return slot.outcome == nil })
	switch {
	case chosen >= 0:
	case len(p.latest) < status.LatestFailures:
		chosen, p.latest = len(p.latest), append(p.latest, latestSlot{})
	default:
		chosen = 0
		for i, slot := range p.latest {
			if slot.outcome.FetchedAt.Before(p.latest[chosen].outcome.FetchedAt) {
				chosen = i
			}
		}
	}
	p.latest[chosen] = latestSlot{fingerprint, &outcome, true}
}

// Latest returns the newest failures of all partitions, newest first.
func (h *History) Latest() (newest []model.Outcome) {
	var all []*model.Outcome
	for _, p := range &h.partitions {
		if p == nil {
			continue
		}
		for _, slot := range p.latest {
			if slot.outcome != nil {
				all = append(all, slot.outcome)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *model.Outcome) int { return b.FetchedAt.Compare(a.FetchedAt) })
	for _, outcome := range all[:min(len(all), status.LatestFailures)] {
		newest = append(newest, *outcome)
	}
	return newest
}
