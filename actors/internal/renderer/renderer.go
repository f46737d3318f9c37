// Package renderer is the state machine of the Renderer. It takes fetched pages from the
// Frontiers of all nodes, gives each a tab of this node's browser, and takes each of their
// subrequests to the owner of its host. The tabs themselves, which drive the browser, are
// in package supervisor. Start with [Renderer.Step].
package renderer

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Options describe a Renderer.
type Options struct {
	Node string
	// Incarnation is above the id of every subrequest that an earlier Renderer of this node has sent.
	Incarnation uint64
	Tabs        int
	Interval    time.Duration // between Hellos
}

// Renderer renders pages.
//
// Any message to or from another node may be lost. So at every interval it tells each
// Frontier which of its jobs it has, and which answers it awaits. The Frontier takes back
// the other jobs, and replies with the jobs to keep and the subrequests that it lacks.
type Renderer struct {
	opts        Options
	frontiers   []*frontier // of the nodes that own partitions
	pages       pages
	subrequests subrequests
	helloAt     time.Time
	out         message.Effects
}

// frontier is the Renderer's standing with one node's Frontier.
type frontier struct {
	node      string
	lastOrder uint64
	heard     bool // an order has come since the last Hello
}

// New returns a Renderer that announces itself once it knows the owners.
func New(o Options) *Renderer {
	r := &Renderer{opts: o}
	r.pages = pages{tabs: o.Tabs, subrequests: &r.subrequests, out: &r.out}
	r.subrequests = subrequests{node: o.Node, lastID: o.Incarnation, out: &r.out}
	return r
}

// Step implements message.Machine.
func (r *Renderer) Step(now time.Time, msg message.Message) []message.Effect {
	r.out.Reset()
	switch msg := msg.(type) {
	case message.Owners:
		r.setOwners(now, msg.Group)
	case message.RenderOrder:
		r.takeOrder(msg.RenderOrder)
	case message.TabRequested:
		if p := r.pages.inTab(msg.Tab); p != nil && p.closing == notClosing {
			r.subrequests.add(p, msg.Call, msg.Request)
		}
	case message.TabWithdrew:
		r.subrequests.drop(func(s *subrequest) bool { return s.call == msg.Call })
	case message.SubrequestAnswer:
		if p := r.subrequests.takeAnswer(msg.SubrequestAnswer); p != nil {
			r.pages.postpone(p, msg.Reason)
		}
	case message.TabClosed:
		r.pages.tabClosed(now, msg)
	case message.Tick:
	default:
		panic(message.Unhandled("Renderer", msg))
	}
	r.pages.openTabs(now)
	if !now.Before(r.helloAt) {
		r.endOwnerless()
		r.subrequests.sendUnsent()
		r.sendHellos(now)
	}
	return r.out
}

// WakeAt implements message.Machine.
func (r *Renderer) WakeAt() time.Time { return message.Earliest(r.helloAt, r.pages.browser.restartAt) }

func (r *Renderer) frontier(node string) *frontier {
	if i := slices.IndexFunc(r.frontiers, func(f *frontier) bool { return f.node == node }); i >= 0 {
		return r.frontiers[i]
	}
	return nil
}

// setOwners serves the nodes that own partitions, and gives up what it has of the others.
func (r *Renderer) setOwners(now time.Time, group *cluster.Group) {
	var owners []string
	for i := range group.Parts {
		if owner := group.Parts[i].Owner; owner != "" && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
			if r.frontier(owner) == nil {
				r.frontiers, r.helloAt = append(r.frontiers, &frontier{node: owner}), now
			}
		}
	}
	r.frontiers = slices.DeleteFunc(r.frontiers, func(f *frontier) bool { return !slices.Contains(owners, f.node) })
	r.pages.abandon(func(p *page) bool { return !slices.Contains(owners, p.owner) })
	r.subrequests.group = group
	r.pages.restart(r.subrequests.lose(func(s *subrequest) bool { return !slices.Contains(owners, s.sentTo) }))
}

func (r *Renderer) takeOrder(o *wire.RenderOrder) {
	f := r.frontier(o.Node)
	if f == nil || o.Number <= f.lastOrder {
		return
	}
	f.lastOrder, f.heard = o.Number, true
	r.pages.abandon(func(p *page) bool { return p.owner == o.Node && !slices.Contains(o.Keep, p.id()) })
	for _, job := range o.Jobs {
		r.pages.add(o.Node, job)
	}
	r.pages.restart(r.subrequests.lose(func(s *subrequest) bool { return s.sentTo == o.Node && slices.Contains(o.Lost, s.request.Id) }))
}

// endOwnerless ends the subrequests that no working owner has had for too long, as an owner
// would end those whose host is out of reach. It is called once before each round of Hellos.
func (r *Renderer) endOwnerless() {
	const reason = "no working node has owned its host for a minute"
	overdue := r.subrequests.countOwnerless(r.opts.Interval, func(node string) bool { return r.frontier(node).heard })
	for _, s := range overdue {
		switch {
		case s.page.closing != notClosing: // an earlier one has postponed the page
		case urls.Split(s.request.Url).Host == urls.Split(s.page.job.Lease.GetUrl()).Host:
			r.pages.postpone(s.page, reason)
		default:
			r.subrequests.answer(s, &wire.SubrequestAnswer{Fate: wire.SubrequestAnswer_FAILED, Reason: reason})
		}
	}
}

// sendHellos offers each Frontier all the tabs, so that one busy site can use them all.
// The pages that then find no tab wait here.
func (r *Renderer) sendHellos(now time.Time) {
	r.helloAt = now.Add(r.opts.Interval)
	for _, f := range r.frontiers {
		f.heard = false
		r.out.SendTo(f.node, message.RendererHello{RendererHello: &wire.RendererHello{
			Node: r.opts.Node, Window: uint32(r.opts.Tabs), Order: f.lastOrder, Jobs: r.pages.jobsOf(f.node),
			LastSubrequest: r.subrequests.lastID, Subrequests: r.subrequests.awaitedFrom(f.node),
		}})
	}
}
