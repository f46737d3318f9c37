package status

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
)

// State is what the crawl as a whole is doing.
type State string

// The states of a crawl. Stopped is reported only from the folder of one that is not running.
const (
	Forming  State = "forming"
	Running  State = "running"
	Paused   State = "paused"
	Stopping State = "stopping"
	Finished State = "finished"
	Stopped  State = "stopped"
)

// Role is a node's job in the crawl.
type Role string

// The roles.
const (
	Runner          Role = "runner"
	PrimaryBackup   Role = "primary_backup"
	SecondaryBackup Role = "secondary_backup"
	DeadRunner      Role = "dead_runner"
	DeadBackup      Role = "dead_backup"
	Worker          Role = "worker"
)

// Health is how a node's heartbeats arrive.
type Health string

// The states of health.
const (
	Newborn Health = "newborn"
	Healthy Health = "healthy"
	Late    Health = "late"
	Dead    Health = "dead"
	Left    Health = "left"
)

// Limiter is what limits the rate of the crawl.
type Limiter string

// The limiters.
const (
	ByNothing    Limiter = "idle"
	ByPoliteness Limiter = "politeness"
	BySlots      Limiter = "slots"
	ByProcessor  Limiter = "processor"
	ByRendering  Limiter = "rendering" // fetched pages wait for a tab
	ByDisk       Limiter = "disk"
	ByPeer       Limiter = "peer"
	ByOutage     Limiter = "outage" // requests fail because of a fault on our side
)

// Trouble is the worst thing that keeps a crawl from its work.
type Trouble string

// The troubles, worst first.
const (
	LinkBroken     Trouble = "link_broken" // two nodes cannot reach each other
	NoMajority     Trouble = "no_majority" // this node has no permit to fetch
	PartitionsLost Trouble = "partitions_lost"
	OwnOutage      Trouble = "outage"          // requests fail on our side, as without a network
	UploadsFailing Trouble = "uploads_failing" // or the disk is low while files wait
	OutputMissing  Trouble = "output_missing"
	NodeDown       Trouble = "node_down"
	LoginFailed    Trouble = "login_failed"  // URLs wait for it
	HostsFailing   Trouble = "hosts_failing" // they have a tenth of the queue, or more
	HostsBlocked   Trouble = "hosts_blocked" // they have all of the queue
	SlotsFull      Trouble = "slots_full"    // and no request ends
)

// Status covers the whole crawl.
type Status struct {
	State State `json:"state"`
	// Trouble is empty while all is well. Otherwise the first of the Notes explains it.
	Trouble Trouble `json:"trouble,omitempty"`
	// Notes are sentences for the operator: whom a node waits for, why it does not
	// fetch, which limit ended the run, why little was fetched.
	Notes          []string `json:"notes,omitempty"`
	LimitedBy      Limiter  `json:"limited_by"`
	PagesPerSecond float64  `json:"pages_per_second"`
	SecondsLeft    float64  `json:"seconds_left,omitempty"` // for what is queued now; 0 if it cannot be told
	Counts
	Hosts HostCounts `json:"hosts"`
	// FailedURLs is the length of the list of failures. Unlike the classes of Outcomes, it
	// includes pages that arrived with a fault, such as those that were cut short.
	FailedURLs     int64            `json:"failed_urls"`
	Backlog        Backlog          `json:"backlog"`
	Downloads      []Download       `json:"downloads,omitempty"` // the requests that have been open longest
	Busiest        []HostInfo       `json:"busiest_hosts"`
	Slowest        []HostInfo       `json:"slowest_hosts"`
	Failing        []HostInfo       `json:"failing_hosts"`
	RecentErrors   []model.Outcome  `json:"recent_errors"`
	TurnedAway     []Destination    `json:"turned_away,omitempty"`   // where most of the links that the rules keep out lead
	Selectors      []SelectorCounts `json:"selectors,omitempty"`     // what the tables, fields, items and follow have found
	Excludes       []string         `json:"excludes,omitempty"`      // the patterns of `troupe exclude`
	LoginFailure   string           `json:"login_failure,omitempty"` // why URLs wait for a login that cannot be made
	Group          *GroupCounts     `json:"group,omitempty"`
	LostPartitions int              `json:"lost_partitions,omitempty"`
	BrokenLinks    []BrokenLink     `json:"broken_links,omitempty"`
	// MissingOutcomes are counted in Done, but their output is lost. A note gives the remedy.
	MissingOutcomes int64        `json:"missing_outcomes,omitempty"`
	Nodes           []NodeStatus `json:"nodes"`
}

