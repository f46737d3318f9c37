package fetch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

type header = secrets.Header

// set replaces the header of that name, which stays secret if it was. Cookie headers are joined instead.
func set(headers []header, h header) []header {
	if strings.EqualFold(h.Name, "Content-Length") || strings.EqualFold(h.Name, "Transfer-Encoding") {
		return headers // the framing is not the user's to choose
	}
	for i, old := range headers {
		if strings.EqualFold(old.Name, h.Name) {
			if strings.EqualFold(h.Name, "Cookie") {
				h.Value = old.Value + "; " + h.Value
			}
			h.Secret = h.Secret || old.Secret
			headers[i] = h
			return headers
		}
	}
	return append(headers, h)
}

// looksSecret judges a task's header by its name, since a task cannot mark one as secret.
func looksSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"auth", "cookie", "key", "token", "secret", "password", "session", "signature"},
		func(word string) bool { return strings.Contains(name, word) })
}

// request builds the bytes of one request.
type request struct {
	url    string // the lease's, with the query that a hook gave it
	target transport.Target
	host   *host
	method string
	body   string

	viaHTTPProxy  bool // an HTTP proxy reads the request, and needs the whole URL in it
	unconditional bool // the body is wanted even if it has not changed, so no validators are sent

	// These two keep their memory from one request to the next.
	headers []header
	encoded []byte
}

func (r *request) reset() { *r = request{headers: r.headers[:0], encoded: r.encoded[:0]} }

// start makes r a GET of url, with no headers yet.
func (r *request) start(url string, hosts *hosts) {
	r.setURL(url)
	r.method, r.host = http.MethodGet, hosts.find(r.target.URL.Host)
}

func (r *request) setURL(url string) { r.url, r.target.URL = url, urls.Split(url) }

// build adds the headers of the host and of the lease. It then applies the task, which is nil for a plain page.
func (r *request) build(lease *wire.Lease, task *model.Task, hosts *hosts) error {
	url := &r.target.URL
	r.target.NoAddressLimit = r.host.Concurrency > 0
	r.headers = append(r.headers, header{Name: "Host", Value: url.Origin[len(url.Scheme)+len("://"):]})
	if r.host == &hosts.others {
		r.headers = append(r.headers, r.host.headers...)
	} else {
		r.setAll(r.host.headers)
		r.setAll(hosts.credentials(url, lease.SeedOrigin))
	}
	if lease.Referrer != "" && !r.has("Referer") {
		r.setFromSite("Referer", []byte(referer(lease.Referrer, url)), false)
	}
	r.setFromSite("Cookie", lease.Cookie, true)
	if task != nil {
		r.method, r.body, r.target.Fresh = cmp.Or(task.Method, http.MethodGet), task.Body, model.SendOnce(task)
	}
	if last := lease.Last; last != nil && r.method == http.MethodGet && !r.unconditional {
		r.setFromSite("If-None-Match", last.Etag, false)
		r.setFromSite("If-Modified-Since", last.LastModified, false)
	}
	if task != nil {
		return r.applyTask(task)
	}
	return nil
}

func (r *request) has(name string) bool { return r.find(name) >= 0 }

func (r *request) find(name string) int {
	return slices.IndexFunc(r.headers, func(h header) bool { return strings.EqualFold(h.Name, name) })
}

// value returns a header's value, or "" if the request has none.
func (r *request) value(name string) string {
	if i := r.find(name); i >= 0 {
		return r.headers[i].Value
	}
	return ""
}

func (r *request) remove(names ...string) {
	for _, name := range names {
		if i := r.find(name); i >= 0 {
			r.headers = slices.Delete(r.headers, i, i+1)
		}
	}
}

// proxyRefusal explains a 407 from the request's HTTP proxy.
func (r *request) proxyRefusal() error {
	if r.has("Proxy-Authorization") {
		return errors.New("the proxy refuses the credentials (status 407); correct the user:password@ in its URL")
	}
	return errors.New("the proxy wants credentials (status 407); put user:password@ in its URL")
}

// useHTTPProxy addresses the request to an HTTP proxy. authorization may be empty.
func (r *request) useHTTPProxy(authorization string) {
	r.viaHTTPProxy = true
	if authorization != "" {
		r.headers = set(r.headers, header{Name: "Proxy-Authorization", Value: authorization, Secret: true})
	}
}

// leasedTask returns a new copy of the lease's task, or nil if it has none.
func leasedTask(lease *wire.Lease) (*model.Task, error) {
	if len(lease.Task) == 0 {
		return nil, nil
	}
	task := new(model.Task)
	if err := json.Unmarshal(lease.Task, task); err != nil {
		return nil, failure{model.ErrPipeline, fmt.Errorf("the task is damaged: %w", err)}
	}
	task.URL, task.Query, task.Method = lease.Url, nil, cmp.Or(task.Method, http.MethodGet)
	return task, nil
}

func (r *request) setAll(headers []header) {
	for _, h := range headers {
		r.headers = set(r.headers, h)
	}
}

// setFromSite sends back what a site gave, unless that would break the request.
func (r *request) setFromSite(name string, value []byte, secret bool) {
	if len(value) == 0 {
		return
	}
	if h := (header{Name: name, Value: string(value), Secret: secret}); h.Check() == nil {
		r.headers = set(r.headers, h)
	}
}

func (r *request) applyTask(task *model.Task) error {
	var own []header
	if task.Body != "" { // a guess, which the task's own header replaces
		guess := "application/x-www-form-urlencoded"
		if json.Valid([]byte(task.Body)) {
			guess = "application/json"
		}
		if !r.has("Content-Type") {
			own = append(own, header{Name: "Content-Type", Value: guess})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(task.Headers)) {
		own = append(own, header{Name: name, Value: task.Headers[name], Secret: looksSecret(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(task.Cookies)) {
		own = append(own, header{Name: "Cookie", Value: name + "=" + task.Cookies[name], Secret: true})
	}
	if task.Token != "" {
		own = append(own, header{Name: "Authorization", Value: secrets.Bearer(task.Token), Secret: true})
	} else if task.Username != "" || task.Password != "" {
		own = append(own, header{Name: "Authorization", Value: secrets.Basic(task.Username, task.Password), Secret: true})
	}
	for _, h := range own {
		if err := h.Check(); err != nil {
			return failure{model.ErrPipeline, err}
		}
	}
	if !httpguts.ValidHeaderFieldName(r.method) || r.method == http.MethodConnect {
		return failure{model.ErrPipeline, fmt.Errorf("%q cannot be the method of a request", r.method)}
	}
	r.setAll(own)
	r.addContentLength()
	return nil
}

// secrecy says whether a request shows its secrets.
type secrecy bool

const (
	asSent   secrecy = false
	redacted secrecy = true
)

// encode writes the request into r.encoded.
func (r *request) encode(how secrecy) {
	out := append(append(r.encoded[:0], r.method...), ' ')
	if r.viaHTTPProxy {
		out = append(out, r.target.URL.Origin...)
	}
	out = append(append(out, r.target.URL.Target...), " HTTP/1.1\r\n"...)
	for _, h := range r.headers {
		if h.Secret && how == redacted {
			h.Value = "REDACTED"
		}
		out = append(append(append(append(out, h.Name...), ": "...), h.Value...), "\r\n"...)
	}
	out = append(out, "\r\n"...)
	r.encoded = append(out, r.body...)
}
