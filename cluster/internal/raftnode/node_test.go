package raftnode

import (
	"errors"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// fullDisk takes the term 1, which a bootstrap writes, and no later one.
type fullDisk struct{ raft.StableStore }

func (d fullDisk) SetUint64(key []byte, value uint64) error {
	if value > 1 {
		return syscall.ENOSPC
	}
	return d.StableStore.SetUint64(key, value)
}

func TestAFailedWriteOfTheTermStopsRaftAndSaysToMakeRoom(t *testing.T) {
	keys, err := secure.Derive([]byte("a secret"))
	if err != nil {
		t.Fatal(err)
	}
	failed := make(chan error, 1)
	n, err := Open(Options{
		ID: "a", Bind: "127.0.0.1:0", Dir: t.TempDir(), Keys: keys, Logger: slog.New(slog.DiscardHandler),
		OnLead:    func(bool) { t.Error("the node leads in a term that is not on its disk") },
		OnFailure: func(err error) { failed <- err },
	})
	if err != nil {
		t.Fatal(err)
	}
	n.termStore.StableStore = fullDisk{n.termStore.StableStore}
	n.Start()
	if err := n.Bootstrap([]string{"a"}); err != nil {
		t.Fatal(err)
	}
	select {
	case err := <-failed:
		if !errors.Is(err, storage.ErrDiskLow) || !strings.Contains(err.Error(), "make room") {
			t.Errorf("the failure is %v", err)
		}
	case <-time.After(30 * time.Second):
		t.Error("no failure was reported")
	}
	if err := n.Close(); err != nil {
		t.Error(err)
	}
}
