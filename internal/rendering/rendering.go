// Package rendering is the boundary between the Renderer actor, which decides when a page
// is rendered and carries its subrequests, and package fetch, which drives the browser.
package rendering

import (
	"context"
	"errors"
	"net/http"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// Browser renders pages. It is safe for concurrent use.
type Browser interface {
	// Tabs is how many calls of Render may be open at once.
	Tabs() int

	// Render blocks until the page has settled, and starts the browser if none is running.
	//
	// The result has what follows from the page's content: Title, Links, Nofollow, Forward,
	// Truncated, Extracted, Tasks, ErrorKind and Error; Location, if a script loaded another
	// document; SetCookies, for what scripts set; Warc, for records that are to follow the
	// page's own directly; and always Rendering. A page that hangs or crashes its tab has a
	// result too: that of its HTML as served, with the kind of error model.ErrRender.
	//
	// An error is no fault of the page. It is ctx's, or wraps [ErrBrowserDied], or else says
	// why the browser does not start.
	Render(ctx context.Context, job *wire.RenderJob, request Requester) (*wire.Result, error)
}

// Requester makes one subrequest under the crawl's rules, and blocks until it has ended,
// which may take many turns of its host. Several goroutines may call it at once. It takes
// the request over. It fails only if ctx ends, or the call of Render that it was given to.
type Requester func(ctx context.Context, request *wire.Subrequest) (*wire.SubrequestAnswer, error)

// ErrBrowserDied says that the browser's process ended while the page was open.
var ErrBrowserDied = errors.New("the browser died")

// Repeatable reports whether a subrequest may be sent again when its answer is missing.
func Repeatable(request *wire.Subrequest) bool {
	return request.Method == "" || request.Method == http.MethodGet || request.Method == http.MethodHead || request.Method == http.MethodOptions
}
