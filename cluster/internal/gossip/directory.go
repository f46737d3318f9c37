package gossip

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// maxAbsent bounds how many nodes that are gone are still remembered and called.
const maxAbsent = 64

// NodeInfo is what a node says of itself. As JSON it must fit gossip's 512 bytes.
type NodeInfo struct {
	ID           string         `json:"id"`
	Name         string         `json:"name"`
	Address      netip.AddrPort `json:"at"`
	Started      int64          `json:"started"` // Unix nanoseconds, by its own clock
	WorkerOnly   bool           `json:"worker,omitempty"`
	Crawl        string         `json:"crawl,omitempty"`
	Settings     string         `json:"settings"`         // one hash of all the settings that must agree
	Format       int            `json:"format,omitempty"` // storage.Format; 0 from a release with format 2 or below
	HasRaftState bool           `json:"formed,omitempty"`
	LeaderTerm   uint64         `json:"leading,omitempty"` // the term in which it leads, or 0
}

func (c NodeInfo) String() string { return fmt.Sprintf("%s (%s)", c.Name, c.Address) }

func otherCrawl(a, b string) bool { return a != "" && b != "" && a != b }

// directory is what a node knows of the others, live or not.
type directory struct {
	self    NodeInfo
	entries map[string]entry
	changes uint64
}

type entry struct {
	NodeInfo
	live    bool
	changed uint64
}

func (b *directory) update(info NodeInfo, live bool) {
	if info.ID == b.self.ID {
		return
	}
	b.changes++
	b.entries[info.ID] = entry{NodeInfo: info, live: live, changed: b.changes}
	absent := b.list(func(e entry) bool { return !e.live })
	if len(absent) > maxAbsent {
		oldest := slices.MinFunc(absent, func(x, y NodeInfo) int {
			return cmp.Compare(b.entries[x.ID].changed, b.entries[y.ID].changed)
		})
		delete(b.entries, oldest.ID)
	}
}

// list gives the other nodes that match, by id.
func (b *directory) list(match func(entry) bool) []NodeInfo {
	var nodes []NodeInfo
	for _, e := range b.entries {
		if match(e) {
			nodes = append(nodes, e.NodeInfo)
		}
	}
	slices.SortFunc(nodes, byID)
	return nodes
}

func byID(a, b NodeInfo) int { return cmp.Compare(a.ID, b.ID) }

func (b *directory) ofOtherCrawl(e entry) bool { return otherCrawl(b.self.Crawl, e.Crawl) }

// liveNodes gives the live nodes of this crawl and this one, by id. Of two nodes at one
// address the one that started earlier is gone, though gossip takes seconds to find that out.
func (b *directory) liveNodes() []NodeInfo {
	latest := map[netip.AddrPort]int64{b.self.Address: b.self.Started}
	for _, e := range b.entries {
		if e.live {
			latest[e.Address] = max(latest[e.Address], e.Started)
		}
	}
	nodes := append(b.list(func(e entry) bool {
		return e.live && !b.ofOtherCrawl(e) && e.Address != b.self.Address && e.Started == latest[e.Address]
	}), b.self)
	slices.SortFunc(nodes, byID)
	return nodes
}
