package partition

import (
	"errors"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Dormancy is what a partition keeps in memory in place of its dormant hosts, which are
// only in the store. Package residency moves the hosts in and out.
type Dormancy struct {
	// On says that hosts may be dormant. It is stored, and is never turned off again.
	On bool
	// Tenure tells this adoption of the partition from every other. See Host.appendTransient.
	Tenure int64
	// Work sums the dormant hosts, for each state of the node's budget.
	Work     [BudgetStates]Workload
	Arrivals Arrivals

	// absent has the names that a Lookup found no host for, with their domains as stored.
	// Invariant: it is cleared when a host leaves, since that host's domain may have changed.
	absent map[string]*Domain
}

// BudgetState says whether the node has pages of crawl.max_pages left. That can change
// many times a second, so whatever depends on it is worked out for both states.
type BudgetState uint8

// The states of a node's budget.
const (
	BudgetLeft BudgetState = iota
	BudgetExhausted
	BudgetStates // their number
)

// Workload sums what some hosts mean for the end of the run.
type Workload struct {
	ActiveHosts   int64 // they keep the run going
	ActiveURLs    int64 // of those hosts, but for the ParkedURLs
	ParkedURLs    int64 // they wait for a parked origin, for robots.txt or for the end of a long outage
	BlockedURLs   int64
	NeverAnswered int64 // parked origins that have never served a page, and whose hosts may be asked
	FaultyHosts   int64 // they wait because of an own fault
}

// Add adds other to w, or with sign -1 takes it out.
func (w *Workload) Add(other Workload, sign int64) {
	w.ActiveHosts += sign * other.ActiveHosts
	w.ActiveURLs += sign * other.ActiveURLs
	w.ParkedURLs += sign * other.ParkedURLs
	w.BlockedURLs += sign * other.BlockedURLs
	w.NeverAnswered += sign * other.NeverAnswered
	w.FaultyHosts += sign * other.FaultyHosts
}

// Residence is what package residency notes on a host.
type Residence struct {
	Pins     int16 // parts that need the host to stay in memory, beside its leases and reads
	Dormant  bool  // this is the host as it is in the store, and it is not in State.Hosts
	Leaving  bool  // it may be dropped; the next flush of the host clears this
	Partial  bool  // the store has no record of it, or one without its transient state
	Replayed bool  // it is on a list of changes that is replayed again and again, so it stays
}

// Knows reports whether memory can tell if the partition has the named host. Only then may the host be added.
func (s *State) Knows(name string) bool {
	return !s.Dormancy.On || s.byName[name] != nil || s.Dormancy.absent[name] != nil
}

// StartDormancy lets hosts become dormant. It adds to ops what a Lookup needs of the domains.
func (s *State) StartDormancy(ops storage.Ops) storage.Ops {
	s.Dormancy.On = true
	for _, h := range s.Hosts {
		ops = h.Domain.flushRecord(ops)
	}
	return ops.Put([]byte{KeyDomain}, []byte{1})
}

// flushRecord stores the number of the domain's hosts, and whether it has cookies, if those have changed.
func (d *Domain) flushRecord(ops storage.Ops) storage.Ops {
	if d.recorded {
		return ops
	}
	d.recorded = true
	return ops.Put(append([]byte{KeyDomain}, d.Name...), pack.Bool(pack.Int(nil, int64(d.hosts)), d.JarStored))
}

func readDomain(store storage.Reader, p model.Partition, name string) (*Domain, error) {
	value, err := store.Get(p, append([]byte{KeyDomain}, name...))
	if value == nil || err != nil {
		return &Domain{Name: name}, err
	}
	r := pack.Reader{Rest: value}
	return &Domain{Name: name, hosts: int(r.Int()), JarStored: r.Bool(), recorded: true}, r.Err
}

// DropDormant takes the hosts that are marked as Dormant out of memory.
func (s *State) DropDormant() {
	s.Dormancy.absent = nil
	s.Hosts = slices.DeleteFunc(s.Hosts, func(h *Host) bool {
		if !h.Residence.Dormant {
			return false
		}
		delete(s.byName, h.Name)
		h.Domain.resident--
		if h.Domain.resident == 0 {
			delete(s.domains, h.Domain.Name)
		}
		return true
	})
	if len(s.Hosts) < cap(s.Hosts)/3 {
		s.shrink()
	}
}

// shrink frees the memory that the maps kept for hosts that are now dormant. A map stays as large as it ever was,
// and the partitions are largest at different times, so together the maps would have room for far more hosts than the node's limit.
func (s *State) shrink() {
	s.Hosts = slices.Clone(s.Hosts)
	s.byName, s.domains = make(map[string]*Host, len(s.Hosts)), map[string]*Domain{}
	for _, h := range s.Hosts {
		s.byName[h.Name], s.domains[h.Domain.Name] = h, h.Domain
	}
}

// StoredHosts is a run of hosts as the store has them, in the order of their names.
type StoredHosts struct {
	Hosts []*Host // they have no Domain
	More  bool    // others follow
}

// ReadHosts reads up to limit hosts whose names come after a name. It may run on any goroutine.
func (s *State) ReadHosts(store storage.Reader, after string, limit int) (run StoredHosts, err error) {
	var damaged error
	from := append(append([]byte{KeyHost}, after...), 0)
	err = store.Scan(s.ID, []byte{KeyHost}, from, func(key, value []byte) bool {
		run.More = len(run.Hosts) == limit
		if run.More {
			return false
		}
		var h *Host
		h, damaged = s.decodeDormant(string(key[1:]), value)
		run.Hosts = append(run.Hosts, h)
		return damaged == nil
	})
	return run, errors.Join(err, damaged)
}

// Last is the name of the last host of a run that is not empty.
func (r StoredHosts) Last() string { return r.Hosts[len(r.Hosts)-1].Name }

func (s *State) decodeDormant(name string, record []byte) (*Host, error) {
	h, r := s.newHost(name), pack.Reader{Rest: record}
	h.Residence.Dormant = true
	h.read(&r)
	return h, r.Err
}

// Lookup reads some hosts of one partition, with their domains.
type Lookup struct {
	State *State
	Names []string // it may repeat some

	hosts   []*Host
	domains map[string]*Domain // by the name of the host
}

// Do reads the store. It may run on any goroutine.
func (l *Lookup) Do(store storage.Reader) error {
	l.domains = make(map[string]*Domain, len(l.Names))
	for _, name := range l.Names {
		if l.domains[name] != nil {
			continue
		}
		name = strings.Clone(name) // or the host would keep a whole URL in memory
		record, err := store.Get(l.State.ID, append([]byte{KeyHost}, name...))
		if record != nil && err == nil {
			var h *Host
			h, err = l.State.decodeDormant(name, record)
			l.hosts = append(l.hosts, h)
		}
		if err == nil {
			l.domains[name], err = readDomain(store, l.State.ID, urls.Domain(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Apply makes the partition know all the names. It passes each dormant host to returned,
// which must clear its Residence.Dormant.
func (l *Lookup) Apply(returned func(*Host)) {
	s := l.State
	for _, h := range l.hosts {
		if s.byName[h.Name] == nil {
			s.insert(h, l.domains[h.Name])
			returned(h)
		}
	}
	const maxAbsent = 256 // of earlier Lookups
	if s.Dormancy.absent == nil || len(s.Dormancy.absent) > maxAbsent {
		s.Dormancy.absent = map[string]*Domain{}
	}
	for name, d := range l.domains {
		if s.byName[name] == nil {
			s.Dormancy.absent[name] = d
		}
	}
}
