package review

import (
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// hostsAtOnce is the number of hosts' records in one read.
const hostsAtOnce = 256

// hostList gives a review the hosts whose queues it must pass over: first those in memory,
// and then, if hosts may be dormant, all that the store has. A host that comes twice costs only time.
type hostList struct {
	pinned []*partition.Host // they stay in memory until they have been reviewed
	more   bool              // the store has hosts that have not been read
	after  string            // the last name that has been read
}

func newHostList(s *partition.State) (l hostList) {
	if s.Review.Need == partition.ReviewAll {
		l.more = s.Dormancy.On
		for _, h := range s.Hosts {
			l.pin(h)
		}
	}
	return l
}

func (l *hostList) pin(h *partition.Host) {
	h.Residence.Pins++
	l.pinned = append(l.pinned, h)
}

// take returns the next host, which the caller must unpin.
func (l *hostList) take() *partition.Host {
	h := l.pinned[0]
	l.pinned[0], l.pinned = nil, l.pinned[1:]
	return h
}

func (l *hostList) clear() {
	for len(l.pinned) > 0 {
		l.take().Residence.Pins--
	}
}

func (l *hostList) needsRead() bool { return l.more && len(l.pinned) == 0 }

func (l *hostList) nextRead(s *partition.State) *hostsRead {
	return &hostsRead{after: l.after, lookup: partition.Lookup{State: s}}
}

// add takes a read whose hosts have been installed.
func (l *hostList) add(r *hostsRead) {
	l.after, l.more = r.after, r.more
	for _, name := range r.lookup.Names {
		l.pin(r.lookup.State.Host(name))
	}
}

// hostsRead looks up those of the next hosts that have queued URLs.
type hostsRead struct {
	after  string
	more   bool
	lookup partition.Lookup
}

func (r *hostsRead) do(store storage.Reader) error {
	run, err := r.lookup.State.ReadHosts(store, r.after, hostsAtOnce)
	if err != nil {
		return err
	}
	for _, h := range run.Hosts {
		r.after = h.Name
		if h.Queued() > 0 {
			r.lookup.Names = append(r.lookup.Names, h.Name)
		}
	}
	r.more = run.More
	return r.lookup.Do(store)
}
