package actors

import (
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Task is a whole request. It is known by its id, not its URL, so it is sent even
// if a page or another task has the same URL.
//
// Its fields are:
//
//	ID string
//	Method string
//	URL string
//	Query map[string]string
//	Headers map[string]string
//	Body string
//	Cookies map[string]string
//	Username string
//	Password string
//	Token string
//	Priority int
//	Repeat bool
//	Data Data
type Task = model.Task

// TaskInfo is a task's state and, once it has one, its outcome.
//
// Its fields are:
//
//	ID string
//	State TaskState
//	Outcome *Outcome
type TaskInfo = model.TaskInfo

// Page is a fetched document.
//
// Its fields are:
//
//	URL string
//	Status int
//	Header http.Header
//	Body []byte
//	Depth int
//	Task *Task
//	Text string
//	Markdown string
type Page = model.Page

// Outcome is how a visit ended: one line of the JSONL output.
//
// Its fields are:
//
//	URL string
//	Status int
//	FetchedAt time.Time
//	Depth int
//	Seed string
//	Node string
//	Kind string
//	Requisite string
//	Error string
//	ErrorKind ErrorKind
//	Truncated bool
//	Parent string
//	Location string
//	ContentType string
//	Size int64
//	ElapsedMS int64
//	Title string
//	Digest string
//	Visit int
//	Change Change
//	Task string
//	Data Data
//	WARCFile string
//	WARCOffset int64
//	WARCLength int64
//	DuplicateOf string
//	Rendered bool
//	SubrequestsRefused int
//	SubrequestsFailed int
//	SubrequestProblem string
//	Text string
//	Markdown string
//	Fields map[string][]string
//	Items []Data
//	Body string
//	Description string
//	Author string
//	Published string
//	Language string
//	Canonical string
//	Robots []string
//	JSONLD []Data
//	Links[i].URL string
//	Links[i].Text string
//	Tables map[string][]Data
type Outcome = model.Outcome

// Status covers the whole crawl.
//
// Its fields are:
//
//	State State
//	Trouble Trouble
//	Notes []string
//	LimitedBy Limiter
//	PagesPerSecond float64
//	SecondsLeft float64
//	Queued int64
//	InFlight int64
//	Done int64
//	Bytes int64
//	Retries int64
//	Outcomes.Success int64
//	Outcomes.Redirect int64
//	Outcomes.ClientError int64
//	Outcomes.ServerError int64
//	Outcomes.NoAnswer int64
//	Skipped.Robots int64
//	Skipped.Scope int64
//	Skipped.Pattern int64
//	Skipped.Depth int64
//	Skipped.Nofollow int64
//	Skipped.URLLength int64
//	Skipped.SegmentRepeats int64
//	Skipped.QueryVariants int64
//	Skipped.Subdomains int64
//	Skipped.Pipeline int64
//	Skipped.Dequeued int64
//	Skipped.Actions int64
//	Tasks.Queued int64
//	Tasks.Processing int64
//	Tasks.Done int64
//	Tasks.Error int64
//	Revisits int64
//	DamagedBatches int64
//	ForgottenLinks int64
//	Mendable.Credentials int64
//	Mendable.AllowPrivate int64
//	Mendable.IgnoreRobots int64
//	RepeatVisits int64
//	LastRevisit.New int64
//	LastRevisit.Changed int64
//	LastRevisit.Unchanged int64
//	LastRevisit.Gone int64
//	LastRevisit.NotCompared int64
//	LastRevisit.Failed int64
//	LastRevisit.Left int64
//	NoText int64
//	Rendering.Waiting int64
//	Rendering.Open int64
//	Rendering.Pages int64
//	Rendering.Incomplete int64
//	Rendering.Refused int64
//	Rendering.Failed int64
//	Rendering.Missed int64
//	Rendering.Unsettled int64
//	SkippedByKey.Include int64
//	SkippedByKey.Exclude int64
//	SkippedByKey.QueryVariants int64
//	SkippedByKey.FilterVariants int64
//	Hosts HostCounts
//	FailedURLs int64
//	Backlog.FailingHosts int64
//	Backlog.Failing int64
//	Backlog.Blocked int64
//	Downloads[i].URL string
//	Downloads[i].Bytes int64
//	Downloads[i].Seconds float64
//	Busiest[i].Name string
//	Busiest[i].State HostState
//	Busiest[i].Node string
//	Busiest[i].Queued int64
//	Busiest[i].Pages int64
//	Busiest[i].Errors int64
//	Busiest[i].DelayMS int64
//	Busiest[i].LatencyMS int64
//	Busiest[i].NextAt time.Time
//	Busiest[i].LastError string
//	Busiest[i].FailuresInARow int64
//	Busiest[i].DelayRaisedBy DelayCause
//	Slowest[i].Name string
//	Slowest[i].State HostState
//	Slowest[i].Node string
//	Slowest[i].Queued int64
//	Slowest[i].Pages int64
//	Slowest[i].Errors int64
//	Slowest[i].DelayMS int64
//	Slowest[i].LatencyMS int64
//	Slowest[i].NextAt time.Time
//	Slowest[i].LastError string
//	Slowest[i].FailuresInARow int64
//	Slowest[i].DelayRaisedBy DelayCause
//	Failing[i].Name string
//	Failing[i].State HostState
//	Failing[i].Node string
//	Failing[i].Queued int64
//	Failing[i].Pages int64
//	Failing[i].Errors int64
//	Failing[i].DelayMS int64
//	Failing[i].LatencyMS int64
//	Failing[i].NextAt time.Time
//	Failing[i].LastError string
//	Failing[i].FailuresInARow int64
//	Failing[i].DelayRaisedBy DelayCause
//	RecentErrors []Outcome
//	TurnedAway[i].Prefix string
//	TurnedAway[i].Links int64
//	Selectors[i].Part SelectorPart
//	Selectors[i].Table string
//	Selectors[i].Name string
//	Selectors[i].Tried int64
//	Selectors[i].Matched int64
//	Selectors[i].Rows int64
//	Selectors[i].Dropped int64
//	Selectors[i].Ambiguous int64
//	Selectors[i].Unreadable int64
//	Selectors[i].AmbiguousExample string
//	Selectors[i].UnreadableExample string
//	Selectors[i].EndedEarly int64
//	Selectors[i].EndedEarlyExample string
//	Excludes []string
//	LoginFailure string
//	Group.Runners.Wanted int
//	Group.Runners.Alive int
//	Group.Runners.Dead int
//	Group.Backups.Wanted int
//	Group.Backups.Alive int
//	Group.Backups.Dead int
//	Group.Workers.Wanted int
//	Group.Workers.Alive int
//	Group.Workers.Dead int
//	LostPartitions int
//	BrokenLinks[i].A string
//	BrokenLinks[i].B string
//	BrokenLinks[i].Excluded string
//	MissingOutcomes int64
//	Nodes[i].Name string
//	Nodes[i].ID string
//	Nodes[i].Role Role
//	Nodes[i].Health Health
//	Nodes[i].Leader bool
//	Nodes[i].LastHeartbeat time.Time
//	Nodes[i].Partitions int
//	Nodes[i].Follows int
//	Nodes[i].Successes int64
//	Nodes[i].Failures int64
//	Nodes[i].Lag int64
//	Nodes[i].Outbox int64
//	Nodes[i].Uploads.Files int64
//	Nodes[i].Uploads.Bytes int64
//	Nodes[i].Uploads.Problem string
//	Nodes[i].Uploads.DiskLow bool
//	Nodes[i].Actors[i].Path string
//	Nodes[i].Actors[i].Mailbox int
//	Nodes[i].Actors[i].Restarts int64
type Status = status.Status

// ErrorKind sorts the errors of outcomes.
type ErrorKind = model.ErrorKind

// The values of Outcome.ErrorKind.
const (
	ErrorKindNoSuchHost = model.ErrNoSuchHost // "no_such_host": the name does not exist; final
	ErrorKindDNS        = model.ErrDNS        // "dns": the look-up failed
	ErrorKindConnect    = model.ErrConnect    // "connect": no connection, so nothing was sent
	ErrorKindTLS        = model.ErrTLS        // "tls": a bad certificate, or a peer that speaks no TLS; final
	ErrorKindProxy      = model.ErrProxy      // "proxy": the proxy failed or refused, so nothing was sent
	ErrorKindTimeout    = model.ErrTimeout    // "timeout"
	ErrorKindNetwork    = model.ErrNetwork    // "network": the connection broke
	ErrorKindProtocol   = model.ErrProtocol   // "protocol": the answer is not HTTP
	ErrorKindDecode     = model.ErrDecode     // "decode": a content coding is damaged; final
	ErrorKindPrivate    = model.ErrPrivate    // "private_address"
	ErrorKindRobots     = model.ErrRobots     // "robots": robots.txt forbids it
	ErrorKindLimit      = model.ErrLimit      // "limit": a key of [limits], or the longest Crawl-delay
	ErrorKindGivenUp    = model.ErrGivenUp    // "gave_up": its host never answered, or stopped for good
	ErrorKindExtract    = model.ErrExtract    // "extract": the page arrived, but the parser refused it
	ErrorKindRender     = model.ErrRender     // "render": the page arrived, but hung or crashed the browser
	ErrorKindPipeline   = model.ErrPipeline   // "pipeline"
	ErrorKindSkipped    = model.ErrSkipped    // "skipped": the pipeline chose not to send it
	ErrorKindPanic      = model.ErrPanic      // "panic"
	ErrorKindAnswerLost = model.ErrAnswerLost // "answer_lost": a task that may not be repeated was sent, or may have been
	ErrorKindLogin      = model.ErrLogin      // "login": the site answered it only as it does a visitor who is logged out
)

// Change says how a page compares with its last visit, in a recrawl.
type Change = model.Change

// The values of Outcome.Change.
const (
	ChangeNew       = model.New       // "new": the first visit
	ChangeChanged   = model.Changed   // "changed"
	ChangeUnchanged = model.Unchanged // "unchanged"
	ChangeGone      = model.Gone      // "gone": the page was there, and is no more
)
