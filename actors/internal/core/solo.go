package core

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Without a cluster nobody else can be given a node's hosts, so its permit only has to outlast any request.
const soloPermit = 1000 * 24 * time.Hour

// referee does for a node on its own what the leader does for a cluster.
func (k *Keeper) referee(now time.Time) {
	if k.orders.Group == nil {
		g := &cluster.Group{Paused: k.opts.Folder.Paused}
		for p := range g.Parts {
			g.Parts[p] = cluster.Assignment{Owner: k.opts.Node, Epoch: 1}
		}
		permit := cluster.Permit{Until: now.Add(soloPermit), Epochs: slices.Repeat([]uint64{1}, model.Partitions)}
		k.orders = Orders{Group: g, Permit: permit}
		k.out.local(ToMaster, Permitted{permit, soloPermit})
	}
	g := k.orders.Group
	if g.Seeded = k.courier.seeded(); k.stop.begun() || g.State() != status.Running {
		return
	}
	if limit := int64(k.cfg.Crawl.MaxBytes); limit > 0 && k.frontier.Totals().Bytes >= limit {
		k.beginStop(now, Ended{})
	}
	if !k.idle() {
		return
	}
	stranded, hopeless := k.stranded()
	if hopeless {
		k.frontier.GiveUp(now)
	} else if !k.cfg.Crawl.Daemon && (!k.cfg.Recrawl.Enabled || k.opts.Frontier.Once) {
		k.beginStop(now, Ended{Ending: cluster.Ending{Finished: true, Stranded: stranded}})
	}
}

// Begun tells a node on its own that its folder holds no other crawl, so the run goes ahead.
type Begun struct{}

// begin runs once a node on its own has loaded its partitions.
func (k *Keeper) begin(now time.Time) {
	totals := k.frontier.Totals()
	strange, unreached := k.frontier.Strange(k.opts.Seeds), explain.Unreached(totals.Counts)
	if strange && !unreached {
		k.beginStop(now, Ended{Strange: true})
		return
	}
	k.out.local(ToNode, Begun{})
	if len(k.opts.Seeds) > 0 {
		k.claim()
	}
	if limit := k.cfg.Crawl.MaxPages; limit > 0 {
		k.frontier.Allow(limit - totals.Pages)
	}
	// Whoever runs a crawl again that reached nothing has mended something, and expects another try.
	if unreached && !strange && !k.opts.Restarted {
		k.frontier.Retry("")
	}
	k.opts.Seeds = nil
}

// claim notes that the folder of a node on its own holds a crawl, which it would bring to a cluster.
func (k *Keeper) claim() {
	if k.solo() && k.opts.Folder.Crawl == "" {
		k.opts.Folder.Crawl = k.opts.Node
		k.note(storage.Ops{}.Put([]byte(keyCrawl), []byte(k.opts.Node)), nil)
	}
}

func (k *Keeper) setPaused(paused bool, then Message) {
	if k.orders.Group.Paused = paused; paused {
		k.note(storage.Ops{}.Put([]byte(keyPaused), nil), then)
	} else {
		k.note(storage.Ops{}.Delete([]byte(keyPaused)), then)
	}
}
