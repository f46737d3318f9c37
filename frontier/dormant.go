package frontier

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// WithHost calls then once Host, SetHost and Why can answer for a host. That is at once, or,
// if the host may be dormant, from a later Loaded. owned is false if the host's partition is elsewhere.
func (f *Frontier) WithHost(now time.Time, name string, then func(now time.Time, owned bool)) {
	f.clock.Set(now)
	s := f.table.Of(name)
	if s == nil {
		then(now, false)
		return
	}
	f.residency.WithHost(s, name, func() { then(f.clock.Time(f.clock.Now()), !s.Released) })
}

// ReadHost is WithHost for a stopped crawl that has no read open: it waits for the store. The host's partition must be owned.
func (f *Frontier) ReadHost(store storage.Reader, name string) error {
	lookup := partition.Lookup{State: f.table.Of(name), Names: []string{name}}
	if lookup.State.Knows(name) {
		return nil
	}
	if err := lookup.Do(store); err != nil {
		return err
	}
	f.residency.Install(&lookup)
	return nil
}

// CountDormantHosts completes the figures of Report and Totals for a stopped crawl that has no
// read open. A running crawl counts them in the background, through Reads.
func (f *Frontier) CountDormantHosts(store storage.Reader) error { return f.residency.CountNow(store) }
