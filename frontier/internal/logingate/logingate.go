// Package logingate holds back the pages of a site that has a [[login]] until the crawl is
// logged in, and keeps logged-out answers from becoming outcomes. The rules are in package login.
//
// A site is a registrable domain, on the port of the login's URL. So it has one cookie jar, and
// one owner in a cluster. The login's requests are leases like any other, of model.KindLogin,
// and are as polite. Start with [Gate.Holds], [Gate.Lease] and [Gate.Passes].
package logingate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/login"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Gate has the logins of the owned partitions. Its exported fields are set once, before use.
// A crawl without logins has a nil Gate, on which the methods that say so do nothing.
type Gate struct {
	Config       *settings.Config
	Tries        int                          // see login.Options
	SecretDigest func(*settings.Login) uint16 // may be nil
	Scheduler    *scheduler.Scheduler
	Commit       *commit.Builder
	// Conclude takes a page's final result. It is results.Handler.Accept.
	Conclude func(l *partition.Lease, r *wire.Result, cookieChanged bool)
	// WithHost is residency.Manager.WithHost.
	WithHost func(s *partition.State, name string, then func())
	// SetCookies keeps the cookies that a lease's result has.
	SetCookies func(l *partition.Lease, r *wire.Result)

	sites []*site
}

// Records are a partition's stored logins, by the origin of each one's URL.
type Records map[string]login.Record

// Load reads a partition's Records. It may run on any goroutine.
func Load(store storage.Reader, p model.Partition) (records Records, err error) {
	var damaged error
	err = store.Scan(p, []byte{partition.KeyLogin}, nil, func(key, value []byte) bool {
		if records == nil {
			records = Records{}
		}
		records[string(key[1:])], damaged = login.Decode(value)
		return damaged == nil
	})
	return records, cmp.Or(err, damaged)
}

// Adopt takes on the logins of a partition. g may be nil.
func (g *Gate) Adopt(p *partition.State, stored Records) {
	if g == nil {
		return
	}
	for i := range g.Config.Logins {
		table := &g.Config.Logins[i]
		url, err := urls.Parse(table.URL)
		u := urls.Split(url)
		if err != nil || urls.PartitionOf(u.Host) != p.ID { // the settings have been checked
			continue
		}
		s := &site{gate: g, table: table, url: u, domain: urls.Domain(u.Host), partition: p, stored: stored[u.Origin], doubted: map[string]bool{}}
		s.machine, s.dropCookies = login.New(login.Options{
			URL: url, Selector: table.LoggedIn, Tries: g.Tries, Redirects: g.Config.Limits.Redirects, Secret: s.secretDigest,
			Fields: urls.FingerprintString(fmt.Sprintf("%q %q", table.Fields, slices.Sorted(maps.Keys(table.SecretFields)))),
		}, s.stored)
		g.sites = append(g.sites, s)
	}
}

// Release forgets the logins of a partition. g may be nil.
func (g *Gate) Release(p *partition.State) {
	if g == nil {
		return
	}
	g.sites = slices.DeleteFunc(g.sites, func(s *site) bool {
		if s.partition == p {
			for _, page := range s.held {
				g.Scheduler.Reserve(page.lease.Host, -page.lease.Cost)
				g.Commit.ArchiveTry(page.result)
			}
		}
		return s.partition == p
	})
}

// siteOf returns the site of an origin, or nil. Of several logins in one domain, the one on the same origin or host wins.
func (g *Gate) siteOf(domain, origin string) (found *site) {
	u := urls.Split(origin)
	for _, s := range g.sites {
		switch {
		case s.url.Origin == origin:
			return s
		case s.domain != domain || s.url.Port != u.Port:
		case found == nil || s.url.Host == u.Host:
			found = s
		}
	}
	return found
}

// Holds reports whether an origin whose turn has come must wait for its login. The caller must then call Update.
func (g *Gate) Holds(h *partition.Host, o *partition.Origin) bool {
	s := g.siteOf(h.Domain.Name, o.Name)
	if s == nil {
		return false
	}
	s.add(place{h, o})
	if s.isOpen() {
		return false
	}
	o.AwaitsLogin, s.waiting = true, append(s.waiting, place{h, o})
	s.advance()
	return true
}

// Advance lets each login go on if what it waited for has happened. g may be nil.
func (g *Gate) Advance() {
	if g != nil {
		for _, s := range g.sites {
			s.advance()
		}
	}
}

// Busy reports whether pages wait only for the first page after a login. g may be nil.
func (g *Gate) Busy() bool {
	return g != nil && slices.ContainsFunc(g.sites, func(s *site) bool { return len(s.waiting) > 0 && s.machine.Phase() == login.LoggedIn })
}

// Describe adds to a Worker's lease what it needs of the login.
func (g *Gate) Describe(l *partition.Lease, m *wire.Lease) {
	s := g.siteOf(l.Host.Domain.Name, l.Origin.Name)
	if l.Entry.Kind == model.KindLogin {
		s = g.stepAt(l.Origin)
	}
	if s == nil {
		return
	}
	m.Login = &wire.LoginRequest{Url: s.table.URL}
	if l.Entry.Kind == model.KindLogin {
		step := s.machine.Step()
		m.Referrer, m.Login.Submit, m.Login.FindForm = step.Referrer, step.Form, s.machine.Phase() == login.FetchingForm
	}
	if l.Origin.Name == s.url.Origin && (l.Entry.Kind == model.KindLogin || l.Entry.Kind == model.KindRobots) {
		m.AllowPrivate, m.SeedOrigin = true, true // the user has named this origin
	}
}

// Retry lets the logins that have failed try again, and counts the URLs that are known to wait for them. g may be nil.
func (g *Gate) Retry() (queued int64) {
	if g == nil {
		return 0
	}
	for _, s := range g.sites {
		if !s.machine.Retry() {
			continue
		}
		s.secret, s.failures = 0, 0 // its file may have changed
		s.save()
		if h := s.partition.Host(s.url.Host); h != nil {
			s.add(place{h, h.Origin(s.url.Origin)})
		}
		for _, p := range s.places {
			queued += p.origin.Queued()
		}
		s.advance()
	}
	return queued
}

// Failure says why pages wait for a login that cannot be made, or is empty. g may be nil.
func (g *Gate) Failure() string {
	if g != nil {
		for _, s := range g.sites {
			if len(s.waiting) > 0 && s.problem() != "" {
				return s.problem()
			}
		}
	}
	return ""
}

// Problem says what is wrong with the login of a URL's site, or is empty. g may be nil.
func (g *Gate) Problem(u urls.Parts) string {
	if g == nil {
		return ""
	}
	if s := g.siteOf(urls.Domain(u.Host), u.Origin); s != nil {
		return s.problem()
	}
	return ""
}

// Notes returns what the operator should know of the logins. g may be nil.
func (g *Gate) Notes() (notes []string) {
	if g == nil {
		return nil
	}
	for _, s := range g.sites {
		switch {
		case s.problem() != "":
			notes = append(notes, s.problem())
		case s.withoutSelector > 0 && s.withSelector == 0:
			notes = append(notes, fmt.Sprintf("the login at %s worked, but logged_in (%q) has matched no page of this run, so they may be public pages",
				s.table.URL, s.table.LoggedIn))
		}
	}
	return notes
}
