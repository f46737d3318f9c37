package message

import "github.com/troupe-crawler/troupe/cluster"

// From the leader's Heartbeat to raft.
type (
	// Verify asks whether a majority still takes this node for the leader. [Verified] answers.
	Verify struct {
		Term uint64
		// Leader is who asks. One term has several, if a proposal fails or the Heartbeat restarts.
		Leader *cluster.Leader
	}
	// Propose commits a new group state. [Proposed] answers.
	Propose struct {
		Term  uint64
		State []byte
	}
	// SetVoters makes the nodes with these ids raft's voters.
	SetVoters []string
	// Resign hands the leadership to another voter, if one answers.
	Resign struct{}
)

func (Verify) receiver() Receiver    { return ToRaft }
func (Propose) receiver() Receiver   { return ToRaft }
func (Resign) receiver() Receiver    { return ToRaft }
func (SetVoters) receiver() Receiver { return ToRaft }
