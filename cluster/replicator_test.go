package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// replicaSet is the owner of partition 0, its follower and later a learner, on a network
// that loses and reorders messages. Each commit of the owner writes to the partition, so
// commit n+1 has the position n.
type replicaSet struct {
	t      *testing.T
	random *rand.Rand
	now    time.Time
	group  Group
	nodes  map[string]*Replicator
	store  *memstore.Store // the owner's

	lastCommit, durable uint64
	diskJobs            []func() // the owner's, in order
	inTransit           []func()
}

func (s *replicaSet) owner() *Replicator { return s.nodes["owner"] }

// has is the last of the owner's commits that a node has.
func (s *replicaSet) has(node string) uint64 { return s.nodes[node].receiver.positions[0].number + 1 }

func (s *replicaSet) write(writes []storage.Write) {
	number := s.lastCommit
	s.diskJobs = append(s.diskJobs, func() {
		if err := s.store.Commit(storage.Commit{Writes: writes}); err != nil {
			s.t.Fatal(err)
		}
		s.durable = number
		s.owner().Durable(number)
	})
}

// step makes one thing happen, and sends what the owner has to send then.
func (s *replicaSet) step() {
	switch choice := s.random.IntN(10); {
	case choice == 0:
		s.lastCommit++
		writes := []storage.Write{{Ops: storage.Ops{}.Put([]byte("key"), []byte("value"))}}
		s.owner().Append(writes, s.lastCommit)
		s.write(writes)
	case choice <= 2 && len(s.diskJobs) > 0:
		s.diskJobs[0]()
		s.diskJobs = s.diskJobs[1:]
	case choice == 3:
		s.now = s.now.Add(resendAfter / 5)
	case len(s.inTransit) > 0:
		i := s.random.IntN(len(s.inTransit))
		arrive := s.inTransit[i]
		s.inTransit = slices.Delete(s.inTransit, i, i+1)
		if s.random.IntN(8) > 0 {
			arrive()
		}
	}
	messages, reads, _ := s.owner().Take(s.now)
	for _, snapshot := range reads {
		s.diskJobs = append(s.diskJobs, func() {
			if err := snapshot.Read(s.store); err != nil {
				s.t.Fatal(err)
			}
			s.owner().SnapshotRead(snapshot)
		})
	}
	for _, m := range messages {
		s.send(m.To, m.Message)
	}
}

func (s *replicaSet) send(to string, m *wire.Replicate) {
	for _, piece := range m.Pieces {
		if commit := piece.Position.GetNumber() + 1; commit > s.durable {
			s.t.Fatalf("commit %d is sent while only %d is on the owner's disk", commit, s.durable)
		}
	}
	s.inTransit = append(s.inTransit, func() {
		_, answer := s.nodes[to].Follow(&s.group, m)
		s.inTransit = append(s.inTransit, func() { s.owner().Applied(s.now, answer, s.lastCommit+1) })
	})
}

// Whatever Replicated has once covered may have been acknowledged. So it must be on the
// follower, and on a learner from the moment at which that is first reported in sync.
func TestEveryTrustedCopyHasEveryReplicatedCommit(t *testing.T) {
	learnersInSync := 0
	for seed := range uint64(100) {
		s := &replicaSet{
			t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0),
			nodes: map[string]*Replicator{}, store: memstore.New(), lastCommit: 2, durable: 1,
		}
		for _, id := range []string{"owner", "follower", "learner"} {
			s.nodes[id] = NewReplicator(id, new(Positions), 1)
		}
		assignment := &s.group.Parts[0]
		*assignment = Assignment{Owner: "owner", Follower: "follower", Epoch: 1}
		s.write(s.owner().Own(0, *assignment, s.lastCommit))
		trusted, acknowledged := []string{"follower"}, uint64(0)
		for step := range 400 {
			if step == 100 {
				assignment.Learner, assignment.learnerSince = "learner", 2
				s.owner().Own(0, *assignment, s.lastCommit+1)
			}
			s.step()
			acknowledged = max(acknowledged, s.owner().ReplicatedIn(0))
			if len(trusted) == 1 && assignment.Learner != "" && s.owner().Synced(0, "learner") {
				trusted = append(trusted, "learner")
				learnersInSync++
			}
			for _, node := range trusted {
				if s.has(node) < acknowledged {
					t.Fatalf("seed %d, step %d: the %s has commit %d, but %d counts as replicated", seed, step, node, s.has(node), acknowledged)
				}
			}
		}
	}
	if learnersInSync < 50 {
		t.Errorf("only %d learners of 100 caught up", learnersInSync)
	}
}

func TestSnapshotsUnderWayShareOneBudget(t *testing.T) {
	const valueSize = 8 << 10
	var content storage.Ops
	for key := range 2 * maxPartSize / valueSize {
		content = content.Put([]byte{byte(key)}, make([]byte, valueSize))
	}
	for partitions, want := range map[model.Partition]int{1: maxPartSize, 2 * maxSnapshots: partsBudget} {
		now, store, group := time.Unix(1e9, 0), memstore.New(), new(Group)
		owner, learner := NewReplicator("owner", new(Positions), 1), NewReplicator("learner", new(Positions), 1)
		for p := range partitions {
			group.Parts[p] = Assignment{Owner: "owner", Learner: "learner", Epoch: 1}
			writes := append(owner.Own(p, group.Parts[p], 2), storage.Write{Partition: p, Ops: content})
			if err := store.Commit(storage.Commit{Writes: writes}); err != nil {
				t.Fatal(err)
			}
			owner.sender.streams[p].log = nil // as in a crawl that has run for a while
		}
		owner.Durable(2)
		probes, _, _ := owner.Take(now)
		_, positions := learner.Follow(group, probes[0].Message)
		owner.Applied(now, positions, 3)
		_, snapshots, _ := owner.Take(now)
		read := 0
		for _, s := range snapshots {
			if err := s.Read(store); err != nil {
				t.Fatal(err)
			}
			read += len(s.ops)
		}
		if read < want || read > want+len(snapshots)*valueSize {
			t.Errorf("%d snapshots of %d partitions hold %d bytes, want about %d", len(snapshots), partitions, read, want)
		}
	}
}
