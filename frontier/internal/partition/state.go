// Package partition is the data that the parts of a frontier work on: each partition's
// hosts, their origins and queues, and the form in which those are stored. It decides
// nothing. Start with [State], then [Host] and [Origin].
package partition

import (
	"cmp"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Gate says what an owned partition may do. See frontier.Gate.
type Gate struct{ Fetch, Direct, Frozen bool }

// State is one partition's hosts and totals.
type State struct {
	ID    model.Partition
	Epoch uint64
	Gate  Gate
	// Released is set once the node has given the partition up. A read that ends
	// later must change nothing, since no commit would store the change.
	Released bool
	// AdoptedAt is when this node took the partition over, if an earlier owner may
	// have fetched for it; else 0. Each host's first delay counts from then.
	AdoptedAt clock.Instant

	Hosts   []*Host // those in memory, in the order in which they came
	byName  map[string]*Host
	domains map[string]*Domain
	Leased  int // the sum of its hosts' Leased

	Counts      status.Counts
	Pages       int64 // outcomes that count towards max_pages
	Unscheduled bool  // some URLs finished while recrawl was off, so they have no revisit
	// PassStart identifies the pass over all pages that Counts.LastRevisit is about.
	PassStart clock.Instant

	Writers   []Writer
	Selectors Selectors

	Dormancy  Dormancy
	Review    Review
	Unflushed Unflushed
}

// Review says whether a partition's entries agree with the rules. Package admission keeps it.
//
// Invariant: Rules and Need are stored in the same commit. So unless Need says otherwise,
// every queued and turned-away entry has been judged by the rules that Rules names.
type Review struct {
	Rules uint64 // their digest
	Need  ReviewNeed
	Since clock.Instant // when the need arose; not stored
}

// ReviewNeed is how much of a partition must be judged again. The numbers are stored.
type ReviewNeed uint8

// The needs, from least to most.
const (
	NoReview         ReviewNeed = iota
	ReviewTurnedAway            // a seed has widened the scope, or a turned-away link was queued by another way
	ReviewAll                   // the rules have changed
)

// Unflushed is what the next commit must store of a partition. Package commit keeps it.
type Unflushed struct {
	Listed bool // the partition is in the next commit
	Hosts  []*Host
	Ops    storage.Ops
}

// New returns a partition without hosts.
func New(id model.Partition) *State {
	return &State{ID: id, byName: map[string]*Host{}, domains: map[string]*Domain{}}
}

// Host returns the named host, or nil if it is not in memory. See [State.Knows].
func (s *State) Host(name string) *Host { return s.byName[name] }

// HasHosts reports whether the partition has any host, in memory or dormant.
func (s *State) HasHosts() bool { return len(s.Hosts) > 0 || s.Dormancy.On }

// HasFailures reports whether the named host may have failed URLs, or any host if name is empty.
func (s *State) HasFailures(name string) bool {
	if s.Dormancy.On && (name == "" || urls.PartitionOf(name) == s.ID && !s.Knows(name)) {
		return true
	}
	return slices.ContainsFunc(s.Hosts, func(h *Host) bool { return h.Errors > 0 && (name == "" || name == h.Name) })
}

// HostsInDomainOf counts the hosts in the registrable domain of a host that the partition does not have. It is 0 unless s.Knows(host).
func (s *State) HostsInDomainOf(host string) int {
	if d := cmp.Or(s.domains[urls.Domain(host)], s.Dormancy.absent[host]); d != nil && s.Knows(host) {
		return d.hosts
	}
	return 0
}

// AddHost adds a host that the partition is known not to have. It keeps name.
func (s *State) AddHost(name string) *Host {
	if !s.Knows(name) {
		panic("partition: " + name + " may be dormant, and a new host would overwrite its record")
	}
	h := s.newHost(name)
	h.Residence.Partial = true
	s.insert(h, s.Dormancy.absent[name])
	delete(s.Dormancy.absent, name)
	h.Domain.hosts++
	h.Domain.recorded = false
	return h
}

func (s *State) newHost(name string) *Host {
	return &Host{Name: name, Partition: s, DelayOverride: -1, Schedule: Schedule{Index: -1}}
}

// insert puts h into memory. stored is its domain as the store has it, or nil; one that is in memory is newer.
func (s *State) insert(h *Host, stored *Domain) {
	domainName := urls.Domain(h.Name)
	h.Domain = s.domains[domainName]
	if h.Domain == nil {
		h.Domain = cmp.Or(stored, &Domain{Name: domainName})
		s.domains[h.Domain.Name] = h.Domain
	}
	h.Domain.resident++
	s.byName[h.Name], s.Hosts = h, append(s.Hosts, h)
}

// Table holds the partitions that a node owns, by number. The others are nil.
type Table [model.Partitions]*State

// Of returns the partition of a host, or nil if the node does not own it.
func (t *Table) Of(host string) *State { return t[urls.PartitionOf(host)] }

// All yields the owned partitions.
func (t *Table) All(yield func(*State) bool) {
	for _, s := range t {
		if s != nil && !yield(s) {
			return
		}
	}
}

// CountHosts counts the hosts in memory.
func (t *Table) CountHosts() (n int) {
	for s := range t.All {
		n += len(s.Hosts)
	}
	return n
}

// Hosts yields the hosts in memory of all owned partitions.
func (t *Table) Hosts(yield func(*Host) bool) {
	for s := range t.All {
		for _, h := range s.Hosts {
			if !yield(h) {
				return
			}
		}
	}
}

// Direct returns partition p if from may add entries to it at once, and nil if they must go through from's outbox.
func (t *Table) Direct(from *State, p model.Partition) *State {
	if to := t[p]; to == from || to != nil && to.Gate.Direct && !to.Gate.Frozen {
		return to
	}
	return nil
}
