package raftnode

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/hashicorp/raft"
)

// termSize is the length of the term that precedes the state in a proposal.
const termSize = 8

// fsm is raft's state machine: the latest state, and nothing else.
//
// A node that starts has a backlog to replay. The fsm announces no state from
// the backlog but the last, and from then on announces every state.
type fsm struct {
	announce func(state []byte)

	mu      sync.Mutex
	state   []byte // never changed in place
	index   uint64 // of the last proposal seen, whether applied or ignored
	backlog uint64 // the first commit index heard from a leader
	current bool   // the backlog has been replayed
}

func proposal(term uint64, state []byte) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, termSize+len(state)), term), state...)
}

// Apply ignores a proposal that entered the log in another term than it was
// made for: its proposer had not seen what was agreed in between.
func (m *fsm) Apply(entry *raft.Log) any {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.backlog != 0 && entry.Index > m.backlog {
		m.becomeCurrent()
	}
	m.index = entry.Index
	if len(entry.Data) < termSize || binary.BigEndian.Uint64(entry.Data) != entry.Term {
		return ErrNotLeader
	}
	m.state = entry.Data[termSize:]
	m.announceState()
	return nil
}

func (m *fsm) Restore(from io.ReadCloser) error {
	state, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(state) > 0 {
		m.state = state
		m.announceState()
	}
	return nil
}

func (m *fsm) Snapshot() (raft.FSMSnapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return snapshot(m.state), nil
}

// noteLeaderCommit takes a leader's commit index. The first one is the end of the backlog.
func (m *fsm) noteLeaderCommit(commit uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.backlog == 0 {
		m.backlog = commit
	}
}

// replaying gives the end of the backlog, if that is known and the replay has not ended.
func (m *fsm) replaying() (end uint64, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.backlog, m.backlog != 0 && !m.current
}

// finishReplay ends the replay, provided that the proposal at index has been seen.
func (m *fsm) finishReplay(index uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.index >= index {
		m.becomeCurrent()
	}
}

func (m *fsm) becomeCurrent() {
	if !m.current {
		m.current = true
		m.announceState()
	}
}

func (m *fsm) announceState() {
	if m.current && m.state != nil {
		m.announce(bytes.Clone(m.state))
	}
}

type snapshot []byte

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := sink.Write(s); err != nil {
		_ = sink.Cancel()
		return err
	}
	return sink.Close()
}

func (snapshot) Release() {}
