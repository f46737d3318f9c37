package raftnode

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestAWinnerTakesTheLatestConfirmationOfItsVoters(t *testing.T) {
	at := func(ms int64) time.Time { return time.UnixMilli(ms) }
	var winner, voter confirmations
	winner.note(at(100))
	voter.note(at(50_400)) // by another clock
	vote := new(raft.RequestVoteResponse)
	voter.stamp(at(52_000), vote)
	winner.takeVote(at(2000), vote)
	if got := winner.last(); !got.Equal(at(500)) {
		t.Errorf("after a vote that was quiet for 1.6 s: %v", got)
	}
	winner.takeVote(at(2100), new(raft.RequestVoteResponse))
	if got := winner.last(); !got.Equal(at(2100)) {
		t.Errorf("after a vote without a stamp: %v", got)
	}
}
