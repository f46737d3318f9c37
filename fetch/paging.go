package fetch

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/extract"
	"github.com/troupe-crawler/troupe/internal/http1"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// nextPages returns the requests that continue the paging of an answer with rows, each a model.Task as JSON.
//
// Paging keeps no state of its own. The next request is queued in the commit that has this answer's outcome, so
// it survives a crash, and a repeated cursor makes a request that the seen set already has.
func nextPages(lease *wire.Lease, head *http1.Head, named []extract.Next, hasJSONRows bool, links *linkResolver) (requests [][]byte) {
	var targets []string
	for _, next := range named {
		if next.Param == "" {
			targets = append(targets, next.Value)
		} else {
			targets = append(targets, withParam(lease.Url, next.Param, next.Value))
		}
	}
	// An API that offers both ways may spell one page differently in each, which would give its rows twice.
	if len(targets) == 0 && hasJSONRows {
		targets = nextLinks(head)
	}
	for _, target := range targets {
		resolved, ok := links.resolve(lease.Url, []byte(target))
		if !ok {
			continue
		}
		if request, ok := nextRequest(lease, string(resolved)); ok {
			text, _ := json.Marshal(request) // it came from JSON
			requests = append(requests, text)
		}
	}
	return requests
}

// withParam gives a query parameter a value. The other parameters keep their order and spelling, and so does
// this one if it has that value already.
func withParam(address, name, value string) string {
	path, query, _ := strings.Cut(urls.WithoutRoute(address), "?")
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool { return pair == "" })
	for i, pair := range pairs {
		parsed, _ := url.ParseQuery(pair) // a pair that cannot be read is another one
		if parsed.Get(name) == value {
			return address
		}
		if parsed.Has(name) {
			spelling, _, _ := strings.Cut(pair, "=")
			pairs[i] = spelling + "=" + url.QueryEscape(value)
			return path + "?" + strings.Join(pairs, "&")
		}
	}
	return path + "?" + strings.Join(append(pairs, url.Values{name: {value}}.Encode()), "&")
}

// pagedID is the id of a task's later page: the first task's id, a hash of that task's URL, and a hash of the page's own.
var pagedID = regexp.MustCompile(`^(.*)\+([0-9a-f]{16})\.[0-9a-f]{16}$`)

// nextRequest returns the lease's request with another URL. It reports false if the paging has come back to
// its start, which the seen set cannot tell for a task. A request without an id is queued as a page.
func nextRequest(lease *wire.Lease, target string) (_ model.Task, ok bool) {
	task, _ := leasedTask(lease) // it was read before the request was sent
	if task == nil || urls.Split(target).Origin != urls.Split(lease.Url).Origin {
		return model.Task{URL: target}, target != lease.Url // a task's headers and body are for its own origin alone
	}
	hash := func(url string) string { return fmt.Sprintf("%016x", urls.FingerprintString(url)) }
	firstID, firstHash := task.ID, hash(lease.Url)
	if parts := pagedID.FindStringSubmatch(task.ID); parts != nil {
		firstID, firstHash = parts[1], parts[2]
	}
	task.ID, task.URL = firstID+"+"+firstHash+"."+hash(target), target
	return *task, hash(target) != firstHash
}

// contentLanguage returns the value of the Content-Language header.
func contentLanguage(head *http1.Head) string {
	for name, value := range head.Fields() {
		if strings.EqualFold(string(name), "Content-Language") {
			return string(value)
		}
	}
	return ""
}
