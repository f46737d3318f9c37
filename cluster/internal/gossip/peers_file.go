package gossip

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

const (
	peersFile         = "peers.json"
	savePeersInterval = 500 * time.Millisecond
)

// loadPeers reads the nodes that an earlier run knew. They are only hints, so a
// missing or torn file is no error.
func (g *Gossip) loadPeers() {
	data, _ := os.ReadFile(filepath.Join(g.o.Dir, peersFile))
	var nodes []NodeInfo
	if json.Unmarshal(data, &nodes) != nil {
		return
	}
	for _, info := range nodes {
		g.directory.update(info, false)
	}
}

// savePeers keeps the file equal to the directory, and writes it a last time when ctx ends.
func (g *Gossip) savePeers(ctx context.Context) {
	ticker := time.NewTicker(savePeersInterval)
	defer ticker.Stop()
	var saved []byte
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		g.mu.Lock()
		nodes := g.directory.list(func(e entry) bool { return !g.directory.ofOtherCrawl(e) })
		g.mu.Unlock()
		for i, info := range nodes {
			nodes[i] = NodeInfo{ID: info.ID, Name: info.Name, Address: info.Address}
		}
		data, _ := json.Marshal(nodes)
		if bytes.Equal(data, saved) {
			continue
		}
		if err := replaceFile(filepath.Join(g.o.Dir, peersFile), data); err != nil {
			g.Warn("peers file", "cannot save the addresses of the other nodes: "+err.Error())
			continue
		}
		saved = data
	}
}

func replaceFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
