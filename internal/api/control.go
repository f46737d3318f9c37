package api

import (
	"context"
	"errors"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Errors of a Control, which callers tell apart with errors.Is.
var (
	ErrNotFound = errors.New("not found")
	ErrInvalid  = errors.New("invalid request")
)

// Inspector answers questions about a crawl, running or not.
type Inspector interface {
	Status(ctx context.Context) (status.Status, error)
	Why(ctx context.Context, url string) (Why, error)
	Host(ctx context.Context, name string) (status.HostInfo, error)
	Task(ctx context.Context, id string) (model.TaskInfo, error)
	// Excludes lists the patterns that Exclude has added.
	Excludes(ctx context.Context) ([]string, error)
}

// Control steers a running crawl, from any of its nodes. A change is committed
// when its method returns.
type Control interface {
	Inspector
	// Add queues seeds and tasks. If one is invalid, none is queued.
	Add(ctx context.Context, a Addition) (Added, error)
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
	Stop(ctx context.Context) error
	SetHost(ctx context.Context, name string, change HostChange) (status.HostInfo, error)
	// Retry queues URLs again and returns how many: the failed ones, or, given a
	// node's name, all whose outcome that node wrote.
	Retry(ctx context.Context, node string) (int64, error)
	// Failures lists a page of the URLs whose last visit failed.
	Failures(ctx context.Context, query FailureQuery) (FailurePage, error)
	// RetryFailures queues the failed URLs that match again, and returns how many.
	RetryFailures(ctx context.Context, filter FailureFilter) (int64, error)
	// Exclude keeps the URLs that match a regular expression out of the crawl, also those
	// that are queued. The pattern lasts until Unexclude takes it back.
	Exclude(ctx context.Context, pattern string) (Excluded, error)
	Unexclude(ctx context.Context, pattern string) (Excluded, error)
	// Forget removes a node that is dead or has left for good. Partitions of which
	// it had the last copy start again, empty.
	Forget(ctx context.Context, node string) error
}

// Addition is more work for a crawl.
type Addition struct {
	URLs  []string     `json:"urls,omitempty"`
	Tasks []model.Task `json:"tasks,omitempty"`
	// Listed says that they come from a file. Long lists often have names that
	// resolve to private addresses, so listed URLs may not reach such an address.
	Listed bool `json:"listed,omitempty"`
}

// Added acknowledges an Add.
type Added struct {
	URLs  int      `json:"urls"`  // those that are new to the crawl
	Tasks []string `json:"tasks"` // the ids of all, new or not
	// The crawl already had these, queued or finished, and did not queue them again.
	KnownURLs  int `json:"known_urls,omitempty"`
	KnownTasks int `json:"known_tasks,omitempty"`
}

// Excluded acknowledges an Exclude or an Unexclude.
type Excluded struct {
	Patterns []string `json:"patterns"` // all that are now in force
	URLs     int64    `json:"urls"`     // taken out of the queues by Exclude, or queued by Unexclude
}

// HostChange is an operator's change to one host; nil leaves a value as it is.
type HostChange struct {
	DelayMS *int64 `json:"delay_ms,omitempty"` // negative: back to the configured delay
	Blocked *bool  `json:"blocked,omitempty"`
}

// Fate is what became of a URL, or will.
type Fate string

// The fates of a URL.
const (
	FateFinished Fate = "finished"
	FateQueued   Fate = "queued"
	FateExcluded Fate = "excluded" // a rule keeps it out
	FateUnknown  Fate = "unknown"  // it would be followed, but no link to it was found
)

// Why explains one URL.
type Why struct {
	URL       string           `json:"url"`
	Fate      Fate             `json:"fate"`
	Reason    string           `json:"reason"` // a sentence; for a finished URL it gives the status or error
	Status    int              `json:"status,omitempty"`
	FetchedAt time.Time        `json:"fetched_at,omitzero"`
	Node      string           `json:"node,omitempty"`
	Chain     []string         `json:"chain,omitempty"` // the pages that led to it, from its parent back to the seed
	Host      *status.HostInfo `json:"host,omitempty"`
}
