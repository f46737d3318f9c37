package sieve

import (
	"encoding/binary"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// minMerge is the fewest runs that are merged.
const minMerge = 4

// output is a run that is being written: from a table by a spill, or from other runs by a merge.
type output struct {
	run     run
	written uint64 // blocks

	table  seen.Table
	logEnd uint64 // the table has the members of the log's segments before this one
	inputs []run
}

func (o *output) complete() bool { return o != nil && o.written == o.run.blocks }

func (s *Set) beginOutput(atMost int64) *output {
	o := &output{run: run{first: s.manifest.nextBlock, blocks: uint64(atMost)/blockMembers + 1}}
	s.manifest.nextBlock += o.run.blocks
	s.manifestChanged = true
	return o
}

// toMerge returns the newest runs, back to the oldest that the newer ones together outweigh twice.
// So a member is written again only when its run has tripled, and the number of runs is logarithmic.
func toMerge(runs []run) []run {
	for ; len(runs) >= minMerge; runs = runs[1:] {
		if 2*runs[0].members <= members(runs[1:]) {
			return runs
		}
	}
	return nil
}

// Write is one step of a spill or a merge. One that is not given to Set.FinishWrite has no effect.
type Write struct {
	output   *output // Do reads only its table and its inputs, which never change
	run      run
	from, to uint64 // the blocks to write

	ops     storage.Ops
	members int64
}

// NextSpill returns the open spill's next step, of about that many bytes, or nil.
func (s *Set) NextSpill(bytes int) *Write { return s.spill.next(bytes) }

// NextMerge is NextSpill for a merge, which it begins if one is due. Checks and spills go on during a merge.
func (s *Set) NextMerge(bytes int) *Write {
	if inputs := toMerge(s.manifest.runs); s.merge == nil && inputs != nil {
		s.merge = s.beginOutput(members(inputs))
		s.merge.inputs = inputs
	}
	return s.merge.next(bytes)
}

func (o *output) next(bytes int) *Write {
	if o == nil || o.complete() {
		return nil
	}
	return &Write{output: o, run: o.run, from: o.written, to: min(o.run.blocks, o.written+uint64(max(1, bytes/blockBytes)))}
}

// Bytes is about what the step will write.
func (w *Write) Bytes() int { return int(w.to-w.from) * blockBytes }

// Do makes the step's blocks.
func (w *Write) Do(store storage.Reader, p model.Partition) error {
	all, err := w.gather(store, p)
	if err != nil {
		return err
	}
	all = sortedSet(all)
	w.members = int64(len(all))
	const keyBytes = 32
	w.ops = make(storage.Ops, 0, len(all)*memberBytes+int(w.to-w.from)*keyBytes)
	b := make([]byte, 0, 2*blockBytes)
	for number := w.from; number < w.to; number++ {
		for b = b[:0]; len(all) > 0 && w.run.blockOf(all[0]) == number; all = all[1:] {
			b = binary.LittleEndian.AppendUint64(b, all[0])
		}
		key := seen.Key(partition.KeySeenBlock, w.run.first+number)
		w.ops = w.ops.Put(key[:], b)
	}
	return nil
}

// gather returns the members that belong in the step's blocks.
func (w *Write) gather(store storage.Reader, p model.Partition) ([]uint64, error) {
	all := make([]uint64, 0, (w.to-w.from+1)*blockMembers)
	all = w.output.table.AppendParts(all, w.from, w.to, w.run.blocks)
	for _, input := range w.output.inputs {
		first, last := w.from*input.blocks/w.run.blocks, min(w.to*input.blocks/w.run.blocks, input.blocks-1)
		err := input.scan(store, p, first, func(number uint64, b block) bool {
			for i := range b.len() {
				if to := w.run.blockOf(b.at(i)); to >= w.from && to < w.to {
					all = append(all, b.at(i))
				}
			}
			return number < last
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// FinishWrite takes a step that has been done. A spill, or a merge, may have only one step under way.
func (s *Set) FinishWrite(w *Write) {
	if s.unflushed == nil {
		s.unflushed = w.ops
	} else {
		s.unflushed = append(s.unflushed, w.ops...)
	}
	w.output.written = w.to
	w.output.run.members += w.members
}
