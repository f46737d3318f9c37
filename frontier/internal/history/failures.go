package history

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/recordlog"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// listStep bounds the records that one call of ListFailures reads, beyond one segment.
const listStep = 10_000

// FailedAs reports whether the record is a failure that filter matches.
func (r *Record) FailedAs(filter *api.FailureFilter) bool {
	return r.Failed() && filter.MatchesKind(r.Status, r.ErrorKind) &&
		(filter.URL == "" || filter.URL == r.Entry.URL) &&
		(filter.Task == "" || filter.Task == r.Entry.Extra().TaskID) &&
		(filter.Host == "" || filter.Host == urls.Split(r.Entry.URL).Host)
}

// listing collects a page of one partition's failures. Like a scan, it takes the records
// that have keys of their own, and then the log.
type listing struct {
	query api.FailureQuery
	page  api.FailurePage
	read  int
}

// place is where a listing goes on: at a fingerprint among the keys if segment is
// negative, and otherwise at a record's number in that segment of the log.
type place struct {
	segment int64
	at      uint64
}

const placeFormat = "%d.%d"

// ListFailures returns failures from query.After on. The page's Next is empty at the partition's end.
func (f Finder) ListFailures(store storage.Reader, query api.FailureQuery) (api.FailurePage, error) {
	l, from := listing{query: query}, place{segment: -1}
	if query.After != "" {
		if _, err := fmt.Sscanf(query.After, placeFormat, &from.segment, &from.at); err != nil {
			return api.FailurePage{}, nil //nolint:nilerr // no page ever named this place, so nothing follows it
		}
	}
	var err error
	if from.segment < 0 {
		err = l.readKeys(store, f.partition, from.at)
		from = place{}
	}
	for ; err == nil && l.page.Next == "" && from.segment < f.Log.Segments(); from = (place{segment: from.segment + 1}) {
		err = l.readSegment(store, f.partition, from)
	}
	return l.page, err
}

// stopsAt ends the page before the record at next, if the page is full or has cost enough.
func (l *listing) stopsAt(next place) bool {
	l.read++
	if len(l.page.Failures) >= l.query.Limit || l.read > listStep {
		l.page.Next = fmt.Sprintf(placeFormat, next.segment, next.at)
	}
	return l.page.Next != ""
}

func (l *listing) readKeys(store storage.Reader, p model.Partition, from uint64) error {
	var damaged error
	err := store.Scan(p, []byte{partition.KeyRecord}, recordKey(from), func(key, value []byte) bool {
		if l.stopsAt(place{-1, binary.BigEndian.Uint64(key[1:])}) {
			return false
		}
		var r *Record
		r, damaged = decodeFound(value, nil)
		if damaged == nil && r != nil && r.FailedAs(&l.query.FailureFilter) {
			l.add(r)
		}
		return damaged == nil
	})
	return errors.Join(err, damaged)
}

func (l *listing) readSegment(store storage.Reader, p model.Partition, from place) error {
	segment, err := recordlog.Read(store, p, from.segment)
	var count uint64
	for fingerprint, value := range segment.All {
		count++
		if count <= from.at {
			continue
		}
		if l.stopsAt(place{from.segment, count - 1}) {
			break
		}
		r, err := Decode(value)
		if err != nil {
			return err
		}
		if !r.FailedAs(&l.query.FailureFilter) {
			continue
		}
		later, err := store.Get(p, recordKey(fingerprint))
		if err != nil {
			return err
		}
		if later == nil {
			l.add(&r)
		}
	}
	return err
}

func (l *listing) add(r *Record) {
	e := &r.Entry
	l.page.Failures = append(l.page.Failures, model.Outcome{
		URL: e.URL, Status: r.Status, FetchedAt: time.Unix(0, r.At).UTC(), Depth: e.Depth, Seed: e.Seed, Parent: e.Parent,
		Node: r.Node, Error: r.Error, ErrorKind: r.ErrorKind, Task: e.Extra().TaskID,
	})
}
