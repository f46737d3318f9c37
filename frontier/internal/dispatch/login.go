package dispatch

import "github.com/troupe-crawler/troupe/frontier/internal/partition"

// serveLogin is serve for the next request of a login. No page budget applies.
func (d *Dispatcher) serveLogin(h *partition.Host, o *partition.Origin) *partition.Lease {
	if !o.Health.Failed(d.Clock.Now()) && d.Robots.Needed(h, o) {
		d.Robots.Ask(h, o)
		return nil
	}
	o.Robots.UsedBySubrequest = true
	e := d.Logins.Entry(o)
	if kind, text := d.refusal(h, o, &e); kind != "" {
		d.Logins.Refuse(o, kind, text)
		return nil
	}
	l, awaitCommit := d.Logins.Lease(h, o)
	if awaitCommit {
		d.awaiting = append(d.awaiting, awaitingCommit{l, d.Commit.Number()})
		return nil
	}
	return l
}
