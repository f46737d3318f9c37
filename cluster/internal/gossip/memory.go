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
	memoryFile  = "peers.json"
	memoryPause = 500 * time.Millisecond
)

// recall reads the nodes that an earlier run knew. They are only hints, so a
// missing or torn file is no error.
func (g *Gossip) recall() {
	data, _ := os.ReadFile(filepath.Join(g.o.Dir, memoryFile))
	var cards []Card
	if json.Unmarshal(data, &cards) != nil {
		return
	}
	for _, card := range cards {
		g.book.note(card, false)
	}
}

// remember keeps the file in step with the book, up to the node's last moment.
func (g *Gossip) remember(ctx context.Context) {
	ticker := time.NewTicker(memoryPause)
	defer ticker.Stop()
	var saved []byte
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		g.mu.Lock()
		cards := g.book.list(func(e entry) bool { return !g.book.foreign(e) })
		g.mu.Unlock()
		for i, card := range cards {
			cards[i] = Card{ID: card.ID, Name: card.Name, Address: card.Address}
		}
		data, _ := json.Marshal(cards)
		if bytes.Equal(data, saved) {
			continue
		}
		if err := replaceFile(filepath.Join(g.o.Dir, memoryFile), data); err != nil {
			g.Warn("memory", "cannot save the addresses of the other nodes: "+err.Error())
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
