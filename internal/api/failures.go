package api

import (
	"strconv"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// FailureFilter chooses among the failed URLs. An empty field matches all.
type FailureFilter struct {
	Host string `json:"host,omitempty"`
	// Kind is an error_kind such as "timeout", a status such as "404", or a class such as "5xx".
	Kind string `json:"kind,omitempty"`
	URL  string `json:"url,omitempty"`
	Task string `json:"task,omitempty"` // its id
}

// MatchesKind reports whether a failure is of the filter's Kind.
func (f *FailureFilter) MatchesKind(httpStatus int, kind model.ErrorKind) bool {
	code := strconv.Itoa(httpStatus)
	return f.Kind == "" || f.Kind == string(kind) || httpStatus != 0 && (f.Kind == code || f.Kind == code[:1]+"xx")
}

// MaxFailures is the longest page of failures.
const MaxFailures = 1000

// FailureQuery asks for a page of failures.
type FailureQuery struct {
	FailureFilter
	After string `json:"after,omitempty"` // the Next of the page before; empty for the first page
	Limit int    `json:"limit"`           // from 1 to MaxFailures
}

// FailurePage is a part of the list of failures, in which those of one domain stand together.
type FailurePage struct {
	// Failures have what the crawl's state keeps of an outcome; the output has all of it.
	Failures []model.Outcome `json:"failures"`
	// Next is empty on the last page. A long search gives a short page, with a Next.
	Next string `json:"next,omitempty"`
}

// Result is how a run ended.
type Result string

// The results of a run.
const (
	RunFinished Result = "finished" // nothing is left to fetch
	RunStopped  Result = "stopped"  // the next run goes on
	RunFailed   Result = "failed"   // the process exits with an error
)

// End says whether a node's run has ended, and how.
type End struct {
	Ended  bool           `json:"ended"`
	Result Result         `json:"result,omitempty"`
	Reason string         `json:"reason,omitempty"` // a sentence
	Status *status.Status `json:"status,omitempty"` // the final one, if the node could take it
}
