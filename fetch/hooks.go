package fetch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// before lets the Before hook change or skip the request.
func (x *exchange) before() error {
	request := x.task
	if x.task = nil; request == nil {
		request = &model.Task{Method: http.MethodGet, URL: x.url}
	}
	for _, m := range []*map[string]string{&request.Headers, &request.Cookies, &request.Query} {
		if *m == nil {
			*m = map[string]string{} // so that a hook can just assign
		}
	}
	marked := model.SendOnce(request)
	send, err := x.hooks.Before(x.ctx, request)
	if err != nil {
		return failure{model.ErrPipeline, err}
	}
	if !send {
		return failure{model.ErrSkipped, errors.New("the pipeline skipped the request")}
	}
	task, err := seeds.Normalize(*request)
	if err != nil {
		return failure{model.ErrPipeline, fmt.Errorf("the changed request: %w", err)}
	}
	// Scope, robots.txt and politeness were decided for the leased URL.
	changed := urls.Split(task.URL)
	if changed.Origin != x.target.URL.Origin || changed.Path != x.target.URL.Path {
		return failure{model.ErrPipeline, errors.New("a request's origin and path cannot be changed; skip it and add a new one")}
	}
	if model.SendOnce(&task) && !marked {
		// No mark has been committed for it, so a retry or a restart would send it again.
		return failure{model.ErrPipeline, fmt.Errorf("a request that may be repeated cannot become a %s; set Repeat, or add a task", task.Method)}
	}
	x.task, x.url, x.target.URL = &task, task.URL, changed
	return nil
}

// afterwards shows the page to the Process hook, and returns content with its items.
// After an error nothing of the hook's is kept.
func (x *exchange) afterwards(content *model.Content, body []byte) (*model.Content, error) {
	task, err := x.leasedTask()
	if err != nil {
		return content, err
	}
	page := &model.Page{
		URL: x.lease.Url, Status: x.head.Status, Header: http.Header{}, Body: bytes.Clone(body),
		Depth: int(x.lease.Depth), Task: task,
	}
	for name, value := range x.head.Fields() {
		page.Header.Add(string(name), string(value))
	}
	x.loan.Shrink(len(body)) // a hook may take long, and needs only its copy
	items, requests, err := x.hooks.Process(x.ctx, page)
	if err == nil && slices.ContainsFunc(items, func(item model.Data) bool { return !json.Valid(item) }) {
		err = errors.New("an item is not valid JSON")
	}
	if err == nil {
		x.result.Tasks, err = x.encodeRequests(requests)
	}
	if err != nil {
		return content, failure{model.ErrPipeline, err}
	}
	if len(items) > 0 {
		if content == nil {
			content = new(model.Content)
		}
		content.Items = append(content.Items, items...)
	}
	return content, nil
}

func isBare(t model.Task) bool {
	return reflect.DeepEqual(t, model.Task{URL: t.URL}) || reflect.DeepEqual(t, model.Task{URL: t.URL, Method: http.MethodGet})
}

func (x *exchange) encodeRequests(requests []model.Task) (encoded [][]byte, err error) {
	x.base.Reset(x.lease.Url, nil)
	for i, request := range requests {
		if url, ok := x.base.Resolve(nil, []byte(request.URL)); ok && request.URL != "" {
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
