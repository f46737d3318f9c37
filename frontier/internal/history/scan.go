package history

import (
	"bytes"
	"errors"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/recordlog"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	scanStep = 2000 // records with keys of their own in one read
	// scansAtOnce is how many reads the scans may have open. Reads of other kinds do not count:
	// a busy crawl always has many of those, and would never let a scan go on.
	scansAtOnce = 16
)

// Visitor says what a scan looks for, and what to do with it.
type Visitor struct {
	// Wants may run on any goroutine.
	Wants func(*Record) bool
	// Visit is given the latest record of each wanted URL, once. The URL's host is in memory then.
	Visit func(*partition.State, *Record)
	// Done, if set, runs when the scan has reached its end.
	Done func(*partition.State)
	// FromSegment leaves out the log's older segments. It comes from [History.OpenSegment].
	FromSegment int64
}

// scan walks a partition's records, a step at a time.
type scan struct {
	visitor     Visitor
	position    position
	afterCommit uint64 // its first read waits for this flush, so that it sees every record
	reading     bool
}

// position is how far a scan has come. The keys go before the log: a URL that Visit
// takes from the log gets a key, and so would be met twice in the other order.
type position struct {
	stage        stage
	key          []byte // the next one, in stageKeys
	segment, end int64  // the next one, in stageLog, and the first that is not scanned
}

type stage uint8

const (
	stageKeys stage = iota
	stageLog
	stageDone
)

// Scan starts a scan of a partition that has none. AdvanceScans moves it on.
func (h *History) Scan(s *partition.State, v Visitor) {
	p := h.partitions[s.ID]
	p.scan = &scan{visitor: v, position: p.start(), afterCommit: h.commit.Number()}
	p.scan.position.segment = v.FromSegment
	h.scanning++
}

// OpenSegment returns the segment of a partition's log that takes the next record.
func (h *History) OpenSegment(s *partition.State) int64 { return h.partitions[s.ID].log.Segments() - 1 }

// Scanning reports whether any partition has a scan.
func (h *History) Scanning() bool { return h.scanning > 0 }

// IsScanning reports whether s has a scan.
func (h *History) IsScanning(s *partition.State) bool { return h.partitions[s.ID].scan != nil }

func (h *History) endScan(p *Partition) {
	if p.scan != nil {
		p.scan = nil
		h.scanning--
	}
}

// AdvanceScans keeps a few scans reading.
func (h *History) AdvanceScans() {
	if !h.Scanning() {
		return
	}
	for _, p := range &h.partitions {
		if h.scanReads >= scansAtOnce || h.commit.Full() {
			return
		}
		if p == nil || p.scan == nil || p.scan.reading || p.state.Gate.Frozen || p.scan.afterCommit > h.commit.Flushed() {
			continue
		}
		p.scan.reading = true
		h.scanReads++
		r := &scanRead{history: h, partition: p, step: step{partition: p.state.ID, wants: p.scan.visitor.Wants, position: p.scan.position}}
		if p.state.Dormancy.On {
			r.hosts = &partition.Lookup{State: p.state}
		}
		h.reads.Add(r)
	}
}

// step reads on from a position.
type step struct {
	partition model.Partition
	wants     func(*Record) bool
	position  position
	found     []Record
}

func (s *step) Do(store storage.Reader) error {
	if s.position.stage == stageKeys {
		// A read may wait behind a commit, so the one that ends the keys also takes the first segment.
		if err := s.readKeys(store); err != nil || s.position.stage == stageKeys {
			return err
		}
	}
	return s.readSegment(store)
}

func (s *step) readKeys(store storage.Reader) error {
	var damaged error
	from, count := s.position.key, 0
	s.position.stage = stageLog
	err := store.Scan(s.partition, []byte{partition.KeyRecord}, from, func(key, value []byte) bool {
		count++
		if count > scanStep {
			s.position.stage, s.position.key = stageKeys, bytes.Clone(key)
			return false
		}
		if len(value) == 0 {
			return true
		}
		var r Record
		r, damaged = Decode(value)
		if damaged == nil && s.wants(&r) {
			s.found = append(s.found, r)
		}
		return damaged == nil
	})
	return errors.Join(err, damaged)
}

func (s *step) readSegment(store storage.Reader) error {
	segment, err := recordlog.Read(store, s.partition, s.position.segment)
	s.position.segment++
	if s.position.segment == s.position.end {
		s.position.stage = stageDone
	}
	for fingerprint, value := range segment.All {
		r, err := Decode(value)
		if err != nil {
			return err
		}
		if !s.wants(&r) {
			continue
		}
		if later, err := store.Get(s.partition, recordKey(fingerprint)); err != nil {
			return err
		} else if later == nil {
			s.found = append(s.found, r)
		}
	}
	return err
}

// scanRead is a step of a partition's scan.
type scanRead struct {
	step
	history   *History
	partition *Partition
	hosts     *partition.Lookup // of the records found; nil if none can be dormant
}

func (r *scanRead) Do(store storage.Reader) error {
	if err := r.step.Do(store); err != nil || r.hosts == nil {
		return err
	}
	for i := range r.found {
		r.hosts.Names = append(r.hosts.Names, urls.Split(r.found[i].Entry.URL).Host)
	}
	return r.hosts.Do(store)
}

func (r *scanRead) Apply() {
	r.history.scanReads--
	s, running := r.partition.state, r.partition.scan
	if s.Released {
		return
	}
	running.reading = false
	if s.Gate.Frozen {
		return // the step is read again if the partition stays here
	}
	if r.hosts != nil {
		r.history.InstallHosts(r.hosts)
	}
	for i := range r.found {
		running.visitor.Visit(s, &r.found[i])
	}
	running.position = r.position
	if r.position.stage != stageDone {
		return
	}
	r.history.endScan(r.partition)
	if running.visitor.Done != nil {
		running.visitor.Done(s)
	}
}

// Each visits every record of a partition that is not owned yet, also those that a later one overrules.
func (p *Partition) Each(store storage.Reader, visit func(*Record)) error {
	s := step{partition: p.state.ID, position: p.start(), wants: func(r *Record) bool {
		visit(r)
		return false
	}}
	for s.position.stage != stageDone {
		if err := s.Do(store); err != nil {
			return err
		}
	}
	return nil
}

func (p *Partition) start() position {
	return position{key: []byte{partition.KeyRecord}, end: p.log.Segments()}
}
