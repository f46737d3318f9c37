package raftnode

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// confirmations bounds when any leader last began a check of its leadership that succeeded.
//
// Such a check needs the word of a majority, and so does an election, so one voter has
// taken part in both. After its vote it refuses the old leader. So each vote says how long
// ago its voter last heard a leader or was one, and the winner takes the latest of those times.
// That is usually half a second before the election, by which a failover is shorter.
type confirmations struct {
	mu sync.Mutex
	// latest starts as the start of the process, which may have confirmed a leader in its last life.
	latest time.Time
}

func (c *confirmations) note(at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at.After(c.latest) {
		c.latest = at
	}
}

func (c *confirmations) last() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest
}

// stamp writes the time since the last confirmation into a vote. It uses Peers, which raft
// has left empty since version 2 of its protocol, and never reads.
func (c *confirmations) stamp(now time.Time, vote *raft.RequestVoteResponse) {
	vote.Peers = binary.AppendVarint(nil, int64(now.Sub(c.last())))
}

// takeVote reads a stamp. A vote without one counts as one whose voter has just heard a leader.
func (c *confirmations) takeVote(now time.Time, vote *raft.RequestVoteResponse) {
	age, _ := binary.Varint(vote.Peers)
	c.note(now.Add(-time.Duration(age - age/16))) // the voter's clock may be faster than ours
}

// LastConfirmed is, on the leader, a time after which no successful [Node.Verify] of any node has begun.
func (n *Node) LastConfirmed() time.Time { return n.transport.confirmations.last() }

// RequestVote passes each vote that is granted to the confirmations, before raft counts it.
func (t *transport) RequestVote(id raft.ServerID, to raft.ServerAddress, request *raft.RequestVoteRequest, vote *raft.RequestVoteResponse) error {
	err := t.NetworkTransport.RequestVote(id, to, request, vote)
	if err == nil && vote.Granted {
		t.confirmations.takeVote(time.Now(), vote)
	}
	return err
}

// stampAnswer returns a call whose answer is stamped on its way out, when the vote has been cast.
func (t *transport) stampAnswer(call raft.RPC) raft.RPC {
	answers, caller := make(chan raft.RPCResponse, 1), call.RespChan
	go func() {
		select {
		case answer := <-answers:
			if vote, ok := answer.Response.(*raft.RequestVoteResponse); ok {
				t.confirmations.stamp(time.Now(), vote)
			}
			caller <- answer // it has room for one
		case <-t.done:
		}
	}()
	call.RespChan = answers
	return call
}
