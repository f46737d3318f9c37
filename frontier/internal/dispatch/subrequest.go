package dispatch

import (
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// serveSubrequest is serve for an origin's oldest subrequest. No page budget applies.
func (d *Dispatcher) serveSubrequest(h *partition.Host, o *partition.Origin) *partition.Lease {
	if !o.Health.Failed(d.Clock.Now()) && d.Robots.Needed(h, o) {
		d.Robots.Ask(h, o)
		return nil
	}
	o.Robots.UsedBySubrequest = true
	sub := o.Rendering.Subrequests[0]
	e := queue.Entry{URL: sub.Url, Kind: model.KindSubrequest}
	if kind, text := d.refusal(h, o, &e); kind != "" {
		d.Subrequests.EndWithError(sub, kind, text)
		return nil
	}
	o.Rendering.Subrequests[0], o.Rendering.Subrequests = nil, o.Rendering.Subrequests[1:]
	l := d.Scheduler.OpenLease(h, o, e)
	l.Subrequest = sub
	return l
}

// subrequestMessage is Message for a subrequest. One to another site than its page's gets no
// cookie and no exemption from the guard against private addresses: else any page could act as the user.
func (d *Dispatcher) subrequestMessage(l *partition.Lease) *wire.Lease {
	sub, s := l.Subrequest, l.Host.Partition
	m := &wire.Lease{
		Id: l.ID, Partition: uint32(s.ID), Epoch: s.Epoch, Url: sub.Url, Kind: uint32(model.KindSubrequest),
		Slow: l.Host.Slow, Subrequest: sub.Subrequest,
	}
	if sub.SameSite {
		known := d.Admission.Of(s)
		m.AllowPrivate, m.SeedOrigin = known.AllowsPrivate(l.Host.Name), known.IsSeedOrigin(l.Origin.Name)
		m.Cookie = l.Host.Domain.Jar.Header(d.Clock.Time(d.Clock.Now()), sub.Url)
	}
	return m
}
