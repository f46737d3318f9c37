package logingate

import (
	"cmp"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/login"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// site is one login, and the origins that depend on it.
type site struct {
	gate      *Gate
	table     *settings.Login
	url       urls.Parts
	domain    string
	partition *partition.State

	machine     *login.Machine
	stored      login.Record // as of the open commit
	secret      uint16       // the digest of its secrets; 0 until it is needed
	dropCookies bool         // the jar holds another user's login

	places  []place // whose pages or steps have come due; their hosts stay in memory while the partition is owned
	waiting []place // Invariant: those whose origin has AwaitsLogin set.

	// stepAt is the origin of the machine's step, from when LoginDue is set until the step's lease ends.
	stepAt      *partition.Origin
	lookingUp   bool   // the step's host is being read from the store
	failures    int    // of the step, in a row
	unreachable string // why the step's origin was parked

	held    []heldPage
	doubted map[string]bool // the URLs of pages that are being rendered; see login.Page

	withSelector, withoutSelector int // accepted HTML pages that logged_in does and does not match
}

type place struct {
	host   *partition.Host
	origin *partition.Origin
}

func (s *site) secretDigest() uint16 {
	if s.secret == 0 && s.gate.SecretDigest != nil {
		s.secret = s.gate.SecretDigest(s.table)
	}
	return s.secret
}

func (s *site) problem() string { return cmp.Or(s.machine.Problem(), s.unreachable) }

func (s *site) add(p place) {
	if !slices.Contains(s.places, p) {
		p.host.Residence.Pins++
		s.places = append(s.places, p)
	}
}

// save puts the machine's record into the open commit, if it has changed.
func (s *site) save() {
	if record := s.machine.Record(); record != s.stored {
		s.stored = record
		s.gate.Commit.Put(s.partition, append([]byte{partition.KeyLogin}, s.url.Origin...), record.Encode())
	}
}

// isOpen reports whether a page may be leased now.
func (s *site) isOpen() bool {
	isRendering := func(p place) bool { return p.origin.Rendering != nil && len(p.origin.Rendering.Pages) > 0 }
	return s.machine.Phase() == login.LoggedIn && (!s.machine.Fresh() || !s.hasLeasedPages() && !slices.ContainsFunc(s.places, isRendering))
}

func (s *site) hasLeasedPages() bool {
	isPage := func(l *partition.Lease) bool { return l.Entry.Kind != model.KindRobots && l.Subrequest == nil }
	return slices.ContainsFunc(s.places, func(p place) bool { return slices.ContainsFunc(p.origin.Leases, isPage) })
}

// advance brings the scheduler up to date with the machine.
func (s *site) advance() {
	if len(s.waiting) > 0 {
		s.machine.Start()
	}
	if len(s.waiting) > 0 && s.isOpen() {
		s.release()
	}
	// A step waits for the pages that are out. A late answer could else replace the new login's cookies with old ones.
	step := s.machine.Step()
	if step == nil || s.stepAt != nil || s.lookingUp || s.partition.Released || s.hasLeasedPages() {
		return
	}
	u := urls.Split(step.URL)
	if !s.partition.Knows(u.Host) {
		s.lookingUp = true
		s.gate.WithHost(s.partition, u.Host, func() {
			s.lookingUp = false
			s.advance()
		})
		return
	}
	h := s.gate.Scheduler.Host(s.partition, u.Host)
	if o := h.Origin(u.Origin); s.gate.stepAt(o) == nil { // else another login of the domain has a step there first
		s.add(place{h, o})
		s.stepAt, o.LoginDue = o, true
		s.gate.Scheduler.Update(h)
	}
}

// release lets the waiting origins go on. After a login, the page at which the last one ended goes first.
func (s *site) release() {
	for _, p := range s.waiting {
		front := p.origin.Front
		for i := range front {
			if s.machine.Fresh() && front[i].URL == s.machine.Culprit() {
				front[0], front[i] = front[i], front[0]
			}
		}
		p.origin.AwaitsLogin = false
		s.gate.Scheduler.Update(p.host)
	}
	s.waiting = s.waiting[:0]
}
