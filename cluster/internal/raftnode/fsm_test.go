package raftnode

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
)

func TestFSMSkipsTheBacklogAndStaleProposals(t *testing.T) {
	var announced []string
	m := &fsm{announce: func(state []byte) { announced = append(announced, string(state)) }}
	apply := func(index, madeIn, loggedIn uint64, state string) any {
		return m.Apply(&raft.Log{Index: index, Term: loggedIn, Data: proposal(madeIn, []byte(state))})
	}
	expect := func(why string, want ...string) {
		t.Helper()
		if !slices.Equal(announced, want) {
			t.Fatalf("%s: announced %q, want %q", why, announced, want)
		}
		announced = nil
	}
	if err := m.Restore(io.NopCloser(strings.NewReader("ancient"))); err != nil {
		t.Fatal(err)
	}
	m.noteLeaderCommit(6)
	apply(5, 2, 2, "old")
	m.finishReplay(6)
	expect("the backlog is not over")
	apply(6, 2, 2, "latest")
	apply(7, 2, 2, "new")
	expect("the first entry past the backlog ends it", "latest", "new")
	if apply(8, 2, 3, "stale") == nil {
		t.Error("a proposal made for an earlier term succeeded")
	}
	m.finishReplay(0)
	expect("it changes nothing")
	if kept, _ := m.Snapshot(); string(kept.(snapshot)) != "new" {
		t.Errorf("the snapshot has %q", kept)
	}
}