// Backlog counts the queued URLs that cannot be fetched now, by cause.
type Backlog struct {
	FailingHosts int64 `json:"failing_hosts"` // hosts whose last tries have all failed
	Failing      int64 `json:"failing"`       // URLs of those hosts
	Blocked      int64 `json:"blocked"`       // URLs of blocked hosts
}

// Download is a request that has been open for a while.
type Download struct {
	URL     string  `json:"url"`
	Bytes   int64   `json:"bytes"` // received so far
	Seconds float64 `json:"seconds"`
}

// Counts are totals since the crawl began.
type Counts struct {
	Queued   int64         `json:"queued"`
	InFlight int64         `json:"in_flight"`
	Done     int64         `json:"done"` // outcomes that count towards max_pages
	Bytes    int64         `json:"bytes"`
	Retries  int64         `json:"retries"`
	Outcomes OutcomeCounts `json:"outcomes"`
	Skipped  SkipCounts    `json:"skipped"`
	Tasks    TaskCounts    `json:"tasks"`
	// Revisits are pages that wait for their next visit; Queued leaves them out.
	Revisits int64 `json:"revisits"`
	// DamagedBatches counts the batches of links that one node sent and another could not read.
	DamagedBatches int64 `json:"damaged_batches"`
	// ForgottenLinks were turned away after limits.remembered_links was reached.
	ForgottenLinks int64          `json:"forgotten_links"`
	Mendable       MendableCounts `json:"mendable"`
	// RepeatVisits is the part of Done that was not a URL's first visit.
	RepeatVisits int64         `json:"repeat_visits"`
	LastRevisit  RevisitCounts `json:"last_revisit"`
	// NoText counts the pages whose first visit succeeded, but gave neither the text nor the Markdown that was asked for.
	NoText       int64         `json:"no_text"`
	Rendering    RenderCounts  `json:"rendering,omitzero"`
	SkippedByKey SkipKeyCounts `json:"skipped_by_key,omitzero"`
}

// SkipKeyCounts divides the Pattern and the QueryVariants of SkipCounts by the key that kept
// each link out. It lacks the links that were skipped before state format 3.
type SkipKeyCounts struct {
	Include        int64 `json:"include"`
	Exclude        int64 `json:"exclude"` // with the patterns of `troupe exclude`
	QueryVariants  int64 `json:"query_variants"`
	FilterVariants int64 `json:"filter_variants"`
}

// RenderCounts are about the pages that go through a browser.
type RenderCounts struct {
	Waiting    int64 `json:"waiting"` // fetched, and waiting for a tab
	Open       int64 `json:"open"`    // that a Renderer has now
	Pages      int64 `json:"pages"`
	Incomplete int64 `json:"incomplete"` // those of Pages with a subrequest that was refused or failed
	Refused    int64 `json:"subrequests_refused"`
	Failed     int64 `json:"subrequests_failed"`
	Missed     int64 `json:"missed"`    // pages that looked as if they needed a browser while rendering was off
	Unsettled  int64 `json:"unsettled"` // those of Pages that were taken as they were at render.timeout
}

// MendableCounts are the URLs that a retry would now fetch, by the setting that has changed since their outcome.
type MendableCounts struct {
	Credentials  int64 `json:"credentials"` // they answered 401 or 403
	AllowPrivate int64 `json:"allow_private"`
	IgnoreRobots int64 `json:"ignore_robots"`
}

// RevisitCounts says what the latest `troupe run --revisit` has found.
type RevisitCounts struct {
	New         int64 `json:"new"`
	Changed     int64 `json:"changed"`
	Unchanged   int64 `json:"unchanged"`
	Gone        int64 `json:"gone"`
	NotCompared int64 `json:"not_compared"` // the visit before had stored no digest
	Failed      int64 `json:"failed"`
	Left        int64 `json:"left"` // pages that it has not visited yet
}

// OutcomeCounts sorts Done by class.
type OutcomeCounts struct {
	Success     int64 `json:"success"`
	Redirect    int64 `json:"redirect"`
	ClientError int64 `json:"client_error"`
	ServerError int64 `json:"server_error"`
	NoAnswer    int64 `json:"no_answer"`
}

// SkipCounts says why URLs were not requested. A link that is turned away counts once, until
// the rules let it in. One that is too long, or forgotten, counts each time that it is found.
type SkipCounts struct {
	Robots         int64 `json:"robots"`
	Scope          int64 `json:"scope"`
	Pattern        int64 `json:"pattern"`
	Depth          int64 `json:"depth"`
	Nofollow       int64 `json:"nofollow"` // pages, not links
	URLLength      int64 `json:"url_length"`
	SegmentRepeats int64 `json:"segment_repeats"`
	QueryVariants  int64 `json:"query_variants"`
	Subdomains     int64 `json:"subdomains"`
	Pipeline       int64 `json:"pipeline"`
	// Dequeued are URLs that were queued, and that a rule now keeps out.
	Dequeued int64 `json:"dequeued"`
	// Actions are links that log out or add to a cart, and such requests of rendered pages.
	Actions int64 `json:"actions"`
}

