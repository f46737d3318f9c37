package frontier

import (
	"cmp"
	"crypto/rand"
	"io"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/cache"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/dispatch"
	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/logingate"
	"github.com/troupe-crawler/troupe/frontier/internal/outbox"
	"github.com/troupe-crawler/troupe/frontier/internal/outcomes"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/renderqueue"
	"github.com/troupe-crawler/troupe/frontier/internal/report"
	"github.com/troupe-crawler/troupe/frontier/internal/residency"
	"github.com/troupe-crawler/troupe/frontier/internal/results"
	"github.com/troupe-crawler/troupe/frontier/internal/review"
	"github.com/troupe-crawler/troupe/frontier/internal/robotstxt"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/frontier/internal/secondstage"
	"github.com/troupe-crawler/troupe/frontier/internal/subrequests"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Options configure a Frontier.
type Options struct {
	Config  settings.Config
	Node    string                  // this node's name, for outcomes
	Once    bool                    // revisit only what is due at the start
	Cookies map[string]*cookies.Jar // to start from, by registrable domain
	// NodeID and Kept are this node's id and what its store says of its output. Without an id, outcomes are not tallied.
	NodeID string
	Kept   storage.Kept
	// LastSerial is that of the node's last committed outcome. It matters only with output.upload.
	LastSerial storage.Serial
	// Resumed says that an earlier Frontier of this node may have sent requests to hosts that it never committed.
	Resumed bool
	// FirstLease must be above every lease id that an earlier Frontier of this node gave out.
	FirstLease uint64
	// Excludes are the operator's patterns, which count like those of crawl.exclude.
	Excludes []string
	// SecretDigest, if set, gives a short digest of a [[host]] table's secrets, or 0 if it cannot. The digest
	// is stored after a 401 or 403, so that a run with other secrets can say that a retry may help.
	SecretDigest func(*settings.Host) uint16
	// LoginDigest is the same for a [[login]] table. A login that has failed is tried again once the digest changes.
	LoginDigest func(*settings.Login) uint16
	// OneLoginTry gives a login no second try. It is for a caller that stores nothing, and so cannot count tries across runs.
	OneLoginTry bool
	// Random gives each new partition the key of its fingerprints. Nil is crypto/rand; a simulation gives a seeded source.
	Random io.Reader
	// ResidentHosts is the number of hosts in memory above which some become dormant; 0 is the default. A simulation gives very few.
	ResidentHosts int
}

// Frontier holds the partitions that a node owns.
type Frontier struct {
	resumed bool
	renders bool
	clock   *clock.Clock
	table   *partition.Table
	commit  *commit.Builder
	reads   *reads.Queue
	encoder *encoder

	scheduler  *scheduler.Scheduler
	admission  *admission.Admission
	cache      *cache.Cache
	outbox     *outbox.Outbox
	history    *history.History
	robots     *robotstxt.Requests
	outcomes   *outcomes.Recorder
	dispatcher *dispatch.Dispatcher
	results    *results.Handler
	rendering  *secondstage.Stage
	logins     *logingate.Gate // nil without a [[login]]
	reviewer   *review.Reviewer
	residency  *residency.Manager
	hostReport *report.Hosts
	urlReport  *report.URLs
}

// New returns a Frontier without partitions.
func New(now time.Time, o Options) (_ *Frontier, err error) {
	cfg, token := &o.Config, robots.Token(o.Config.Fetch.UserAgent)
	f := &Frontier{resumed: o.Resumed, clock: clock.New(now), table: new(partition.Table), commit: commit.New(), reads: new(reads.Queue)}
	f.renders = settings.Renders(cfg.Render)

	// Each part is given only parts that come before it.
	f.scheduler = scheduler.New(scheduler.Options{Config: cfg, Once: o.Once, FirstLease: o.FirstLease}, f.clock, f.table, f.commit)
	f.cache = cache.New(cache.Options{RobotsToken: token, Cookies: cfg.Fetch.Cookies, UserJars: o.Cookies}, f.scheduler, f.reads)
	f.encoder = &encoder{cache: f.cache}
	f.outbox = outbox.New(f.commit, f.reads)
	f.history = history.New(f.commit, f.reads)
	f.admission, err = admission.New(admission.Options{Config: cfg, Excludes: o.Excludes, Random: cmp.Or(o.Random, rand.Reader), Reads: f.reads},
		f.clock, f.table, f.scheduler, f.outbox, f.commit)
	if err != nil {
		return nil, err
	}
	f.robots = &robotstxt.Requests{
		Config: cfg, Token: token,
		Clock: f.clock, Table: f.table, Scheduler: f.scheduler, Outbox: f.outbox, Commit: f.commit,
	}
	f.outcomes = &outcomes.Recorder{
		Node: o.Node, Config: cfg, UserJars: o.Cookies, SecretDigest: o.SecretDigest,
		Clock: f.clock, Scheduler: f.scheduler, Admission: f.admission, History: f.history, Commit: f.commit,
		Tally: outcomes.NewTally(o.NodeID, o.Kept, f.commit),
	}
	if cfg.Output.Upload != "" && o.NodeID != "" && o.FirstLease > 0 { // a Frontier that gives no lease has no outcome to number
		// Serials leap to FirstLease, so that a folder which was restored from a backup gives none twice.
		f.outcomes.Serials = outcomes.NewSerials(max(o.LastSerial, storage.Serial(o.FirstLease)))
	}
	renderQueue := renderqueue.New(f.scheduler, f.commit)
	f.results = &results.Handler{
		Retries: cfg.Fetch.Retries, Redirects: cfg.Limits.Redirects, Requisites: cfg.Crawl.Requisites,
		Clock: f.clock, Scheduler: f.scheduler, Cache: f.cache, Admission: f.admission, Robots: f.robots, Outcomes: f.outcomes,
		Commit: f.commit, RenderQueue: renderQueue,
	}
	f.logins = f.newLoginGate(&o)
	f.results.Logins = f.logins
	subrequestTable := &subrequests.Table{
		Retries: cfg.Fetch.Retries,
		Clock:   f.clock, Partitions: f.table, Scheduler: f.scheduler, Cache: f.cache, Admission: f.admission, Results: f.results, Commit: f.commit,
	}
	f.dispatcher = &dispatch.Dispatcher{
		Retries: cfg.Fetch.Retries, Requisites: cfg.Crawl.Requisites, MaxCrawlDelay: cfg.Politeness.MaxCrawlDelay,
		Clock: f.clock, Scheduler: f.scheduler, Cache: f.cache, Admission: f.admission, Robots: f.robots, Outcomes: f.outcomes,
		Commit: f.commit, Reads: f.reads, RenderQueue: renderQueue, Subrequests: subrequestTable, Logins: f.logins,
	}
	f.rendering = &secondstage.Stage{Clock: f.clock, Pages: renderQueue, Subrequests: subrequestTable, Dispatcher: f.dispatcher, Results: f.results, Logins: f.logins}
	f.reviewer = &review.Reviewer{
		Clock: f.clock, Table: f.table, Scheduler: f.scheduler, Admission: f.admission, Outcomes: f.outcomes, Commit: f.commit, Reads: f.reads,
	}
	f.hostReport = &report.Hosts{Node: o.Node, Clock: f.clock, Table: f.table, Scheduler: f.scheduler}
	f.urlReport = &report.URLs{
		RobotsToken: token,
		Table:       f.table, Scheduler: f.scheduler, Admission: f.admission, History: f.history, Hosts: f.hostReport, Logins: f.logins,
	}
	f.residency = residency.New(cmp.Or(o.ResidentHosts, residency.DefaultLimit), residency.Parts{
		Clock: f.clock, Table: f.table, Commit: f.commit, Reads: f.reads, Scheduler: f.scheduler, Cache: f.cache,
		Admission: f.admission, Robots: f.robots, Outcomes: f.outcomes, Report: f.hostReport,
	})
	// The exception: three earlier parts ask it for dormant hosts.
	f.history.InstallHosts, f.reviewer.InstallHosts, subrequestTable.WithHost = f.residency.Install, f.residency.Install, f.residency.WithHost
	return f, nil
}

// Gate says what an owned partition may do.
type Gate struct {
	Fetch bool // give out leases
	// Direct lets this node's other partitions add links without an outbox. That is
	// safe only while no copy of this partition can take over without those links.
	Direct bool
	// Frozen stops every change, so that the partition can be handed over.
	Frozen bool
}

// Adopt makes a loaded partition this node's. Its gate starts closed.
func (f *Frontier) Adopt(now time.Time, loaded *Shard, epoch uint64) {
	f.clock.Set(now)
	s := loaded.state
	s.Epoch = epoch
	if s.HasHosts() || epoch > 1 || f.resumed {
		s.AdoptedAt = f.clock.Now()
	}
	f.table[s.ID], f.encoder.partitions[s.ID] = s, loaded
	f.admission.Adopt(loaded.admission)
	f.outbox.Adopt(loaded.outbox)
	f.history.Adopt(loaded.history)
	f.scheduler.Adopt(s)
	f.logins.Adopt(s, loaded.logins)
	f.residency.Adopt(s)
	f.outcomes.CountMendable(s)
	if s.Unscheduled && f.outcomes.Config.Recrawl.Enabled {
		f.outcomes.ScheduleRevisits(s)
	}
	f.hostReport.Invalidate()
}

// Release gives a partition up, with its leases and whatever it had not flushed.
func (f *Frontier) Release(p model.Partition) {
	s := f.table[p]
	if s == nil {
		return
	}
	s.Released = true
	f.table[p], f.encoder.partitions[p] = nil, nil
	f.reviewer.Release(p)
	f.residency.Release(p)
	f.admission.Release(p)
	f.outbox.Release(p)
	f.history.Release(p)
	f.rendering.Close(s)
	f.logins.Release(s)
	f.scheduler.Release(s)
	for _, h := range s.Hosts {
		f.cache.Evict(h)
	}
	f.hostReport.Invalidate()
}

// SetGate opens or closes an owned partition.
func (f *Frontier) SetGate(p model.Partition, g Gate) {
	s := f.table[p]
	fetched := s.Gate.Fetch
	s.Gate = partition.Gate(g)
	if fetched && !g.Fetch {
		f.rendering.Close(s)
	}
	if g.Fetch != fetched {
		for _, h := range s.Hosts {
			f.scheduler.Update(h)
		}
	}
}

// Busy reports whether anything is eligible, leased, being rendered or read, in an outbox, a candidate or waiting for a review.
// Parked hosts, exhausted budgets and revisits that are not yet due do not count.
func (f *Frontier) Busy() bool {
	return f.scheduler.Active() > 0 || f.scheduler.Leased() > 0 || !f.rendering.Idle() || f.admission.Candidates().Len() > 0 ||
		f.reads.Open() > 0 || f.history.Scanning() || f.reviewer.Pending() || f.outbox.Len() > 0 || f.logins.Busy() || f.residency.Busy()
}
