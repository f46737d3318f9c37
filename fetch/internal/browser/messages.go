package browser

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"golang.org/x/net/http/httpguts"

	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// This file translates requests and responses between the browser's form and the crawl's.

func newRequest(e *fetch.EventRequestPaused, mainFrame cdp.FrameID) *request {
	r := &request{
		method: e.Request.Method, url: e.Request.URL, header: http.Header{}, kind: e.ResourceType, frame: e.FrameID,
		inFrame: e.ResourceType == network.ResourceTypeDocument && e.FrameID != mainFrame,
	}
	if url, err := urls.Parse(r.url); err == nil {
		r.url = url
	} else {
		r.urlError = err
	}
	for name, value := range e.Request.Headers {
		// The crawl has its own cookies and name. The client hints would name the browser.
		if name := http.CanonicalHeaderKey(name); name != "Cookie" && name != "User-Agent" && !strings.HasPrefix(name, "Sec-Ch-") {
			r.header.Set(name, fmt.Sprint(value))
		}
	}
	for _, part := range e.Request.PostDataEntries {
		r.body = append(r.body, part.Bytes...)
	}
	return r
}

func (r *request) subrequest() *wire.Subrequest {
	s := &wire.Subrequest{Url: r.url, Method: r.method, Body: r.body}
	for _, name := range slices.Sorted(maps.Keys(r.header)) {
		s.Headers = append(s.Headers, newHeader(name, r.header.Get(name)))
	}
	return s
}

func newHeader(name, value string) *wire.Header {
	return &wire.Header{Name: []byte(name), Value: []byte(value)}
}

// documentResponse is the page as the browser is given it. It names the charset that the crawl found, so that the browser does not guess another.
func documentResponse(page Page) *wire.Response {
	headers := slices.DeleteFunc(slices.Clone(page.Headers), func(h *wire.Header) bool {
		return strings.EqualFold(string(h.Name), "Content-Type")
	})
	mediaType := "text/html"
	if page.XHTML {
		mediaType = "application/xhtml+xml"
	}
	headers = append(headers, newHeader("Content-Type", mediaType+"; charset="+cmp.Or(page.Charset, "utf-8")))
	return &wire.Response{Status: http.StatusOK, Headers: headers, Body: page.HTML}
}

// blankImage stands in for an image that is not loaded: a GIF of one transparent pixel.
func blankImage() *wire.Response {
	return &wire.Response{
		Status: http.StatusOK, Headers: []*wire.Header{newHeader("Content-Type", "image/gif")},
		Body: []byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\x00\x00\x00!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"),
	}
}

// isForBrowser reports whether the browser is shown a response header.
func isForBrowser(name string) bool {
	switch strings.ToLower(name) {
	case "content-encoding", "content-length", "transfer-encoding", // the body has been decoded
		"set-cookie",                           // the crawl's jar takes it, and says what scripts may read
		"content-disposition",                  // nothing is downloaded
		"cross-origin-opener-policy",           // it would cost the tab a new process
		"strict-transport-security", "alt-svc": // the crawl chooses how to connect
		return false
	}
	return httpguts.ValidHeaderFieldName(name)
}

// fulfill gives the page a response. If the browser rejects the response, the request fails.
func (t *traffic) fulfill(e *fetch.EventRequestPaused, response *wire.Response) {
	params := fetch.FulfillRequestParams{
		RequestID: e.RequestID, ResponseCode: int64(response.Status), Body: response.Body,
		ResponsePhrase: cmp.Or(http.StatusText(int(response.Status)), "Unknown"),
	}
	for _, h := range response.Headers {
		if name, value := string(h.Name), string(h.Value); isForBrowser(name) && httpguts.ValidHeaderFieldValue(value) {
			params.ResponseHeaders = append(params.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: value})
		}
	}
	if _, err := cdp.Call(t.ctx, t.tab.session, fetch.FulfillRequest, params); err != nil {
		fail(t.ctx, t.tab.session, e.RequestID, network.ErrorReasonFailed)
	}
}

// describe says what became of a request. The status is 0 unless the page is to get the response.
func describe(r *request, answer *wire.SubrequestAnswer, shared bool, err error) Subrequest {
	s := Subrequest{Method: r.method, URL: r.url, Fate: Failed, Reason: answer.GetReason()}
	switch response := answer.GetResponse(); {
	case err != nil:
		s.Reason = "the page ended before the answer came"
	case answer.Fate == wire.SubrequestAnswer_REFUSED:
		s.Fate = Refused
	case answer.Fate != wire.SubrequestAnswer_ANSWERED || response == nil:
	case len(response.Body) > MaxBody:
		s.Reason = "the answer is too large for a browser"
	case response.Status >= http.StatusBadRequest:
		s.Status, s.Reason = int(response.Status), fmt.Sprint("status ", response.Status)
	case shared:
		s.Status, s.Fate = int(response.Status), Cached
	default:
		s.Status, s.Fate = int(response.Status), Fetched
	}
	return s
}