// TaskCounts sorts tasks by state.
type TaskCounts struct {
	Queued     int64 `json:"queued"`
	Processing int64 `json:"processing"`
	Done       int64 `json:"done"`
	Error      int64 `json:"error"`
}

// HostState is what a host is waiting for.
type HostState string

// The states of a host.
const (
	HostIdle     HostState = "idle"     // nothing is queued or due
	HostReady    HostState = "ready"    // due, and waiting for a slot
	HostWaiting  HostState = "waiting"  // for its delay, a Retry-After or a back-off
	HostFetching HostState = "fetching" // a request is open
	HostParked   HostState = "parked"   // it stopped answering
	HostBlocked  HostState = "blocked"  // by the operator
	HostSpent    HostState = "spent"    // its page budget is used up
)

// HostCounts sorts hosts by state.
type HostCounts map[HostState]int64

// TopHosts is the length of each list of hosts in a Status.
const TopHosts = 10

// LatestFailures is the greatest length of a Status's RecentErrors.
const LatestFailures = 20

// HostInfo describes one host.
type HostInfo struct {
	Name      string    `json:"name"`
	State     HostState `json:"state"`
	Node      string    `json:"node"`
	Queued    int64     `json:"queued"`
	Pages     int64     `json:"pages"`
	Errors    int64     `json:"errors"`
	DelayMS   int64     `json:"delay_ms"`
	LatencyMS int64     `json:"latency_ms"`
	NextAt    time.Time `json:"next_at,omitzero"`
	LastError string    `json:"last_error,omitempty"`
	// FailuresInARow counts tries, while Errors counts the URLs whose last try failed.
	FailuresInARow int64 `json:"failures_in_a_row,omitempty"`
	// DelayRaisedBy is set if DelayMS is longer than the settings or the operator ask for.
	DelayRaisedBy DelayCause `json:"delay_raised_by,omitempty"`
}

// DelayCause is what makes a host's delay longer than it was set.
type DelayCause string

// The causes of a longer delay.
const (
	ByCrawlDelay DelayCause = "crawl_delay" // the Crawl-delay of its robots.txt
	ByLatency    DelayCause = "latency"     // politeness.latency_factor
)

// FailingRank orders the list of failing hosts: those that fail now come first, by
// the URLs that wait for them, and then those with the most failed URLs.
func FailingRank(failuresInARow, queued, errors int64) int64 {
	if failuresInARow > 0 && queued > 0 {
		return 1<<40 + queued
	}
	return errors
}

// GroupCounts compares the nodes that are wanted with those that there are.
type GroupCounts struct {
	Runners RoleCounts `json:"runners"`
	Backups RoleCounts `json:"backups"`
	Workers RoleCounts `json:"workers"`
}

// RoleCounts counts the nodes of one role.
type RoleCounts struct {
	Wanted int `json:"wanted"`
	Alive  int `json:"alive"`
	Dead   int `json:"dead"`
}

// NodeStatus describes one node.
type NodeStatus struct {
	Name          string        `json:"name"`
	ID            string        `json:"id"`
	Role          Role          `json:"role"`
	Health        Health        `json:"health"`
	Leader        bool          `json:"leader,omitempty"`
	LastHeartbeat time.Time     `json:"last_heartbeat,omitzero"`
	Partitions    int           `json:"partitions"`
	Follows       int           `json:"follows"`
	Successes     int64         `json:"successes"` // requests since its process started
	Failures      int64         `json:"failures"`
	Lag           int64         `json:"replication_lag_bytes"`
	Outbox        int64         `json:"outbox"`            // links on their way to other partitions
	Uploads       *Uploads      `json:"uploads,omitempty"` // nil without output.upload
	Actors        []ActorStatus `json:"actors,omitempty"`
}

// Uploads is what a node has not yet brought to the bucket.
type Uploads struct {
	Files   int64  `json:"files"` // open ones included; a WARC file and its index count as one
	Bytes   int64  `json:"bytes"`
	Problem string `json:"problem,omitempty"`  // why the last try failed
	DiskLow bool   `json:"disk_low,omitempty"` // the node fetches nothing until those files are uploaded
}

// ActorStatus describes one actor of a node's tree.
type ActorStatus struct {
	Path     string `json:"path"` // such as "node/workers/worker-1"
	Mailbox  int    `json:"mailbox_depth"`
	Restarts int64  `json:"restarts"`
}
