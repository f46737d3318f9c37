package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

const (
	findTimeout = 5 * time.Second
	maxAnswer   = 256 << 20
)

// ErrNotRunning says that no process answers for a crawl's folder.
var ErrNotRunning = errors.New("the crawl is not running")

// Find returns a client of the crawl that runs in cfg.Crawl.Dir. Being able to read
// that folder is enough: it needs neither the address nor the token from cfg.
func Find(cfg settings.Config) (api.Control, error) {
	found, err := readAddress(cfg.Crawl.Dir)
	if err != nil {
		return nil, err
	}
	c := newClient((&url.URL{Scheme: "http", Host: found.Address.String()}).String())
	c.key = found.Key
	ctx, cancel := context.WithTimeout(context.Background(), findTimeout)
	defer cancel()
	if _, err := c.send(ctx, http.MethodHead, "/openapi.json", nil); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w, or is frozen: no answer from %s", ErrNotRunning, found.Address)
	} else if err != nil {
		return nil, ErrNotRunning
	}
	return c, nil
}

type client struct {
	root string // the URL of the status page, without a slash at the end
	// A client from Find has the key of one run. A client from Connect may have the token.
	key, token string
	transport  *http.Transport
}

// newClient uses a bare Transport, which uses no proxy and follows no redirect.
// Without keep-alive there is nothing to close.
func newClient(root string) *client {
	return &client{root: root, transport: &http.Transport{DisableKeepAlives: true}}
}

// remoteError keeps the server's sentence, and the kind that its status stands for.
type remoteError struct {
	message string
	status  int
	kind    error
}

func (e *remoteError) Error() string { return e.message }
func (e *remoteError) Unwrap() error { return e.kind }

func (c *client) Status(ctx context.Context) (status.Status, error) {
	return parse[status.Status](c.send(ctx, http.MethodGet, "/status", nil))
}

func (c *client) Why(ctx context.Context, address string) (api.Why, error) {
	return parse[api.Why](c.send(ctx, http.MethodGet, "/why?url="+url.QueryEscape(address), nil))
}

func (c *client) Host(ctx context.Context, name string) (status.HostInfo, error) {
	return parse[status.HostInfo](c.send(ctx, http.MethodGet, "/hosts/"+segment(name), nil))
}

func (c *client) Task(ctx context.Context, id string) (model.TaskInfo, error) {
	return parse[model.TaskInfo](c.send(ctx, http.MethodGet, "/tasks/"+segment(id), nil))
}

func (c *client) Pause(ctx context.Context) error  { return c.do(ctx, http.MethodPost, "/pause") }
func (c *client) Resume(ctx context.Context) error { return c.do(ctx, http.MethodPost, "/resume") }
func (c *client) Stop(ctx context.Context) error   { return c.do(ctx, http.MethodPost, "/stop") }

func (c *client) SetHost(ctx context.Context, name string, change api.HostChange) (status.HostInfo, error) {
	return exchange[status.HostInfo](ctx, c, http.MethodPatch, "/hosts/"+segment(name), change)
}

func (c *client) Retry(ctx context.Context, node string) (int64, error) {
	answer, err := exchange[retryAnswer](ctx, c, http.MethodPost, "/retry", retryRequest{Node: node})
	return answer.Queued, err
}

func (c *client) Failures(ctx context.Context, q api.FailureQuery) (api.FailurePage, error) {
	query := url.Values{"host": {q.Host}, "kind": {q.Kind}, "after": {q.After}, "limit": {fmt.Sprint(q.Limit)}}
	return parse[api.FailurePage](c.send(ctx, http.MethodGet, "/failures?"+query.Encode(), nil))
}

func (c *client) RetryFailures(ctx context.Context, filter api.FailureFilter) (int64, error) {
	answer, err := exchange[retryAnswer](ctx, c, http.MethodPost, "/failures/retry", filter)
	return answer.Queued, err
}

func (c *client) Excludes(ctx context.Context) ([]string, error) {
	answer, err := parse[excludesAnswer](c.send(ctx, http.MethodGet, "/excludes", nil))
	return answer.Patterns, err
}

func (c *client) Exclude(ctx context.Context, pattern string) (api.Excluded, error) {
	return exchange[api.Excluded](ctx, c, http.MethodPost, "/excludes", excludeRequest{pattern})
}

func (c *client) Unexclude(ctx context.Context, pattern string) (api.Excluded, error) {
	return parse[api.Excluded](c.send(ctx, http.MethodDelete, "/excludes?pattern="+url.QueryEscape(pattern), nil))
}

func (c *client) Forget(ctx context.Context, node string) error {
	return c.do(ctx, http.MethodDelete, "/nodes/"+segment(node))
}

// Add sends a long list in several requests. If one of them fails, the answer
// counts those before it.
func (c *client) Add(ctx context.Context, a api.Addition) (api.Added, error) {
	total := api.Added{Tasks: []string{}}
	batches, err := split(a)
	if err != nil {
		return total, err
	}
	for i, batch := range batches {
		added, err := exchange[api.Added](ctx, c, http.MethodPost, "/add", batch)
		if err != nil {
			if i > 0 {
				err = fmt.Errorf("after queueing %d URLs and %d tasks: %w", total.URLs, len(total.Tasks), err)
			}
			return total, err
		}
		total.URLs += added.URLs
		total.KnownURLs += added.KnownURLs
		total.KnownTasks += added.KnownTasks
		total.Tasks = append(total.Tasks, added.Tasks...)
	}
	return total, nil
}

func (c *client) do(ctx context.Context, method, path string) error {
	_, err := c.send(ctx, method, path, nil)
	return err
}

func (c *client) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout+findTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.root+apiRoot+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.key != "" {
		request.Header.Set(runHeader, c.key)
	} else if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.RoundTrip(request)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" && ctx.Err() == nil && c.key != "" {
		return nil, ErrNotRunning
	} else if err != nil {
		return nil, fmt.Errorf("asking the crawl at %s: %w", c.root, err)
	}
	defer response.Body.Close()
	if c.key != "" && response.Header.Get(runHeader) != runConfirmed {
		return nil, ErrNotRunning
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return nil, fmt.Errorf("reading the crawl's answer: %w", err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, errorOf(response, text)
	}
	return text, nil
}

func errorOf(response *http.Response, text []byte) error {
	e := &remoteError{message: response.Status, status: response.StatusCode}
	if p, err := parse[problem](text, nil); err == nil {
		e.message = p.Error
	}
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		e.kind = api.ErrInvalid
	case http.StatusNotFound:
		e.kind = api.ErrNotFound
	}
	return e
}

func exchange[Answer, Body any](ctx context.Context, c *client, method, path string, body Body) (Answer, error) {
	text, err := encode(body)
	if err == nil {
		text, err = c.send(ctx, method, path, text)
	}
	return parse[Answer](text, err)
}

func parse[Answer any](text []byte, err error) (Answer, error) {
	var answer Answer
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

// segment escapes dots too, since a task may be named "..".
func segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }
