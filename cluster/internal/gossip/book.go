package gossip

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// maxAbsent bounds how many nodes that are gone are still remembered and called.
const maxAbsent = 64

// Card is what a node says of itself. As JSON it must fit gossip's 512 bytes.
type Card struct {
	ID         string         `json:"id"`
	Name       string         `json:"name"`
	Address    netip.AddrPort `json:"at"`
	Started    int64          `json:"started"` // Unix nanoseconds, by its own clock
	WorkerOnly bool           `json:"worker,omitempty"`
	Crawl      string         `json:"crawl,omitempty"`
	Settings   string         `json:"settings"`          // one hash of all that must agree
	Formed     bool           `json:"formed,omitempty"`  // it has raft state
	Leading    uint64         `json:"leading,omitempty"` // the term in which it leads
}

func (c Card) String() string { return fmt.Sprintf("%s (%s)", c.Name, c.Address) }

func otherCrawl(a, b string) bool { return a != "" && b != "" && a != b }

// book is what a node knows of the others, live or not.
type book struct {
	self    Card
	entries map[string]entry
	changes uint64
}

type entry struct {
	Card
	live    bool
	changed uint64
}

func (b *book) note(card Card, live bool) {
	if card.ID == b.self.ID {
		return
	}
	b.changes++
	b.entries[card.ID] = entry{Card: card, live: live, changed: b.changes}
	absent := b.list(func(e entry) bool { return !e.live })
	if len(absent) > maxAbsent {
		oldest := slices.MinFunc(absent, func(x, y Card) int {
			return cmp.Compare(b.entries[x.ID].changed, b.entries[y.ID].changed)
		})
		delete(b.entries, oldest.ID)
	}
}

// list gives the other nodes that match, by id.
func (b *book) list(match func(entry) bool) []Card {
	var cards []Card
	for _, e := range b.entries {
		if match(e) {
			cards = append(cards, e.Card)
		}
	}
	slices.SortFunc(cards, byID)
	return cards
}

func byID(a, b Card) int { return cmp.Compare(a.ID, b.ID) }

func (b *book) foreign(e entry) bool { return otherCrawl(b.self.Crawl, e.Crawl) }

// members gives the live nodes of this crawl and this one, by id. Of two at one
// address the earlier is gone, though gossip takes seconds to find that out.
func (b *book) members() []Card {
	latest := map[netip.AddrPort]int64{b.self.Address: b.self.Started}
	for _, e := range b.entries {
		if e.live {
			latest[e.Address] = max(latest[e.Address], e.Started)
		}
	}
	cards := append(b.list(func(e entry) bool {
		return e.live && !b.foreign(e) && e.Address != b.self.Address && e.Started == latest[e.Address]
	}), b.self)
	slices.SortFunc(cards, byID)
	return cards
}
