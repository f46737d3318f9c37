package model

import "time"

// Outcome is one line of JSONL output: how one visit to a URL ended.
type Outcome struct {
	URL         string    `json:"url"`
	Status      int       `json:"status"` // 0 without an answer
	FetchedAt   time.Time `json:"fetched_at"`
	Depth       int       `json:"depth"`
	Seed        string    `json:"seed"`
	Node        string    `json:"node"`
	Kind        string    `json:"kind,omitempty"`      // Kind's name; left out for a page
	Requisite   string    `json:"requisite,omitempty"` // the name of an optional RequisiteType
	Error       string    `json:"error,omitempty"`
	ErrorKind   ErrorKind `json:"error_kind,omitempty"`
	Truncated   bool      `json:"truncated,omitempty"`
	Parent      string    `json:"parent,omitempty"`
	Location    string    `json:"location,omitempty"`
	ContentType string    `json:"content_type,omitempty"`
	Size        int64     `json:"size,omitempty"` // of the body, decoded if it was parsed
	ElapsedMS   int64     `json:"elapsed_ms,omitempty"`
	Title       string    `json:"title,omitempty"`
	Digest      string    `json:"digest,omitempty"`
	Visit       int       `json:"visit,omitempty"`
	Change      Change    `json:"change,omitempty"`
	Task        string    `json:"task,omitempty"` // the task's id
	Data        Data      `json:"data,omitempty"`
	WARCFile    string    `json:"warc_file,omitempty"`
	WARCOffset  int64     `json:"warc_offset,omitempty"`
	WARCLength  int64     `json:"warc_length,omitempty"`
	DuplicateOf string    `json:"duplicate_of,omitempty"` // the URL whose record holds the payload, with output.deduplicate
	// Rendered says that the title, the links and the content are those of the DOM in a browser.
	Rendered           bool   `json:"rendered,omitempty"`
	SubrequestsRefused int    `json:"subrequests_refused,omitempty"`
	SubrequestsFailed  int    `json:"subrequests_failed,omitempty"`
	SubrequestProblem  string `json:"subrequest_problem,omitempty"` // the first of those, with the reason
	Content
}

// Content is what extraction adds to an Outcome.
type Content struct {
	Text        string              `json:"text,omitempty"`
	Markdown    string              `json:"markdown,omitempty"`
	Fields      map[string][]string `json:"fields,omitempty"`
	Items       []Data              `json:"items,omitempty"`
	Body        string              `json:"body,omitempty"` // a task's answer, if it is text but not HTML
	Description string              `json:"description,omitempty"`
	Author      string              `json:"author,omitempty"`
	Published   string              `json:"published,omitempty"` // as 2006-01-02
	Language    string              `json:"language,omitempty"`
	Canonical   string              `json:"canonical,omitempty"`
	Robots      []string            `json:"robots,omitempty"`
	JSONLD      []Data              `json:"json_ld,omitempty"`
	Links       []Anchor            `json:"links,omitempty"`
	// Tables has the rows of each table, by its name. A row is an object with the columns in their order.
	Tables map[string][]Data `json:"tables,omitempty"`
}

// Anchor is an outgoing link with its text.
type Anchor struct {
	URL  string `json:"url"`
	Text string `json:"text"`
}

// Change says how a page compares with its last visit.
type Change string

// The changes that a recrawl reports.
const (
	New       Change = "new"
	Changed   Change = "changed"
	Unchanged Change = "unchanged"
	Gone      Change = "gone"
)

// ErrorKind sorts the errors of outcomes.
type ErrorKind string

// The kinds of error.
const (
	ErrNoSuchHost ErrorKind = "no_such_host" // the name does not exist; final
	ErrDNS        ErrorKind = "dns"          // the look-up failed
	ErrConnect    ErrorKind = "connect"      // no connection, so nothing was sent
	ErrTLS        ErrorKind = "tls"          // a bad certificate, or a peer that speaks no TLS; final
	ErrProxy      ErrorKind = "proxy"        // the proxy failed or refused, so nothing was sent
	ErrTimeout    ErrorKind = "timeout"
	ErrNetwork    ErrorKind = "network"  // the connection broke
	ErrProtocol   ErrorKind = "protocol" // the answer is not HTTP
	ErrDecode     ErrorKind = "decode"   // a content coding is damaged; final
	ErrPrivate    ErrorKind = "private_address"
	ErrRobots     ErrorKind = "robots"  // robots.txt forbids it
	ErrLimit      ErrorKind = "limit"   // a key of [limits], or the longest Crawl-delay
	ErrGivenUp    ErrorKind = "gave_up" // its host never answered, or stopped for good
	ErrExtract    ErrorKind = "extract" // the page arrived, but the parser refused it
	ErrRender     ErrorKind = "render"  // the page arrived, but hung or crashed its tab or the browser
	ErrPipeline   ErrorKind = "pipeline"
	ErrSkipped    ErrorKind = "skipped" // the pipeline chose not to send it
	ErrPanic      ErrorKind = "panic"
	ErrAnswerLost ErrorKind = "answer_lost" // a task that may not be repeated was sent, or may have been
	ErrLogin      ErrorKind = "login"       // the site answered it only as it does a visitor who is logged out
)

// Retryable reports whether another try may end differently.
func Retryable(k ErrorKind) bool {
	switch k {
	case ErrDNS, ErrConnect, ErrProxy, ErrTimeout, ErrNetwork, ErrProtocol:
		return true
	}
	return false
}
