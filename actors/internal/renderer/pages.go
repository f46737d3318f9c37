package renderer

import (
	"errors"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// aloneAfter is the number of the browser's deaths, with a page open, after which that page
// is tried alone. If the browser dies then too, the page is the cause.
const aloneAfter = 2

// page is a job that the Renderer has not answered.
type page struct {
	owner  string
	job    *wire.RenderJob
	deaths int

	tab     uint64 // 0 while it waits for one
	life    int    // of the browser, when the tab was opened
	closing closing
}

// closing says why a page's tab has been told to close.
type closing uint8

const (
	notClosing closing = iota
	toRestart          // the page is rendered again
	forGood            // the Renderer owes no result for it
)

func (p *page) id() uint64  { return p.job.Lease.GetId() }
func (p *page) alone() bool { return p.deaths >= aloneAfter && p.job.GiveUp == "" }

// pages are the Renderer's jobs: those in its tabs, and those that wait for one.
type pages struct {
	tabs        int
	subrequests *subrequests
	out         *message.Effects

	queue   []*page
	open    []*page // no more than tabs
	lastTab uint64
	browser browser
}

func (ps *pages) add(owner string, job *wire.RenderJob) {
	if !slices.Contains(ps.jobsOf(owner), job.Lease.GetId()) { // a Frontier may take a job back and give it again
		ps.queue = append(ps.queue, &page{owner: owner, job: job})
	}
}

// jobsOf returns the ids of the jobs whose results an owner can expect.
func (ps *pages) jobsOf(owner string) (ids []uint64) {
	for _, p := range slices.Concat(ps.open, ps.queue) {
		if p.owner == owner && p.closing != forGood {
			ids = append(ids, p.id())
		}
	}
	return ids
}

func (ps *pages) inTab(tab uint64) *page {
	if i := slices.IndexFunc(ps.open, func(p *page) bool { return p.tab == tab }); i >= 0 {
		return ps.open[i]
	}
	return nil
}

func (ps *pages) openTabs(now time.Time) {
	for ps.browser.usable(now) && len(ps.queue) > 0 && len(ps.open) < ps.tabs {
		p := ps.queue[0]
		if len(ps.open) > 0 && (p.alone() || ps.open[0].alone()) {
			return
		}
		ps.lastTab++
		p.tab, p.life, p.closing = ps.lastTab, ps.browser.life, notClosing
		ps.queue, ps.open = slices.Delete(ps.queue, 0, 1), append(ps.open, p)
		ps.out.Send(message.OpenTab{Tab: p.tab, Job: p.job})
	}
}

func (ps *pages) closeTab(p *page, why closing) {
	if p.closing == notClosing {
		ps.out.Send(message.CloseTab{Tab: p.tab})
	}
	p.closing = max(p.closing, why)
	ps.subrequests.dropAllOf(p)
}

// abandon gives up the pages that match, without a result.
func (ps *pages) abandon(match func(*page) bool) {
	ps.queue = slices.DeleteFunc(ps.queue, match)
	for _, p := range ps.open {
		if match(p) {
			ps.closeTab(p, forGood)
		}
	}
}

// restart renders open pages again from their start.
func (ps *pages) restart(all []*page) {
	for _, p := range all {
		ps.closeTab(p, toRestart)
	}
}

// postpone gives an open page back to its queue.
func (ps *pages) postpone(p *page, reason string) {
	ps.closeTab(p, forGood)
	ps.out.SendTo(p.owner, message.Rendered{Result: &wire.Result{Lease: p.id(), Cancelled: true, Error: reason}})
}

func (ps *pages) tabClosed(now time.Time, closed message.TabClosed) {
	p := ps.inTab(closed.Tab)
	ps.open = slices.DeleteFunc(ps.open, func(other *page) bool { return other == p })
	ps.subrequests.dropAllOf(p)
	died := errors.Is(closed.Err, rendering.ErrBrowserDied)
	if failed := died || closed.Err != nil && p.closing == notClosing; failed && p.life == ps.browser.life {
		ps.out.Send(ps.browser.fail(now, closed.Err))
	}
	switch {
	case p.closing == forGood:
	case p.closing == notClosing && closed.Err == nil:
		if p.job.GiveUp == "" {
			ps.browser.failures = 0
		}
		closed.Result.Lease = p.id()
		ps.out.SendTo(p.owner, message.Rendered{Result: closed.Result})
	default:
		if died {
			p.noteDeath()
		}
		p.tab, ps.queue = 0, slices.Insert(ps.queue, 0, p)
	}
}

func (p *page) noteDeath() {
	if p.alone() {
		job := p.job // on the owner's node it is shared with the Frontier's last message, so it is not changed
		p.job = &wire.RenderJob{
			Lease: job.Lease, Response: job.Response, ContentType: job.ContentType, FetchedAt: job.FetchedAt,
			GiveUp: "the browser died three times with this page open, the last time with no other",
		}
	}
	p.deaths++
}
