package fetch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	"github.com/troupe-crawler/troupe/internal/http1"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// callBefore lets the Before hook change or skip the request for url, and returns the request
// to make. request is nil for a plain page.
func (h Hooks) callBefore(ctx context.Context, url string, request *model.Task) (*model.Task, error) {
	if request == nil {
		request = &model.Task{Method: http.MethodGet, URL: url}
	}
	for _, m := range []*map[string]string{&request.Headers, &request.Cookies, &request.Query} {
		if *m == nil {
			*m = map[string]string{} // so that a hook can just assign
		}
	}
	sendOnce := model.SendOnce(request)
	send, err := h.Before(ctx, request)
	if err != nil {
		return nil, failure{model.ErrPipeline, err}
	}
	if !send {
		return nil, failure{model.ErrSkipped, errors.New("the pipeline skipped the request")}
	}
	task, err := seeds.Normalize(*request)
	if err != nil {
		return nil, failure{model.ErrPipeline, fmt.Errorf("the changed request: %w", err)}
	}
	// Scope, robots.txt and politeness were decided for the leased URL.
	leased, changed := urls.Split(url), urls.Split(task.URL)
	if changed.Origin != leased.Origin || changed.Path != leased.Path {
		return nil, failure{model.ErrPipeline, errors.New("a request's origin and path cannot be changed; skip it and add a new one")}
	}
	if model.SendOnce(&task) && !sendOnce {
		// The frontier has not committed that this request is being sent, so a retry or a restart would send it again.
		return nil, failure{model.ErrPipeline, fmt.Errorf("a request that may be repeated cannot become a %s; set Repeat, or add a task", task.Method)}
	}
	return &task, nil
}

// pageForHook returns a page that shares no memory with the exchange.
func pageForHook(lease *wire.Lease, head *http1.Head, body []byte) (*model.Page, error) {
	task, err := leasedTask(lease)
	if err != nil {
		return nil, err
	}
	page := &model.Page{
		URL: lease.Url, Status: head.Status, Header: http.Header{}, Body: bytes.Clone(body),
		Depth: int(lease.Depth), Task: task,
	}
	for name, value := range head.Fields() {
		page.Header.Add(string(name), string(value))
	}
	return page, nil
}

// callProcess returns the Process hook's items, and its new requests as JSON.
func (h Hooks) callProcess(ctx context.Context, page *model.Page, links *linkResolver) (items []model.Data, tasks [][]byte, err error) {
	base := page.URL // the hook may change the page
	items, requests, err := h.Process(ctx, page)
	if err == nil && slices.ContainsFunc(items, func(item model.Data) bool { return !json.Valid(item) }) {
		err = errors.New("an item is not valid JSON")
	}
	if err == nil {
		tasks, err = encodeRequests(requests, base, links)
	}
	if err != nil {
		return nil, nil, failure{model.ErrPipeline, err}
	}
	return items, tasks, nil
}

// isBare reports whether a task is a GET with nothing but a URL.
func isBare(t model.Task) bool {
	return reflect.DeepEqual(t, model.Task{URL: t.URL}) || reflect.DeepEqual(t, model.Task{URL: t.URL, Method: http.MethodGet})
}

func encodeRequests(requests []model.Task, base string, links *linkResolver) (encoded [][]byte, err error) {
	for i, request := range requests {
		if url, ok := links.resolve(base, []byte(request.URL)); ok && request.URL != "" {
			request.URL = string(url)
		} else {
			return nil, fmt.Errorf("new request %d has no http or https URL", i+1)
		}
		var text []byte
		if isBare(request) {
			text, err = json.Marshal(model.Task{URL: request.URL}) // without an id, it is queued as a page
		} else if request, err = seeds.Normalize(request); err == nil {
			text, err = json.Marshal(request)
		}
		if err != nil {
			return nil, fmt.Errorf("new request %d: %w", i+1, err)
		}
		encoded = append(encoded, text)
	}
	return encoded, nil
}
