package frontier

import (
	"fmt"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Totals are a Frontier's counts, cheap enough for every heartbeat.
type Totals struct {
	status.Counts
	Pages  int64 // outcomes that count towards max_pages
	Spent  int64 // those of them since New: the unit of Allow
	Outbox int64
	Outage string // the fault of our own for which hosts are waiting, if any
}

// Totals sums the owned partitions.
func (f *Frontier) Totals() Totals {
	t := Totals{Spent: f.scheduler.Spent(), Outbox: f.outbox.Len(), Outage: f.scheduler.Outage()}
	for s := range f.table.All {
		status.AddCounts(&t.Counts, &s.Counts)
		t.Pages += s.Pages
	}
	f.residency.AddMendable(&t.Mendable)
	t.Queued += f.admission.Candidates().Len() // some will turn out to be known, but a crawl that has any is not finished
	t.RepeatVisits = max(0, t.Done-t.Pages)
	t.Rendering.Waiting = int64(f.rendering.Waiting())
	t.Rendering.Open = int64(f.rendering.Pages.Len()) - t.Rendering.Waiting
	for l := range f.scheduler.Leases() {
		t.InFlight++
		if l.Entry.Kind == model.KindTask {
			t.Tasks.Processing++
			t.Tasks.Queued--
		}
	}
	return t
}

// Report fills in the part of a status that comes from this Frontier.
func (f *Frontier) Report(now time.Time) status.Status {
	f.clock.Set(now)
	s := f.hostReport.Status()
	s.TurnedAway, s.Selectors = f.TurnedAway(), f.Selectors()
	s.Counts, s.RecentErrors = f.Totals().Counts, f.history.Latest()
	if cause := f.scheduler.Outage(); cause != "" {
		s.Notes = append(s.Notes, "requests fail on our side, and their URLs stay queued: "+cause)
	}
	s.LoginFailure = f.logins.Failure()
	s.Notes = append(s.Notes, f.logins.Notes()...)
	if f.scheduler.InOutage() {
		s.LimitedBy, s.SecondsLeft = status.ByOutage, 0 // nobody knows when it will end
	}
	return s
}

// TurnedAway returns the hosts and folders that most of the links which the rules keep out lead to.
func (f *Frontier) TurnedAway() []status.Destination { return f.admission.Destinations() }

// Selectors says what the selectors of the [extract] settings have found in the owned partitions.
func (f *Frontier) Selectors() (sum []status.SelectorCounts) {
	for s := range f.table.All {
		sum = status.AddSelectors(sum, s.Selectors.Counts...)
	}
	return sum
}

// Host describes a host of an owned partition. See [Frontier.WithHost].
func (f *Frontier) Host(now time.Time, name string) (status.HostInfo, error) {
	f.clock.Set(now)
	h := f.table.Of(name).Host(name)
	if h == nil {
		return status.HostInfo{}, fmt.Errorf("%w: the crawl has no URL of the host %q", api.ErrNotFound, name)
	}
	return f.hostReport.Describe(h), nil
}

// Why takes what memory knows of a URL in an owned partition. The function that it
// returns completes the answer from the store, once CommitNumber is on disk; the
// answer's Chain has the parent only.
func (f *Frontier) Why(now time.Time, url string) func(storage.Reader) (api.Why, error) {
	f.clock.Set(now)
	why, page := f.urlReport.Why(queue.Entry{URL: url, Parent: url}), urls.WithoutRoute(url)
	if f.renders || page == url {
		return why
	}
	// Without a browser a route is no page of its own, unless an earlier run with one has queued it.
	trace := f.admission.Of(f.table.Of(urls.Split(url).Host)).Trace(queue.Entry{URL: url})
	whyPage := f.urlReport.Why(queue.Entry{URL: page, Parent: page})
	return func(store storage.Reader) (api.Why, error) {
		if traces, err := trace(store); err != nil {
			return api.Why{}, err
		} else if traces[0].Seen {
			return why(store)
		}
		return whyPage(store)
	}
}

// WhyLink is Why for a link at a depth. checked says that it would be requested only as a link check.
func (f *Frontier) WhyLink(now time.Time, link model.Link, depth int) (why func(storage.Reader) (api.Why, error), checked bool) {
	f.clock.Set(now)
	e := queue.Entry{URL: string(link.URL), Kind: link.Kind, Depth: depth}
	if scope.SameSite(e.URL, link.SeedSitemap) {
		e.Flags = queue.SeedListed
	}
	return f.urlReport.Predict(e)
}

// Failures is like Why, for a page of the failures in an owned partition. It returns nil if the partition has none.
func (f *Frontier) Failures(p model.Partition, query api.FailureQuery) func(storage.Reader) (api.FailurePage, error) {
	s := f.table[p]
	if !s.HasFailures(query.Host) {
		return nil
	}
	finder := f.history.Finder(s)
	return func(store storage.Reader) (api.FailurePage, error) { return finder.ListFailures(store, query) }
}

// Known is like Why, and counts the URLs and the tasks among some seeds that the owned partitions
// already have. Unless needsStore is set, count may be called at once, and with nil.
func (f *Frontier) Known(batches []*wire.LinkBatch) (count func(storage.Reader) (api.Added, error), needsStore bool) {
	var seeds [model.Partitions][]queue.Entry
	for _, batch := range batches {
		entries, _ := queue.Decode(batch.Entries) // Receive refuses a batch that cannot be read
		p := batch.Partition % model.Partitions
		seeds[p] = append(seeds[p], f.applyRoutes(entries)...)
	}
	return f.urlReport.Known(&seeds)
}

// Task is like Why, for the id of a task in any owned partition.
func (f *Frontier) Task(id string) (func(storage.Reader) (model.TaskInfo, error), error) {
	return f.urlReport.Task(id)
}

// Writers counts the outcomes of the owned partitions by the node that wrote them, and says how many this node has kept.
func (f *Frontier) Writers() []*wire.Writer { return f.outcomes.Tally.Writers(f.table) }
