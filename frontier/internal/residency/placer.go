package residency

import (
	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/robotstxt"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// placer moves the arrivals to their hosts' queues. An entry leaves the one and joins the other in one commit.
type placer struct {
	ledger    *ledger
	commit    *commit.Builder
	reads     *reads.Queue
	admission *admission.Admission
	robots    *robotstxt.Requests

	reading int
	next    int // the account to look at next, so that partitions take turns
}

func (p *placer) advance() {
	accounts := p.ledger.accounts
	for range accounts {
		if p.reading >= readsAtOnce || p.commit.Pending() >= maxPending {
			return
		}
		p.next = (p.next + 1) % len(accounts)
		a := accounts[p.next]
		arrivals, gate := &a.state.Dormancy.Arrivals, a.state.Gate
		if arrivals.Stored() && !a.placing && (gate.Fetch || arrivals.Awaited() && !gate.Frozen) {
			a.placing = true
			p.reading++
			p.reads.Add(&arrivalsRead{placer: p, account: a, span: arrivals.Span(), lookup: partition.Lookup{State: a.state}})
		}
	}
}

// arrivalsRead reads a partition's oldest arrivals, and their hosts.
type arrivalsRead struct {
	placer  *placer
	account *account
	span    partition.ArrivalsSpan

	entries []queue.Entry
	chunks  int
	lookup  partition.Lookup
}

func (r *arrivalsRead) Do(store storage.Reader) (err error) {
	r.entries, r.chunks, err = r.span.Read(store, r.lookup.State.ID)
	if err != nil {
		return err
	}
	for i := range r.entries {
		r.lookup.Names = append(r.lookup.Names, urls.Split(r.entries[i].URL).Host)
	}
	return r.lookup.Do(store)
}

func (r *arrivalsRead) Apply() {
	p, s := r.placer, r.account.state
	p.reading--
	r.account.placing = false
	if s.Released || s.Gate.Frozen {
		return // they are read again if the partition stays here
	}
	p.ledger.install(&r.lookup)
	p.commit.Append(s, func(ops storage.Ops) storage.Ops { return s.Dormancy.Arrivals.Take(ops, r.chunks) })
	for i := range r.entries {
		if e := &r.entries[i]; e.Kind == model.KindRobots {
			p.robots.Receive(s, e)
		} else {
			p.admission.Place(s, e)
		}
	}
}
