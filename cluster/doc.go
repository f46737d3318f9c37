// Package cluster lets several nodes share one crawl. It serves package actors, which
// is the API for other programs.
//
// # Parts
//
//   - [Group] is the small state that all nodes agree on through raft: the members and
//     their roles, the crawl's settings, and an [Assignment] for each partition.
//   - [Leader] runs on the node that leads raft. It alone changes the Group, and it
//     grants each node the [Permit] without which that node may not fetch.
//   - [Replicator] runs on every runner and backup. It sends the commits of the partitions
//     that the node owns to their followers, and applies the commits of those that it follows.
//   - [Mesh] has the sockets: gossip to find nodes, raft, and messages between nodes.
//
// Leader and Replicator are state machines: they are given the time, do no I/O, and are not
// safe for concurrent use. The Heartbeat actor drives the Leader, the Frontier actor drives
// the Replicator, and the simulator runs both unchanged.
//
// # Words
//
// A member is a node that the Group lists; its record is a [Seat]. Raft keeps its own list,
// of voters, which the leader keeps equal to the members that are not worker-only. A
// partition has an owner, which alone leases its URLs; a follower, whose copy may take over
// at any time; and sometimes a learner, whose copy is still catching up. The partition's
// epoch rises with each change of owner. An incarnation tells one start of a process or an
// actor from the next. A commit number counts one node's commits, and a [Position] counts
// one partition's.
//
// # In normal running
//
// Every node sends the leader a heartbeat ([Leader.Beat]). The leader confirms with raft that
// it still leads ([Leader.Verified]), and then answers with a permit for the epochs that the
// node owns. An owner passes each commit to [Replicator.Append], and the follower receives it
// in [Replicator.Follow]. The owner acknowledges links to their sender only once
// [Replicator.Replicated] has reached their commit.
//
// # A failover
//
// Node A owns a partition, B follows it, and A dies or is cut off.
//
//  1. A's heartbeats stop, so its permit is not renewed. Once [Permit.Covers] is false, A
//     starts no request and cancels those that are open. No message has to reach A.
//  2. The leader waits for [ExpiryWait] after the last permit that it granted to A. If A was
//     the leader, raft first elects another, which counts that wait from when its voters
//     last heard A ([Mesh.LastConfirmed], tracker.inherit).
//  3. [Leader.Decide] calls nextState. There, updateMembers marks A dead (markDead) and
//     promotes a backup, if there is one (promoteBackup).
//  4. In the same state, failOver makes B the owner in a new epoch, rebalance chooses next
//     owners so that the runners have even shares, and startCopies names a learner.
//  5. The Heartbeat actor commits that state ([Mesh.Propose]) and calls [Leader.Committed].
//     B's next permit covers the new epoch.
//  6. B's Frontier actor loads the partition from its own copy and calls [Replicator.Own].
//     URLs that A had leased are still queued in that copy, so B fetches them again.
//  7. B sends the learner a [Snapshot], and then its commits. When [Replicator.Synced] is
//     true, B reports it, and applyProgress makes the learner the follower.
//
// If A returns, [Replicator.Follow] refuses its commits, which are of an old epoch, and
// updateMembers adds it again as a backup or a runner.
//
// # A node that is heard but cannot work
//
// The leader treats two kinds of node as dead though their heartbeats arrive (Leader.shutOut).
// It stops their permits, and the failover goes on from step 2. One is a node that another
// member cannot reach (linkMonitor). The other is a node that was restored from a backup
// ([Replicator.Stale]). Each is added again when the cause is gone.
//
// # A handover
//
// A partition also moves between live nodes, when one joins or leaves. The next owner first
// becomes the follower. Then startCopies tells the owner to hand over. The owner waits for
// its open leases and for the follower to have its last commit, and reports that; applyProgress
// then swaps the two. Nothing is fetched twice.
//
// # The end of a crawl
//
// The leader ends the run when terminationDetector finds all nodes idle at one moment.
package cluster
