package cluster

import (
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// receiver is the part of a Replicator that keeps the copies of other nodes' partitions.
type receiver struct {
	id        string
	positions *Positions
	staged    [model.Partitions]stagedSnapshot
	// answeredFor is, for each copy, the latest version of the group under which its owner has been
	// told its position. The owner relies on that, so no older group state may drop the copy.
	answeredFor [model.Partitions]uint64
	// diverged marks the copies that the next discard must drop. Their positions cannot be
	// trusted: the new owner could take one for its own, and send the log where a snapshot is needed.
	diverged [model.Partitions]bool
}

// stagedSnapshot is how far a snapshot has arrived. Its parts are stored apart from the
// copy, which they replace in one step when the last has arrived.
type stagedSnapshot struct {
	attempt uint64
	part    uint32
}

func (r *receiver) follow(g *Group, m *wire.Replicate) (writes []storage.Write, answer *wire.Applied) {
	answer = &wire.Applied{Node: r.id}
	for _, piece := range m.Pieces {
		if piece.Partition >= model.Partitions {
			continue
		}
		p := model.Partition(piece.Partition)
		// A former owner must get no answer, or it would acknowledge links that the new owner lacks.
		if a := &g.Parts[p]; a.Owner != m.Node || a.Epoch != piece.Epoch || a.Follower != r.id && a.Learner != r.id {
			continue
		}
		if piece.Part > 0 {
			writes = r.stage(writes, p, piece)
		} else if piece.After != nil && position(piece.After) == r.positions[p] {
			writes = append(writes, storage.Write{Partition: p, Ops: piece.Ops})
			r.positions[p] = position(piece.Position)
		}
		r.answeredFor[p] = max(r.answeredFor[p], m.GroupVersion)
		progress := &wire.Progress{Partition: piece.Partition, Attempt: piece.Attempt, Position: r.positions[p].wire()}
		if r.staged[p].attempt == piece.Attempt {
			progress.Part = r.staged[p].part
		}
		answer.Copies = append(answer.Copies, progress)
	}
	return writes, answer
}

// stage appends the writes for one part of a snapshot, if it is the part that comes next.
func (r *receiver) stage(writes []storage.Write, p model.Partition, piece *wire.Piece) []storage.Write {
	staged, mode := &r.staged[p], storage.Stage
	switch {
	case position(piece.Position).compare(r.positions[p]) <= 0:
		return writes // a late repeat would take the copy back in time
	case piece.Part == 1 && piece.Attempt != staged.attempt:
		mode = storage.Begin
	case piece.Attempt != staged.attempt || piece.Part != staged.part+1:
		return writes
	}
	*staged = stagedSnapshot{piece.Attempt, piece.Part}
	writes = append(writes, storage.Write{Partition: p, Mode: mode, Ops: piece.Ops})
	if piece.Last {
		writes = append(writes, storage.Write{Partition: p, Mode: storage.Switch})
		r.positions[p] = position(piece.Position)
	}
	return writes
}

func (r *receiver) discard(g *Group) (writes []storage.Write) {
	for p := range g.Parts {
		a := &g.Parts[p]
		spare := a.Owner != r.id && a.Follower != r.id && (a.Learner != r.id && a.Follower != "" || r.diverged[p])
		r.diverged[p] = false
		if spare && g.Version >= r.answeredFor[p] && (r.positions[p] != Position{} || r.staged[p] != stagedSnapshot{}) {
			writes = append(writes, storage.Write{Partition: model.Partition(p), Mode: storage.Drop})
			r.positions[p], r.staged[p] = Position{}, stagedSnapshot{}
		}
	}
	return writes
}
