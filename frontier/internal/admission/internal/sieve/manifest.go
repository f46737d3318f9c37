package sieve

import (
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// manifest says where a set's members are stored. A set that has never spilled has none.
type manifest struct {
	logStart  uint64 // the log's first segment whose members are in no run
	nextBlock uint64 // block numbers are never used twice
	runs      []run  // oldest first. A check keeps the slice, so it is replaced and never changed.
	garbage   []keyRange
}

// keyRange is the keys with a prefix whose numbers are at least from and below to.
type keyRange struct {
	prefix   byte
	from, to uint64
}

// add takes the run of a spill, which has the members of the log's segments before logEnd.
func (m *manifest) add(r run, logEnd uint64) {
	m.runs = append(slices.Clip(m.runs), r)
	m.garbage = append(m.garbage, keyRange{partition.KeySeen, m.logStart, logEnd})
	m.logStart = logEnd
}

// replace puts the run of a merge in the place of its inputs.
func (m *manifest) replace(inputs []run, merged run) {
	at := slices.Index(m.runs, inputs[0])
	m.runs = slices.Concat(m.runs[:at], []run{merged}, m.runs[at+len(inputs):])
	for _, r := range inputs {
		m.garbage = append(m.garbage, r.keys())
	}
}

// encode lists the unfinished runs as garbage, which they are after a crash.
func (m *manifest) encode(unfinished ...*output) []byte {
	b := pack.Int(pack.Int(pack.Int(nil, int64(m.logStart)), int64(m.nextBlock)), int64(len(m.runs)))
	for _, r := range m.runs {
		b = pack.Int(pack.Int(pack.Int(b, int64(r.first)), int64(r.blocks)), r.members)
	}
	garbage := slices.Clone(m.garbage)
	for _, o := range unfinished {
		if o != nil {
			garbage = append(garbage, o.run.keys())
		}
	}
	b = pack.Int(b, int64(len(garbage)))
	for _, g := range garbage {
		b = pack.Int(pack.Int(pack.Int(b, int64(g.prefix)), int64(g.from)), int64(g.to))
	}
	return b
}

func readManifest(store storage.Reader, p model.Partition) (m manifest, err error) {
	value, err := store.Get(p, []byte{partition.KeySeenManifest})
	if value == nil || err != nil {
		return m, err
	}
	r := pack.Reader{Rest: value}
	m.logStart, m.nextBlock = uint64(r.Int()), uint64(r.Int())
	for range r.Count() {
		m.runs = append(m.runs, run{first: uint64(r.Int()), blocks: uint64(r.Int()), members: r.Int()})
	}
	for range r.Count() {
		m.garbage = append(m.garbage, keyRange{byte(r.Int()), uint64(r.Int()), uint64(r.Int())})
	}
	return m, r.Err
}
