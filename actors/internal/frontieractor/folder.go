package frontieractor

import (
	"encoding/json"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/hostchanges"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Keys in the node's own key space, storage.Local.
const (
	keyCrawl  = "crawl"
	keyPass   = "pass"
	keyPaused = "paused"
)

// Folder is what a node's store says of the node itself.
type Folder struct {
	Crawl     string // the id of its crawl; empty before it has one
	Clustered bool   // it has been part of a cluster, so it may lack partitions
	Paused    bool
	Kept      storage.Kept
	Serial    storage.Serial // of its last outcome
	Excludes  excludes.List
	Pass      model.Pass // of a standalone crawl
	Positions *cluster.Positions

	HostChanges hostchanges.List
}

// ReadFolder reads a Folder from a store.
func ReadFolder(store storage.Reader) (f Folder, err error) {
	err = store.Scan(storage.Local, nil, nil, func(key, value []byte) bool {
		switch string(key) {
		case keyCrawl:
			f.Crawl = string(value)
		case storage.KeyClustered:
			f.Clustered = true
		case keyPass:
			_ = json.Unmarshal(value, &f.Pass) // the store has checked what setPass wrote
		case keyPaused:
			f.Paused = true
		}
		return string(key) < keyPaused // the keys after it are a program's backlog of outcomes, which may be long
	})
	if err == nil {
		f.Excludes, err = excludes.Read(store)
	}
	if err == nil {
		f.HostChanges, err = hostchanges.Read(store)
	}
	if err == nil {
		f.Positions, err = cluster.ReadPositions(store)
	}
	if err == nil {
		f.Kept, err = storage.ReadKept(store)
	}
	if err == nil {
		f.Serial, err = storage.ReadSerial(store)
	}
	return f, err
}
