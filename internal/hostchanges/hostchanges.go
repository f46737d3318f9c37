// Package hostchanges is the list of changes that `troupe host` has made on stopped nodes of a cluster.
//
// A stopped node cannot change a partition, because its copies would then differ. So it stores
// the change in this list, and the cluster merges the lists of all nodes. The owner of a host
// applies each change that is later than the host's own last change.
package hostchanges

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// key is where a node stores its List, in storage.Local.
const key = "hostchanges"

// maxChanges bounds a node's list, which travels in the cluster's state.
const maxChanges = 1000

// Change sets either a host's delay, or whether it is blocked.
type Change struct {
	Host string    `json:"host"`
	At   time.Time `json:"at"`
	api.HostChange
}

// setting tells apart the changes that do not replace each other.
func (c Change) setting() string {
	if c.Blocked != nil {
		return c.Host + " blocked"
	}
	return c.Host + " delay"
}

// List has the last change of each setting, in a fixed order. A List is never modified, so it can be shared.
type List []Change

// Read returns the list that a node has stored.
func Read(store storage.Reader) (List, error) {
	value, err := store.Get(storage.Local, []byte(key))
	if err != nil {
		return nil, err
	}
	return Decode(string(value))
}

// Put returns the operation on storage.Local that stores l.
func (l List) Put() storage.Ops { return storage.Ops{}.Put([]byte(key), []byte(l.Encode())) }

// Encode gives the same text for the same list, and "" for an empty one.
func (l List) Encode() string {
	if len(l) == 0 {
		return ""
	}
	text, _ := json.Marshal(l) // plain values
	return string(text)
}

// Decode is the inverse of Encode.
func Decode(text string) (l List, err error) {
	if text == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		return nil, fmt.Errorf("reading the changes of `troupe host`: %w", err)
	}
	return l, nil
}

// Merge returns the list that has the later change of each setting. Of two at the same time, it keeps l's.
func (l List) Merge(other List) List {
	all := slices.Concat(l, other)
	slices.SortStableFunc(all, func(a, b Change) int { return cmp.Or(cmp.Compare(a.setting(), b.setting()), b.At.Compare(a.At)) })
	return slices.CompactFunc(all, func(a, b Change) bool { return a.setting() == b.setting() })
}

// Add returns the list with a change that is made now.
func (l List) Add(now time.Time, host string, change api.HostChange) (List, error) {
	var added List
	for _, part := range []api.HostChange{{Blocked: change.Blocked}, {DelayMS: change.DelayMS}} {
		if part != (api.HostChange{}) {
			added = append(added, Change{Host: host, At: now.UTC(), HostChange: part})
		}
	}
	merged := added.Merge(l)
	if len(merged) > maxChanges {
		return nil, fmt.Errorf("%w: a stopped node keeps %d changes to hosts; start the cluster, and give the command again", api.ErrInvalid, maxChanges)
	}
	return merged, nil
}
