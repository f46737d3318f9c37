package report

import (
	"github.com/troupe-crawler/troupe/internal/survey"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// WaitingHosts tells of the hosts for which a crawl did not wait. The links to other sites
// among them become findings, and do not count as queued.
type WaitingHosts interface {
	// Find returns the zero value for a host that the crawl does not know.
	Find(name string) WaitingHost
}

// WaitingHost is a host at the end of a crawl.
type WaitingHost struct {
	Queued    int64
	LastError string
	Down      bool // no request for a link has got an answer from it
}

// countOwnQueue leaves in the queue only the URLs of the hosts that have pages of the site.
func (a *audit) countOwnQueue() {
	if a.Waiting == nil {
		return
	}
	a.Queue.URLs = 0
	for name, host := range a.overview.hosts {
		if host.hasPages {
			a.Queue.URLs += a.Waiting.Find(name).Queued
		}
	}
}

// checkWaiting lists a link that has no outcome, if it is to another site for which the crawl did not wait.
func (a *audit) checkWaiting(d *document, ref *survey.Reference, url string) {
	if a.Waiting == nil || a.overview.isOwn(url) {
		return
	}
	name := urls.Split(url).Host
	host, found := a.waiting[name]
	if !found {
		host = a.Waiting.Find(name)
		a.waiting[name] = host
	}
	switch {
	case host.Queued == 0:
	case host.Down:
		a.addOnce(d, ref, broken, url, "gave up on its host: "+host.LastError)
	default:
		a.addOnce(d, ref, notChecked, url, host.LastError+": the audit did not wait to ask the site again")
	}
}
