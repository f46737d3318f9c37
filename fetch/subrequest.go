package fetch

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/troupe-crawler/troupe/fetch/internal/buffer"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// isCrawlersHeader reports whether a header is one that the crawler alone decides, whatever the browser gives.
func isCrawlersHeader(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "proxy-") || strings.HasPrefix(name, "sec-ch-ua") || slices.Contains([]string{
		"host", "cookie", "user-agent", "accept-encoding", "connection", "keep-alive", "upgrade", "te", "expect",
	}, name)
}

// buildSubrequest is build for a request that a rendered page makes. The headers of the
// [[host]] table win over the page's. Its secrets, and its headers that look like one, go only to
// the page's own site: else any page could act as the user.
func (r *request) buildSubrequest(lease *wire.Lease, hosts *hosts) error {
	sub, url := lease.Subrequest, &r.target.URL
	r.method, r.body = cmp.Or(sub.Method, http.MethodGet), string(sub.Body)
	if !httpguts.ValidHeaderFieldName(r.method) || r.method == http.MethodConnect {
		return failure{model.ErrSkipped, fmt.Errorf("%q cannot be the method of a request", r.method)}
	}
	r.target.NoAddressLimit, r.target.Fresh = r.host.Concurrency > 0, !rendering.Repeatable(sub)
	r.headers = append(r.headers, header{Name: "Host", Value: url.Origin[len(url.Scheme)+len("://"):]})
	r.setAll(hosts.others.headers)
	for _, h := range sub.Headers {
		if name := string(h.Name); !isCrawlersHeader(name) {
			r.setFromSite(name, h.Value, looksSecret(name))
		}
	}
	ownSite := urls.SameDomain(lease.Url, sub.Page)
	for _, h := range r.host.headers {
		isDefault := slices.Contains(hosts.others.headers, h) // the page may have replaced it
		if !isDefault && (ownSite || !looksSecret(h.Name)) {
			r.headers = set(r.headers, h)
		}
	}
	if ownSite {
		r.setAll(hosts.credentials(url, lease.SeedOrigin))
	}
	r.setFromSite("Cookie", lease.Cookie, true)
	r.addContentLength()
	return nil
}

// addContentLength frames the body, if the request has one or its method expects one.
func (r *request) addContentLength() {
	if r.body != "" || r.method == http.MethodPost || r.method == http.MethodPut || r.method == http.MethodPatch {
		r.headers = append(r.headers, header{Name: "Content-Length", Value: strconv.Itoa(len(r.body))})
	}
}

// forBrowser returns the response with a copy of its decoded body.
func (r *response) forBrowser(body []byte) *wire.Response {
	out := &wire.Response{Status: uint32(r.head.Status), Body: bytes.Clone(body)}
	for name, value := range r.head.Fields() {
		out.Headers = append(out.Headers, &wire.Header{Name: bytes.Clone(name), Value: bytes.Clone(value)})
	}
	return out
}

// unspool moves the WARC records of a page that waits for a browser into memory, so that
// those of its rendering can be appended to them. limits.page_size bounds them.
func (r result) unspool() error {
	if r.Spool == "" {
		return nil
	}
	records, err := os.ReadFile(r.Spool)
	if err != nil {
		return buffer.FileError{Err: err}
	}
	_ = os.Remove(r.Spool) // the folder is emptied at each start
	r.Warc, r.Spool = records, ""
	return nil
}
