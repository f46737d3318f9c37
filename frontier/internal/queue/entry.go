// Package queue holds the frontier's entries in lanes: first in, first out, stored
// as chunks behind a cursor, with only a window of them in memory.
package queue

import (
	"bytes"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Entry is a URL that waits to be fetched.
type Entry struct {
	URL       string
	Seed      string
	Parent    string // for robots.txt: the origin that waits for it
	Depth     int
	Kind      model.Kind
	Requisite model.RequisiteType
	Flags     Flags
	// Verdict says why the rules keep it out. It is 0 except among the turned-away entries of package admission.
	Verdict uint8
	// RowsCounted says that the tables' counts have the rows of an earlier outcome of its URL. Flags has no bit left.
	RowsCounted bool
	Paging      Paging
	*More       // nil for a plain link, which most are
}

// Paging is an Entry's part in the paging of a table. The values are stored.
type Paging uint8

// The parts in paging.
const (
	NoPaging  Paging = iota
	NextPage         // an answer with rows has named it as the next page, or such a page has redirected to it
	BrokenOff        // a NextPage that no table could read, and that the tables' counts have as a break in the paging
)

// Flags mark an Entry. The bits are stored.
type Flags uint16

// The flags.
const (
	Seed          Flags = 1 << iota // given by the user
	Trusted                         // given by the user, and its host may have a private address
	SeedHop                         // a seed redirected to it
	Redirected                      // it goes ahead of the rest
	Sent                            // a task that may not be repeated has been, or is about to be, sent
	Suspect                         // it failed while its origin was answering others
	ExtraVisit                      // its URL already has an outcome and, with recrawl, a revisit: it costs no page
	Answer                          // not a request, but the robots.txt that its origin waits for
	Failed                          // its last try failed
	Nested                          // a requisite of a requisite that turned out to be a page
	Asked                           // a program or a table's paging asked for it, so it need not be in scope
	Requeued                        // it had finished, and was queued again
	SeedListed                      // a sitemap that is a seed lists it, directly or through indexes, so it need not be under a seed's prefix
	Delayed                         // a redirect's target that waits out a Retry-After in the queue of the host that redirected
	CountedFailed                   // a visit after one that failed: its host's Errors already counts its URL
	HopsOnly                        // not a request: only its Hops are left, and they wait for their outcomes
)

// More is what only some entries need.
type More struct {
	Tries    int
	At       int64 // when it joined a lane that makes it wait
	Answers  int64 // its origin's count of answers when it last failed
	Priority int
	TaskID   string
	Payload  []byte // a task as JSON, or an Answer's result

	Chain    []uint64 // fingerprints of the URLs that redirected to it, in order
	CookieAt int      // the length of Chain when a cookie last changed
	Hops     [][]byte // redirects of Chain whose outcomes wait for its end, from EncodeHop
	Referrer string   // the page that led to the first of those redirects; only with crawl.requisites

	ImportFolders string // for a module: wire.Result.ImportFolders of the page that led to it

	Visits int    // finished so far
	Level  int    // of its recrawl interval; before a first visit, how deep a sitemap, a frame, a module or a robots.txt hop lies
	Status int    // of the last visit
	Last   []byte // the last visit's wire.Visit
}

// Extend gives e a More of its own, which may then be changed.
func (e *Entry) Extend() *More {
	more := e.Extra()
	e.More = &more
	return e.More
}

// Extra returns e's More, or the zero one.
func (e *Entry) Extra() More {
	if e.More == nil {
		return More{}
	}
	return *e.More
}

// TaskEntry returns the entry for a task, given its JSON.
func TaskEntry(task *model.Task, payload []byte) Entry {
	return Entry{
		URL: task.URL, Seed: task.URL, Kind: model.KindTask,
		More: &More{Priority: task.Priority, TaskID: task.ID, Payload: payload},
	}
}

// Partition is the partition of e's host.
func (e *Entry) Partition() model.Partition { return urls.PartitionOf(urls.Split(e.URL).Host) }

// Cost is the number of outcomes that e will add to the page budgets.
func (e *Entry) Cost() int64 {
	switch {
	case e.Kind == model.KindRobots || e.Kind == model.KindSubrequest || e.Kind == model.KindLogin:
		return 0
	case e.More == nil:
		return 1
	case e.Visits > 0 || e.Flags&ExtraVisit != 0:
		return 0
	}
	return 1 + int64(len(e.Hops))
}

// ReferringPage is the page that led to e, or "" if none did.
func (e *Entry) ReferringPage() string {
	switch {
	case e.More != nil && e.Referrer != "":
		return e.Referrer
	case e.Flags&(Seed|SeedHop|Redirected) != 0 || e.Kind == model.KindSitemap || e.Kind == model.KindRobots || e.Kind == model.KindTask:
		return ""
	}
	return e.Parent
}

// Nesting is the number of sitemap indexes above a sitemap, or the level of a frame or a module.
func (e *Entry) Nesting() int {
	if e.More == nil || e.Visits > 0 {
		return 0
	}
	return e.Level
}

// Codec writes or reads a run of entries. The links of one page share their seed,
// parent and depth, so those are stored only where they change.
type Codec struct {
	seed, parent string
	depth        int
}

const (
	hasContext = 1 << iota
	hasMore
	kindShift        = iota
	flagShift        = kindShift + 3
	verdictShift     = flagShift + 16
	requisiteShift   = verdictShift + 8
	hasReferrer      = 1 << (requisiteShift + 4)
	rowsCounted      = hasReferrer << 1
	hasImportFolders = hasReferrer << 2
	pagingShift      = requisiteShift + 4 + 3
)

// Append adds e to b.
func (c *Codec) Append(b []byte, e *Entry) []byte {
	head := int64(e.Requisite)<<requisiteShift | int64(e.Verdict)<<verdictShift | int64(e.Flags)<<flagShift | int64(e.Kind)<<kindShift
	head |= int64(e.Paging) << pagingShift
	if e.RowsCounted {
		head |= rowsCounted
	}
	if e.More != nil {
		head |= hasMore
		if e.Referrer != "" {
			head |= hasReferrer
		}
		if e.ImportFolders != "" {
			head |= hasImportFolders
		}
	}
	// The parent is compared first, because it differs most often, and each comparison may miss the processor's cache.
	if e.Depth == c.depth && e.Parent == c.parent && e.Seed == c.seed {
		b = pack.Int(b, head)
	} else {
		*c = Codec{e.Seed, e.Parent, e.Depth}
		b = pack.Int(appendParent(pack.Text(pack.Int(b, head|hasContext), e.Seed), e), int64(e.Depth))
	}
	b = pack.Text(b, e.URL)
	if e.More != nil {
		b = e.append(b)
		if head&hasReferrer != 0 {
			b = pack.Text(b, e.Referrer)
		}
		if head&hasImportFolders != 0 {
			b = pack.Text(b, e.ImportFolders)
		}
	}
	return b
}

// Read takes the next entry from r. It keeps no reference to r's bytes.
func (c *Codec) Read(r *pack.Reader) Entry {
	head := r.Int()
	if head&hasContext != 0 {
		if seed := r.Bytes(); string(seed) != c.seed {
			c.seed = string(seed)
		}
		c.parent, c.depth = readParent(r, c.seed), int(r.Int())
	}
	e := Entry{
		URL: r.Text(), Seed: c.seed, Parent: c.parent, Depth: c.depth,
		Kind: model.Kind(head >> kindShift & 7), Flags: Flags(head >> flagShift), Verdict: uint8(head >> verdictShift),
		Requisite: model.RequisiteType(head >> requisiteShift & 15), RowsCounted: head&rowsCounted != 0, Paging: Paging(head >> pagingShift & 3),
	}
	if head&hasMore != 0 {
		e.More = readMore(r)
		if head&hasReferrer != 0 {
			e.Referrer = r.Text()
		}
		if head&hasImportFolders != 0 {
			e.ImportFolders = r.Text()
		}
	}
	return e
}

// appendParent leaves out the start that a parent shares with its seed, and gives that
// start's length as a negative number. Formats 1 and 2 always have the whole text.
func appendParent(b []byte, e *Entry) []byte {
	shared := strings.LastIndexByte(e.Seed, '/') + 1
	if shared == 0 || !strings.HasPrefix(e.Parent, e.Seed[:shared]) {
		return pack.Text(b, e.Parent)
	}
	return pack.Text(pack.Int(b, -int64(shared)), e.Parent[shared:])
}

func readParent(r *pack.Reader, seed string) string {
	ahead := *r
	if shared := -ahead.Int(); shared > 0 && shared <= int64(len(seed)) {
		*r = ahead
		return seed[:shared] + string(r.Bytes())
	}
	return r.Text()
}

// Decode reads a whole run.
func Decode(run []byte) ([]Entry, error) {
	var (
		codec   Codec
		entries []Entry
	)
	r := pack.Reader{Rest: run}
	for len(r.Rest) > 0 {
		entries = append(entries, codec.Read(&r))
	}
	return entries, r.Err
}

func (m *More) append(b []byte) []byte {
	for _, n := range [...]int{m.Tries, m.Priority, m.CookieAt, m.Visits, m.Level, m.Status} {
		b = pack.Int(b, int64(n))
	}
	b = pack.Int(pack.Int(b, m.At), m.Answers)
	b = pack.Text(pack.Text(pack.Text(b, m.TaskID), m.Payload), m.Last)
	b = pack.Int(b, int64(len(m.Chain)))
	for _, fingerprint := range m.Chain {
		b = pack.Int(b, int64(fingerprint))
	}
	b = pack.Int(b, int64(len(m.Hops)))
	for _, hop := range m.Hops {
		b = pack.Text(b, hop)
	}
	return b
}

func readMore(r *pack.Reader) *More {
	m := new(More)
	for _, n := range [...]*int{&m.Tries, &m.Priority, &m.CookieAt, &m.Visits, &m.Level, &m.Status} {
		*n = int(r.Int())
	}
	m.At, m.Answers = r.Int(), r.Int()
	m.TaskID, m.Payload, m.Last = r.Text(), clone(r.Bytes()), clone(r.Bytes())
	for range r.Count() {
		m.Chain = append(m.Chain, uint64(r.Int()))
	}
	for range r.Count() {
		m.Hops = append(m.Hops, clone(r.Bytes()))
	}
	return m
}

func clone(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return bytes.Clone(b)
}
