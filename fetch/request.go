package fetch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

type header struct {
	name, value string
	secret      bool
}

func (h header) check() error {
	if !httpguts.ValidHeaderFieldName(h.name) {
		return fmt.Errorf("%q cannot be the name of a header", h.name)
	}
	if !httpguts.ValidHeaderFieldValue(h.value) {
		return fmt.Errorf("the value for %s has a line break or a control character", h.name)
	}
	return nil
}

// set replaces the header of that name, which stays secret if it was. Cookies add up instead.
func set(headers []header, h header) []header {
	if strings.EqualFold(h.name, "Content-Length") || strings.EqualFold(h.name, "Transfer-Encoding") {
		return headers // the framing is not the user's to choose
	}
	for i, old := range headers {
		if strings.EqualFold(old.name, h.name) {
			if strings.EqualFold(h.name, "Cookie") {
				h.value = old.value + "; " + h.value
			}
			h.secret = h.secret || old.secret
			headers[i] = h
			return headers
		}
	}
	return append(headers, h)
}

func isCredential(name string) bool {
	name = strings.ToLower(name)
	return name == "authorization" || name == "proxy-authorization" || name == "cookie"
}

// looksSecret judges a task's header by its name, since a task cannot mark one as secret.
func looksSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"auth", "cookie", "key", "token", "secret", "password", "session", "signature"},
		func(word string) bool { return strings.Contains(name, word) })
}

func (x *exchange) locate() {
	x.target.URL = urls.Split(x.url)
	x.host = x.hosts.find(x.target.URL.Host)
}

// prepare settles the request's method, URL and headers.
func (x *exchange) prepare() (err error) {
	x.locate()
	if x.task, err = x.leasedTask(); err != nil {
		return err
	}
	if x.hooks.Before != nil && x.kind != model.KindRobots {
		if err := x.before(); err != nil {
			return err
		}
	}
	x.target.AllowPrivate = x.cfg.Fetch.AllowPrivate || x.lease.AllowPrivate
	x.target.Unlimited = x.host.Concurrency > 0

	url := &x.target.URL
	x.headers = append(x.headers[:0], header{name: "Host", value: url.Origin[len(url.Scheme)+len("://"):]})
	if x.host == &x.hosts.others {
		x.headers = append(x.headers, x.host.headers...)
	} else {
		x.setAll(x.host.headers)
		x.setAll(x.hosts.credentials(url, x.lease.SeedOrigin))
	}
	x.setFromSite("Cookie", x.lease.Cookie, true)
	if x.task != nil {
		x.method, x.target.Fresh = cmp.Or(x.task.Method, http.MethodGet), model.SendOnce(x.task)
	}
	if last := x.lease.Last; last != nil && x.method == http.MethodGet {
		x.setFromSite("If-None-Match", last.Etag, false)
		x.setFromSite("If-Modified-Since", last.LastModified, false)
	}
	if x.task != nil {
		return x.applyTask()
	}
	return nil
}

// leasedTask returns a new copy of the lease's task, or nil if it has none.
func (x *exchange) leasedTask() (*model.Task, error) {
	if len(x.lease.Task) == 0 {
		return nil, nil
	}
	task := new(model.Task)
	if err := json.Unmarshal(x.lease.Task, task); err != nil {
		return nil, failure{model.ErrPipeline, fmt.Errorf("the task is damaged: %w", err)}
	}
	task.URL, task.Query, task.Method = x.lease.Url, nil, cmp.Or(task.Method, http.MethodGet)
	return task, nil
}

func (x *exchange) setAll(headers []header) {
	for _, h := range headers {
		x.headers = set(x.headers, h)
	}
}

// setFromSite sends back what a site gave, unless that would break the request.
func (x *exchange) setFromSite(name string, value []byte, secret bool) {
	if len(value) == 0 {
		return
	}
	if h := (header{name, string(value), secret}); h.check() == nil {
		x.headers = set(x.headers, h)
	}
}

func (x *exchange) applyTask() error {
	task := x.task
	var own []header
	if task.Body != "" { // a guess, which the task's own header replaces
		guess := "application/x-www-form-urlencoded"
		if json.Valid([]byte(task.Body)) {
			guess = "application/json"
		}
		if !slices.ContainsFunc(x.headers, func(h header) bool { return strings.EqualFold(h.name, "Content-Type") }) {
			own = append(own, header{name: "Content-Type", value: guess})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(task.Headers)) {
		own = append(own, header{name, task.Headers[name], looksSecret(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(task.Cookies)) {
		own = append(own, header{"Cookie", name + "=" + task.Cookies[name], true})
	}
	if task.Token != "" {
		own = append(own, header{"Authorization", bearer(task.Token), true})
	} else if task.Username != "" || task.Password != "" {
		own = append(own, header{"Authorization", transport.Basic(task.Username, task.Password), true})
	}
	for _, h := range own {
		if err := h.check(); err != nil {
			return failure{model.ErrPipeline, err}
		}
	}
	if !httpguts.ValidHeaderFieldName(x.method) || x.method == http.MethodConnect {
		return failure{model.ErrPipeline, fmt.Errorf("%q cannot be the method of a request", x.method)}
	}
	x.setAll(own)
	if task.Body != "" || x.method == http.MethodPost || x.method == http.MethodPut || x.method == http.MethodPatch {
		x.headers = append(x.headers, header{name: "Content-Length", value: strconv.Itoa(len(task.Body))})
	}
	return nil
}

// rendering says whether a request shows its secrets.
type rendering bool

const (
	asSent   rendering = false
	redacted rendering = true
)

// render writes the request into x.request.
func (x *exchange) render(how rendering) {
	out := append(append(x.request[:0], x.method...), ' ')
	if x.relayed {
		out = append(out, x.target.URL.Origin...)
	}
	out = append(append(out, x.target.URL.Target...), " HTTP/1.1\r\n"...)
	for _, h := range x.headers {
		if h.secret && how == redacted {
			h.value = "REDACTED"
		}
		out = append(append(append(append(out, h.name...), ": "...), h.value...), "\r\n"...)
	}
	out = append(out, "\r\n"...)
	if x.task != nil {
		out = append(out, x.task.Body...)
	}
	x.request = out
}
