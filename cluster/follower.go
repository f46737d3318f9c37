package cluster

import (
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// staging is a snapshot that is being received.
type staging struct {
	attempt uint64
	part    uint32
}

// Follow takes an owner's pieces. The answer may go out once the writes, and all
// handed to the store before them, are on disk.
func (r *Replicator) Follow(g *Group, m *wire.Replicate) (writes []storage.Write, answer *wire.Applied) {
	answer = &wire.Applied{Node: r.id}
	for _, piece := range m.Pieces {
		if piece.Partition >= model.Partitions {
			continue
		}
		p := model.Partition(piece.Partition)
		// A deposed owner must get no acknowledgement, or it would pass it on for links that are lost.
		if a := &g.Parts[p]; a.Owner != m.Node || a.Epoch != piece.Epoch || a.Follower != r.id && a.Learner != r.id {
			continue
		}
		if piece.Part > 0 {
			writes = r.stage(writes, p, piece)
		} else if piece.After != nil && position(piece.After) == r.positions[p] {
			writes = append(writes, storage.Write{Partition: p, Ops: piece.Ops})
			r.positions[p] = position(piece.Position)
		}
		progress := &wire.Progress{Partition: piece.Partition, Attempt: piece.Attempt, Position: r.positions[p].wire()}
		if r.staging[p].attempt == piece.Attempt {
			progress.Part = r.staging[p].part
		}
		answer.Copies = append(answer.Copies, progress)
	}
	return writes, answer
}

func (r *Replicator) stage(writes []storage.Write, p model.Partition, piece *wire.Piece) []storage.Write {
	s, mode := &r.staging[p], storage.Stage
	switch {
	case position(piece.Position).compare(r.positions[p]) <= 0:
		return writes // a late repeat would take the copy back in time
	case piece.Part == 1 && piece.Attempt != s.attempt:
		mode = storage.Begin
	case piece.Attempt != s.attempt || piece.Part != s.part+1:
		return writes
	}
	*s = staging{piece.Attempt, piece.Part}
	writes = append(writes, storage.Write{Partition: p, Mode: mode, Ops: piece.Ops})
	if piece.Last {
		writes = append(writes, storage.Write{Partition: p, Mode: storage.Switch})
		r.positions[p] = position(piece.Position)
	}
	return writes
}

// Discard returns the writes that drop the copies for which this node is no longer
// needed. A stale copy is kept while the group has fewer than two of its own.
func (r *Replicator) Discard(g *Group) (writes []storage.Write) {
	for p := range g.Parts {
		a := &g.Parts[p]
		spare := a.Owner != r.id && a.Follower != r.id && a.Learner != r.id && a.Follower != ""
		if spare && (r.positions[p] != Position{} || r.staging[p] != staging{}) {
			writes = append(writes, storage.Write{Partition: model.Partition(p), Mode: storage.Drop})
			r.positions[p], r.staging[p] = Position{}, staging{}
		}
	}
	return writes
}
