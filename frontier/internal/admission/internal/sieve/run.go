package sieve

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	memberBytes = 8
	// A block is what a check reads for a single fingerprint, and costs one key in the store.
	blockMembers = 1024
	blockBytes   = blockMembers * memberBytes
)

// run is sorted members, in blocks with consecutive numbers. Each block covers an equal part
// of all fingerprints. They are keyed hashes, so the blocks are about equally full, and a
// fingerprint's block is found without an index.
type run struct {
	first, blocks uint64
	members       int64
}

func members(runs []run) (n int64) {
	for _, r := range runs {
		n += r.members
	}
	return n
}

func (r run) keys() keyRange { return keyRange{partition.KeySeenBlock, r.first, r.first + r.blocks} }

// blockOf counts from the run's first block.
func (r run) blockOf(fingerprint uint64) uint64 { return seen.Part(fingerprint, r.blocks) }

// scan visits the blocks from the given one on, until visit returns false, which it must at the run's last block.
func (r run) scan(store storage.Reader, p model.Partition, from uint64, visit func(number uint64, b block) bool) error {
	start, stopped := seen.Key(partition.KeySeenBlock, r.first+from), false
	err := store.Scan(p, start[:1], start[:], func(key, value []byte) bool {
		if binary.BigEndian.Uint64(key[1:]) != r.first+from {
			return false
		}
		stopped = !visit(from, value)
		from++
		return !stopped
	})
	if err == nil && !stopped {
		err = fmt.Errorf("%w: block %d of the seen set is missing from partition %d", storage.ErrDamaged, r.first+from, p)
	}
	return err
}

// block is members in rising order.
type block []byte

func (b block) len() int        { return len(b) / memberBytes }
func (b block) at(i int) uint64 { return binary.LittleEndian.Uint64(b[i*memberBytes:]) }

// has searches the block that fingerprint belongs to, in a run of that many blocks. It starts where an
// even spread would put the fingerprint, which is about a dozen members off.
func (b block) has(fingerprint, blocks uint64) bool {
	if b.len() == 0 {
		return false
	}
	i := int(seen.Part(fingerprint*blocks, uint64(b.len())))
	for i > 0 && b.at(i) > fingerprint {
		i--
	}
	for i < b.len()-1 && b.at(i) < fingerprint {
		i++
	}
	return b.at(i) == fingerprint
}

// sortedSet returns the fingerprints in rising order, each once. They are spread evenly,
// so a counting sort by their high bits leaves little for an insertion sort to do.
func sortedSet(fingerprints []uint64) []uint64 {
	if len(fingerprints) == 0 {
		return nil
	}
	least, most := slices.Min(fingerprints), slices.Max(fingerprints)
	shift := max(0, bits.Len64(most-least)-bits.Len(uint(len(fingerprints)))+1)
	starts := make([]uint32, (most-least)>>shift+2)
	for _, f := range fingerprints {
		starts[(f-least)>>shift+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	sorted := make([]uint64, len(fingerprints))
	for _, f := range fingerprints {
		next := &starts[(f-least)>>shift]
		sorted[*next] = f
		*next++
	}
	// The members of sorted before n are in order, and differ.
	n := 0
	for _, f := range sorted {
		at := n
		for at > 0 && sorted[at-1] > f {
			at--
		}
		if at > 0 && sorted[at-1] == f {
			continue
		}
		for i := n; i > at; i-- {
			sorted[i] = sorted[i-1]
		}
		sorted[at] = f
		n++
	}
	return sorted[:n]
}
