package gossip

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/memberlist"
)

func TestAddresses(t *testing.T) {
	for _, c := range []struct{ listen, advertise, bind, public, problem string }{
		{listen: "127.0.0.1:7000", bind: "127.0.0.1:7000", public: "127.0.0.1:7000"},
		{listen: "[::1]:7000", bind: "[::1]:7000", public: "[::1]:7000"},
		{listen: "localhost:7000", advertise: "127.0.0.2", bind: "127.0.0.1:7000", public: "127.0.0.2:7000"},
		{listen: ":7000", advertise: "127.0.0.2:8000", bind: "0.0.0.0:7000", public: "127.0.0.2:8000"},
		{listen: "127.0.0.1:65534", problem: "cluster.listen"},
		{listen: "127.0.0.1", problem: "cluster.listen"},
		{listen: ":7000", advertise: "127.0.0.1:x", problem: "cluster.advertise"},
	} {
		bind, public, err := Addresses(c.listen, c.advertise, nil)
		if c.problem != "" {
			if err == nil || !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%+v: got %v", c, err)
			}
		} else if err != nil || bind.String() != c.bind || public.String() != c.public {
			t.Errorf("%+v: got %v, %v, %v", c, bind, public, err)
		}
	}
	if _, public, err := Addresses("0.0.0.0:7000", "", []string{"127.0.0.1:7000"}); err != nil || public.Addr().IsUnspecified() || public.Port() != 7000 {
		t.Errorf("listening everywhere advertises %v, or %v", public, err)
	}
}

func TestTheLongestNodeInfoFitsGossip(t *testing.T) {
	info := NodeInfo{
		ID: strings.Repeat("f", 16), Name: strings.Repeat("n", maxName-2), Crawl: crawlTag(strings.Repeat("c", maxCrawl)),
		Address: netip.MustParseAddrPort("[" + strings.Repeat("ffff:", 7) + "ffff%interface-name0]:65533"),
		Started: math.MinInt64, WorkerOnly: true, Settings: Hash(map[string]string{"a": "b"}), Format: 99, HasRaftState: true, LeaderTerm: math.MaxUint64,
	}
	if meta, _ := json.Marshal(info); len(meta) > memberlist.MetaMaxSize {
		t.Errorf("a NodeInfo takes %d bytes", len(meta))
	}
	if tag := crawlTag(strings.Repeat("c", 1000)); len(tag) > maxCrawl {
		t.Errorf("a long crawl id takes %d bytes", len(tag))
	}
	info.Name += "n"
	if _, err := Open(Options{Self: info, Logger: slog.New(slog.DiscardHandler)}); err == nil || !strings.Contains(err.Error(), "cluster.name") {
		t.Errorf("a longer name gives %v", err)
	}
}

func TestNodesAreLiveOfThisCrawlAndOneToAnAddress(t *testing.T) {
	at := func(port uint16) netip.AddrPort { return netip.AddrPortFrom(netip.IPv6Loopback(), port) }
	b := directory{self: NodeInfo{ID: "self", Address: at(1), Crawl: "ours"}, entries: map[string]entry{}}
	b.update(NodeInfo{ID: "my predecessor", Address: at(1)}, true)
	b.update(NodeInfo{ID: "replaced", Address: at(2), Started: 1}, true)
	b.update(NodeInfo{ID: "replacement", Address: at(2), Started: 2}, true)
	b.update(NodeInfo{ID: "foreign", Address: at(3), Crawl: "theirs"}, true)
	for i := range 2 * maxAbsent {
		b.update(NodeInfo{ID: fmt.Sprint("gone ", i), Address: at(4)}, false)
	}
	var ids []string
	for _, info := range b.liveNodes() {
		ids = append(ids, info.ID)
	}
	if !slices.Equal(ids, []string{"replacement", "self"}) {
		t.Errorf("the live nodes are %q", ids)
	}
	if _, kept := b.entries["gone 0"]; kept || len(b.entries) != 4+maxAbsent {
		t.Errorf("%d nodes are remembered", len(b.entries))
	}
}
