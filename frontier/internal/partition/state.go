// Package partition is the data that the parts of a frontier work on: each partition's
// hosts, their origins and queues, and the form in which those are stored. It decides
// nothing. Start with [State], then [Host] and [Origin].
package partition

import (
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

	Hosts   []*Host // in the order in which they became known
	byName  map[string]*Host
	domains map[string]*Domain
	Leased  int // the sum of its hosts' Leased

	Counts      status.Counts
	Pages       int64 // outcomes that count towards max_pages
	Unscheduled bool  // some URLs finished while recrawl was off, so they have no revisit
	// PassStart identifies the pass over all pages that Counts.LastRevisit is about.
	PassStart clock.Instant

	Writers []Writer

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

// Host returns the named host, or nil.
func (s *State) Host(name string) *Host { return s.byName[name] }

// HasFailures reports whether the named host has failed URLs, or any host if name is empty.
func (s *State) HasFailures(name string) bool {
	return slices.ContainsFunc(s.Hosts, func(h *Host) bool { return h.Errors > 0 && (name == "" || name == h.Name) })
}

// HostsInDomain counts the known hosts of a registrable domain.
func (s *State) HostsInDomain(name string) int {
	if d := s.domains[name]; d != nil {
		return d.hosts
	}
	return 0
}

// AddHost adds a host that the partition does not have. It keeps name.
func (s *State) AddHost(name string) *Host {
	domainName := urls.Domain(name)
	d := s.domains[domainName]
	if d == nil {
		d = &Domain{Name: domainName}
		s.domains[domainName] = d
	}
	d.hosts++
	h := &Host{Name: name, Partition: s, Domain: d, DelayOverride: -1, Schedule: Schedule{Index: -1}}
	s.byName[name], s.Hosts = h, append(s.Hosts, h)
	return h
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

// Hosts yields the hosts of all owned partitions.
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
