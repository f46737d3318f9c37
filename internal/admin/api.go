package admin

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

const apiRoot = "/api/v1"

//go:embed openapi.json
var openAPI string

type retryRequest struct {
	Node string `json:"node,omitempty"`
}

type retryAnswer struct {
	Queued int64 `json:"queued"`
}

type excludeRequest struct {
	Pattern string `json:"pattern"`
}

type excludesAnswer struct {
	Patterns []string `json:"patterns"`
}

// handlers maps routes to the methods of a Control.
type handlers struct {
	control api.Control
	history *history
	end     *runEnd
}

type route struct {
	method, path string
	endpoint
}

func (a handlers) routes() []route {
	return []route{
		{http.MethodGet, "/status", withAnswer(a.status)},
		{http.MethodGet, "/history", withAnswer(func(*http.Request) ([]sample, error) { return a.history.all(), nil })},
		{http.MethodGet, "/end", withAnswer(a.end.await)},
		{http.MethodGet, "/failures", withAnswer(a.failures)},
		{http.MethodPost, "/failures/retry", withBody(a.retryFailures)},
		{http.MethodGet, "/why", withAnswer(a.why)},
		{http.MethodGet, "/hosts/{name}", withAnswer(a.host)},
		{http.MethodPatch, "/hosts/{name}", withBody(a.setHost)},
		{http.MethodGet, "/tasks/{id}", withAnswer(a.task)},
		{http.MethodPost, "/add", withBody(a.add)},
		{http.MethodPost, "/pause", withNoContent(func(r *http.Request) error { return a.control.Pause(r.Context()) })},
		{http.MethodPost, "/resume", withNoContent(func(r *http.Request) error { return a.control.Resume(r.Context()) })},
		{http.MethodPost, "/stop", withNoContent(func(r *http.Request) error { return a.control.Stop(r.Context()) })},
		{http.MethodPost, "/retry", withBody(a.retry)},
		{http.MethodGet, "/excludes", withAnswer(a.excludes)},
		{http.MethodPost, "/excludes", withBody(a.exclude)},
		{http.MethodDelete, "/excludes", withAnswer(a.unexclude)},
		{http.MethodDelete, "/nodes/{name}", withNoContent(a.forget)},
		{http.MethodGet, "/openapi.json", withAnswer(func(*http.Request) (json.RawMessage, error) { return json.RawMessage(openAPI), nil })},
	}
}

func (a handlers) mount(mux *http.ServeMux) {
	methods := map[string][]string{}
	for _, route := range a.routes() {
		methods[route.path] = append(methods[route.path], route.method)
		mux.HandleFunc(route.method+" "+apiRoot+route.path, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
			defer cancel()
			route.handler(w, r.WithContext(ctx))
		})
	}
	// The mux's own 405 is not JSON.
	for path, allowed := range methods {
		mux.HandleFunc(apiRoot+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			refuse(w, http.StatusMethodNotAllowed, "use "+strings.Join(allowed, " or "))
		})
	}
}

func (a handlers) status(r *http.Request) (status.Status, error) {
	s, err := a.control.Status(r.Context())
	return withEmptyLists(s), err
}

func withEmptyLists(s status.Status) status.Status {
	s.Busiest, s.Slowest, s.Failing = list(s.Busiest), list(s.Slowest), list(s.Failing)
	s.RecentErrors, s.Nodes = list(s.RecentErrors), list(s.Nodes)
	if s.Hosts == nil {
		s.Hosts = status.HostCounts{}
	}
	return s
}

func (a handlers) why(r *http.Request) (api.Why, error) {
	url := r.URL.Query().Get("url")
	if url == "" {
		return api.Why{}, fmt.Errorf("%w: give the URL, percent-encoded, as ?url=", api.ErrInvalid)
	}
	return a.control.Why(r.Context(), url)
}

func (a handlers) host(r *http.Request) (status.HostInfo, error) {
	return a.control.Host(r.Context(), r.PathValue("name"))
}

func (a handlers) setHost(r *http.Request, change api.HostChange) (status.HostInfo, error) {
	if change == (api.HostChange{}) {
		return status.HostInfo{}, fmt.Errorf("%w: give delay_ms or blocked", api.ErrInvalid)
	}
	return a.control.SetHost(r.Context(), r.PathValue("name"), change)
}

func (a handlers) task(r *http.Request) (model.TaskInfo, error) {
	return a.control.Task(r.Context(), r.PathValue("id"))
}

func (a handlers) add(r *http.Request, request api.Addition) (api.Added, error) {
	if len(request.URLs)+len(request.Tasks) == 0 {
		return api.Added{}, fmt.Errorf("%w: give urls or tasks", api.ErrInvalid)
	}
	added, err := a.control.Add(r.Context(), request)
	added.Tasks = list(added.Tasks)
	return added, err
}

func (a handlers) retry(r *http.Request, request retryRequest) (retryAnswer, error) {
	queued, err := a.control.Retry(r.Context(), request.Node)
	return retryAnswer{Queued: queued}, err
}

func (a handlers) failures(r *http.Request) (api.FailurePage, error) {
	given := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(given.Get("limit"), "100"))
	if err != nil || limit < 1 || limit > api.MaxFailures {
		return api.FailurePage{}, fmt.Errorf("%w: limit must be a number from 1 to %d", api.ErrInvalid, api.MaxFailures)
	}
	page, err := a.control.Failures(r.Context(), api.FailureQuery{
		FailureFilter: api.FailureFilter{Host: given.Get("host"), Kind: given.Get("kind")}, After: given.Get("after"), Limit: limit,
	})
	page.Failures = list(page.Failures)
	return page, err
}

func (a handlers) retryFailures(r *http.Request, filter api.FailureFilter) (retryAnswer, error) {
	queued, err := a.control.RetryFailures(r.Context(), filter)
	return retryAnswer{Queued: queued}, err
}

func (a handlers) excludes(r *http.Request) (excludesAnswer, error) {
	patterns, err := a.control.Excludes(r.Context())
	return excludesAnswer{list(patterns)}, err
}

func (a handlers) exclude(r *http.Request, request excludeRequest) (api.Excluded, error) {
	return a.control.Exclude(r.Context(), request.Pattern)
}

func (a handlers) unexclude(r *http.Request) (api.Excluded, error) {
	pattern := r.URL.Query().Get("pattern")
	if pattern == "" {
		return api.Excluded{}, fmt.Errorf("%w: give the pattern, percent-encoded, as ?pattern=", api.ErrInvalid)
	}
	return a.control.Unexclude(r.Context(), pattern)
}

func (a handlers) forget(r *http.Request) error {
	return a.control.Forget(r.Context(), r.PathValue("name"))
}

// list makes JSON show an empty list as [] and not as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
