package agree

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/hashicorp/raft"
)

// termSize is the length of the term that precedes the state in a proposal.
const termSize = 8

// machine is raft's state machine: the latest state, and nothing else.
//
// A node that starts has a backlog to replay. The machine keeps quiet through
// it, then announces the last state, and from then on every one.
type machine struct {
	announce func(state []byte)

	mu      sync.Mutex
	state   []byte // never changed in place
	index   uint64 // of the last proposal seen, taken or not
	backlog uint64 // the first commit index heard from a leader
	current bool
}

func proposal(term uint64, state []byte) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, termSize+len(state)), term), state...)
}

// Apply ignores a proposal that entered the log in another term than it was
// made for: its proposer had not seen what was agreed in between.
func (m *machine) Apply(entry *raft.Log) any {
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
	m.tell()
	return nil
}

func (m *machine) Restore(from io.ReadCloser) error {
	state, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(state) > 0 {
		m.state = state
		m.tell()
	}
	return nil
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return snapshot(m.state), nil
}

// heard notes how far a leader has committed.
func (m *machine) heard(commit uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.backlog == 0 {
		m.backlog = commit
	}
}

// replaying gives the end of the backlog, if that is known and the machine still keeps quiet.
func (m *machine) replaying() (end uint64, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.backlog, m.backlog != 0 && !m.current
}

// finishReplay ends the quiet, provided that the proposal at index has been seen.
func (m *machine) finishReplay(index uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.index >= index {
		m.becomeCurrent()
	}
}

func (m *machine) becomeCurrent() {
	if !m.current {
		m.current = true
		m.tell()
	}
}

func (m *machine) tell() {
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
