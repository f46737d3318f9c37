package frontieractor

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// How long a run that is over waits while its last uploads fail.
const (
	patienceAtEnd  = 30 * time.Second
	patienceAtStop = 5 * time.Second
)

// lostAfter is how long a node may be down before what it had not uploaded is fetched again. A node
// that only restarts uploads those files itself, and nothing is repeated.
const lostAfter = 5 * time.Minute

// lastUploads follows the uploads of this node's own output, and has the last files sealed and
// uploaded when the run is over. A nil *lastUploads is that of a node without output.upload.
type lastUploads struct {
	committer *committer

	state        storage.Uploads // as the store last said
	failingSince time.Time

	seals    uint64    // how many this Actor has asked for
	sealedAt time.Time // when it last did
	// sealedRecords is committer.records as of then. While the two are equal, no file has been opened since.
	sealedRecords int
}

func (u *lastUploads) take(now time.Time, state storage.Uploads) {
	if u.state.Problem == "" || state.Files < u.state.Files {
		u.failingSince = now
	}
	u.state = state
}

// seal has the open files sealed, and so uploaded.
func (u *lastUploads) seal(now time.Time) {
	if u == nil || u.sealed() {
		return
	}
	commit, number := u.committer.flush(now)
	u.seals, u.sealedAt, u.sealedRecords = u.seals+1, now, u.committer.records
	commit.Seal = u.seals
	u.committer.write(commit, number)
}

func (u *lastUploads) sealed() bool { return u.seals > 0 && u.sealedRecords == u.committer.records }

// done reports that the bucket has all that was committed. It is false until seal has been called.
func (u *lastUploads) done() bool {
	return u == nil || u.sealed() && u.state.Sealed == u.seals && u.state.Files == 0
}

// failure returns why the last files cannot be uploaded, once that has lasted for patience.
func (u *lastUploads) failure(now time.Time, patience time.Duration) string {
	if u.done() || !u.sealed() || now.Sub(u.sealedAt) < patience || now.Sub(u.failingSince) < patience {
		return ""
	}
	return u.state.Problem
}

// waitsForRoom reports that nothing may be fetched until some files are uploaded.
func (u *lastUploads) waitsForRoom() bool { return u != nil && u.state.DiskLow }

// describe returns this node's part of the status.
func (u *lastUploads) describe() *status.Uploads {
	if u == nil {
		return nil
	}
	return &status.Uploads{Files: u.state.Files, Bytes: u.state.Bytes, Problem: u.state.Problem, DiskLow: u.state.DiskLow}
}

// refetcher tells the partitions which outcomes the nodes have uploaded, and has them fetch again
// those that a lost node had not.
type refetcher struct {
	node     string
	frontier *frontier.Frontier

	// uploaded is the latest serial that the leader has given for each other node. It is kept because
	// a partition that is taken over may not have heard of it, and neither may a new leader.
	uploaded  map[string]storage.Serial
	goneSince map[string]time.Time // by id, for the members that have died, left or become worker-only
	nextAt    time.Time
}

// update walks the partitions, so it does that only now and then, or if the caller has set nextAt
// back. own is the serial up to which this node has uploaded.
func (r *refetcher) update(now time.Time, own storage.Serial, update *message.GroupUpdate, stopping bool) {
	for _, w := range update.Writers.GetAll() {
		if w.Node != r.node && w.Uploaded > 0 {
			r.uploaded[w.Node] = storage.Serial(w.Uploaded)
		}
	}
	if now.Before(r.nextAt) {
		return
	}
	r.nextAt = now.Add(housekeepingEvery)
	r.frontier.Uploaded(r.node, own)
	for _, w := range update.Writers.GetAll() {
		if through := r.uploaded[w.Node]; through > 0 {
			r.frontier.Uploaded(w.Node, through)
		}
	}
	if update.Group == nil || stopping {
		return
	}
	goneSince := map[string]time.Time{}
	for _, member := range update.Group.Seats {
		if member.Gone || member.Role == status.Worker {
			goneSince[member.ID] = message.Earliest(r.goneSince[member.ID], now)
		}
	}
	r.goneSince = goneSince
	r.frontier.Refetch(func(node string) bool { return r.isLost(now, update, node) })
}

// isLost reports whether to wait no longer for a node's uploads.
func (r *refetcher) isLost(now time.Time, update *message.GroupUpdate, node string) bool {
	seats := update.Group.Seats
	i := slices.IndexFunc(seats, func(s cluster.Seat) bool { return s.ID == node })
	switch {
	case node == r.node || i >= 0 && !seats[i].Gone && seats[i].Role != status.Worker:
		return false
	case len(seats) > 0 && update.Writers == nil:
		return false // the leader may know of an upload that this node does not
	case i < 0: // forgotten
		return true
	}
	replaced := slices.ContainsFunc(seats[i+1:], func(s cluster.Seat) bool { return s.Name == seats[i].Name && !s.Gone && s.Role != status.Worker })
	return replaced || update.Finishing || now.Sub(r.goneSince[node]) > lostAfter
}

// tendUploads runs in each doHousekeeping of a node with output.upload.
func (a *Actor) tendUploads(now time.Time) {
	update := &a.partitions.update
	a.refetcher.update(now, a.uploads.state.Through, update, a.shutdown.begun())
	if update.Finishing && a.idle() || a.hasHandedOver() && a.committer.flushed() {
		a.uploads.seal(now)
	}
}

// hasHandedOver reports that this node is leaving its cluster, and owns no partition any more.
func (a *Actor) hasHandedOver() bool {
	group := a.partitions.update.Group
	if group == nil {
		return false
	}
	if self := group.Member(a.opts.Node); self == nil || !self.Leaving {
		return false
	}
	owns, _ := group.PartitionCounts(a.opts.Node)
	return owns == 0
}

// reportUploads adds to a report what the leader must know in order to end the run, or to let this node leave.
func (a *Actor) reportUploads(now time.Time, r *wire.Report) {
	patience := patienceAtEnd
	if a.hasHandedOver() {
		patience = patienceAtStop
	}
	r.Uploaded, r.Uploading, r.UploadFailure = uint64(a.uploads.state.Through), !a.uploads.done(), a.uploads.failure(now, patience)
}
