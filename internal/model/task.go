package model

import (
	"encoding/json"
	"net/http"
)

// Task is a whole request, known by its id.
type Task struct {
	ID       string            `json:"id,omitempty" toml:"id" doc:"The task's name in its outcome and for troupe task. The default is a hash of the request."`
	Method   string            `json:"method,omitempty" toml:"method" doc:"The HTTP method. The default is GET."`
	URL      string            `json:"url" toml:"url" doc:"The URL to request."`
	Query    map[string]string `json:"query,omitempty" toml:"query" doc:"Parameters added to the URL's query."`
	Headers  map[string]string `json:"headers,omitempty" toml:"headers" doc:"Headers to send."`
	Body     string            `json:"body,omitempty" toml:"body" doc:"The request's body."`
	Cookies  map[string]string `json:"cookies,omitempty" toml:"cookies" doc:"Cookies to send."`
	Username string            `json:"username,omitempty" toml:"username" doc:"The user name for basic authentication."`
	Password string            `json:"password,omitempty" toml:"password" doc:"The password for basic authentication."`
	Token    string            `json:"token,omitempty" toml:"token" doc:"A bearer token."`
	Priority int               `json:"priority,omitempty" toml:"priority" doc:"From -100 to 100. On each host, a higher priority goes first. Pages have 0."`
	Repeat   bool              `json:"repeat,omitempty" toml:"repeat" doc:"The task is safe to send twice, even if its method is POST or PATCH."`
	Data     Data              `json:"data,omitempty" toml:"data" doc:"Any value of your own. It is copied to the task's outcome."`
}

// SendOnce reports whether t must never be sent twice.
func SendOnce(t *Task) bool {
	switch t.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return false
	}
	return !t.Repeat
}

// Data is a user's own value, kept as JSON text.
type Data []byte

// MarshalJSON returns d itself.
func (d Data) MarshalJSON() ([]byte, error) { return json.RawMessage(d).MarshalJSON() }

// UnmarshalJSON keeps a copy of text.
func (d *Data) UnmarshalJSON(text []byte) error { return (*json.RawMessage)(d).UnmarshalJSON(text) }

// UnmarshalTOML keeps a TOML value as JSON.
func (d *Data) UnmarshalTOML(value any) (err error) {
	*d, err = json.Marshal(value)
	return err
}

// TaskState is how far a task has come.
type TaskState string

// The states of a task.
const (
	TaskQueued     TaskState = "queued"
	TaskProcessing TaskState = "processing"
	TaskDone       TaskState = "done"
	TaskError      TaskState = "error"
)

// TaskInfo answers a look-up by id.
type TaskInfo struct {
	ID      string    `json:"id"`
	State   TaskState `json:"state"`
	Outcome *Outcome  `json:"outcome,omitempty"`
}

// Page is a fetched document, as a program's own processor sees it.
type Page struct {
	URL    string
	Status int
	Header http.Header
	Body   []byte // decoded from its content codings, and to UTF-8 if it is HTML
	Depth  int
	Task   *Task // nil for a page that was found by a link

	// Text and Markdown are those of the outcome, if extract.text and extract.markdown ask for them.
	Text, Markdown string
}
