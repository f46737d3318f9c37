package raftnode

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	logFile          = "raft.db"
	keptSnapshots    = 2
	maxElectionDelay = 4 * time.Second
	// recoveryTermGap puts a recovered node's term beyond any that the lost nodes
	// reached without it, so that their entries are never taken for its own.
	recoveryTermGap = 1000
	termKey         = "CurrentTerm"
)

// store is raft's files.
type store struct {
	log       *raftboltdb.BoltStore
	snapshots *raft.FileSnapshotStore
}

func openStore(dir string, logger hclog.Logger) (store, error) {
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, logger)
	if err != nil {
		return store{}, fmt.Errorf("opening raft's snapshots in %s: %w", dir, err)
	}
	path := filepath.Join(dir, logFile)
	log, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: 200 * time.Millisecond}})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return store{}, fmt.Errorf("%s is in use; stop the node that runs in this folder", path)
	}
	if err != nil {
		return store{}, fmt.Errorf("opening %s: %w", path, err)
	}
	return store{log: log, snapshots: snapshots}, nil
}

// initTerm writes the term 0 into a new store. Raft would do that as it starts, and panic if the write failed.
func (s store) initTerm() error {
	_, err := s.log.GetUint64([]byte(termKey))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return s.log.SetUint64([]byte(termKey), 0)
	}
	return err
}

// lastCommand gives the index of the last proposal up to an index, or 0 if a
// snapshot covers them all.
func (s store) lastCommand(index uint64) uint64 {
	var covered uint64
	if list, _ := s.snapshots.List(); len(list) > 0 {
		covered = list[0].Index
	}
	for entry := (raft.Log{}); index > covered && s.log.GetLog(index, &entry) == nil; index-- {
		if entry.Type == raft.LogCommand {
			return index
		}
	}
	return 0
}

// Recover makes the stopped node in dir the only voter of its cluster. It
// keeps the last state in the node's log, whether or not that was committed.
func Recover(dir, id string) (err error) {
	if _, err := os.Stat(filepath.Join(dir, logFile)); err != nil {
		return fmt.Errorf("no cluster state to recover: %w", err)
	}
	config := raftConfig(id, hclog.NewNullLogger())
	s, err := openStore(dir, config.Logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.log.Close()) }()
	term, err := s.log.GetUint64([]byte(termKey))
	if err != nil {
		return fmt.Errorf("no cluster state to recover: the node in %s was never part of a cluster", dir)
	}
	_, unused := raft.NewInmemTransport(raft.ServerAddress(id))
	if err := raft.RecoverCluster(config, &fsm{}, s.log, s.log, s.snapshots, unused, firstConfiguration([]string{id})); err != nil {
		return fmt.Errorf("recovering the cluster state in %s: %w", dir, err)
	}
	return s.log.SetUint64([]byte(termKey), term+recoveryTermGap)
}

// debugLogger passes raft's lines to logger at debug level.
func debugLogger(logger *slog.Logger) hclog.Logger {
	if !logger.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	lines := slog.NewLogLogger(logger.Handler(), slog.LevelDebug).Writer()
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Info, Output: lines, DisableTime: true})
}

// termStore is where raft keeps its term and vote. It times the writes, because an
// election takes several, and never ends if they take longer than its timeout.
type termStore struct {
	raft.StableStore
	dir       string
	onFailure func(error)
	lastWrite atomic.Int64 // its duration
}

// SetUint64 skips a write that changes nothing, which raft makes while it answers a heartbeat.
func (v *termStore) SetUint64(key []byte, value uint64) error {
	if kept, err := v.GetUint64(key); err == nil && kept == value {
		return nil
	}
	began := time.Now()
	err := v.StableStore.SetUint64(key, value)
	v.lastWrite.Store(int64(time.Since(began)))
	v.stopOn(err)
	return nil
}

// Set writes the candidate that this node has voted for.
func (v *termStore) Set(key, value []byte) error {
	v.stopOn(v.StableStore.Set(key, value))
	return nil
}

// stopOn reports a failed write, and ends the goroutine of raft that made it. Raft would
// panic if it were given the error. If it were given none, it would act in a term that it
// forgets at its next start, and could vote twice in it.
func (v *termStore) stopOn(err error) {
	if err != nil {
		v.onFailure(storage.ExplainFullDisk(fmt.Errorf("writing the cluster's state in %s: %w", v.dir, err)))
		runtime.Goexit()
	}
}

// electionTimeout leaves time for the three writes of a candidate and the three of a voter.
func (v *termStore) electionTimeout() time.Duration {
	return leaderTimeout + min(6*time.Duration(v.lastWrite.Load()), maxElectionDelay).Truncate(electionStagger)
}

// warningLogStore warns of a failed write, which raft reports only in its debug lines.
type warningLogStore struct {
	raft.LogStore
	warn func(key, text string)
}

func (l warningLogStore) StoreLogs(entries []*raft.Log) error {
	err := l.LogStore.StoreLogs(entries)
	if err != nil {
		l.warn("raft write", "cannot write the cluster's state, so this node's vote is missing: "+storage.ExplainFullDisk(err).Error())
	}
	return err
}

// Used reports whether a Node has ever been opened in dir.
func Used(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, logFile))
	return err == nil
}
