package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/browser"
	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// renderer turns a page that needs a browser into a result. It implements [rendering.Browser].
type renderer struct {
	fetcher *Fetcher
	browser *browser.Browser
}

// newRenderer returns nil while rendering is off, and on a cluster's node that has no browser.
func newRenderer(f *Fetcher, spoolDir string) (*renderer, error) {
	if !settings.Renders(f.cfg.Render) {
		return nil, nil
	}
	var profile string
	if spoolDir != "" {
		profile = filepath.Join(spoolDir, "browser")
	}
	b, err := browser.New(f.cfg, profile, f.log)
	switch {
	case err == nil:
		return &renderer{f, b}, nil
	case f.cfg.Cluster.Listen == "":
		return nil, err
	}
	f.log.Warn("this node renders no page", "error", err)
	return nil, nil
}

func (r *renderer) Tabs() int { return r.browser.Tabs() }

func (r *renderer) Render(ctx context.Context, page *wire.RenderJob, request rendering.Requester) (*wire.Result, error) {
	result := &wire.Result{Lease: page.Lease.GetId(), ContentType: page.ContentType, FetchedAt: page.FetchedAt}
	err := r.render(ctx, page, request, result)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	if result.Rendering == nil { // after a panic
		result.Rendering = new(wire.Rendering)
	}
	return result, nil
}

// render runs the page in a tab, and reads its DOM as any other body. If the page fails, it reads the HTML as served.
func (r *renderer) render(ctx context.Context, page *wire.RenderJob, request rendering.Requester, result *wire.Result) error {
	f, url, body := r.fetcher, page.Lease.GetUrl(), page.Response.GetBody()
	x := f.begin(job{ctx: ctx, lease: page.Lease, kind: model.Kind(page.Lease.GetKind()), process: f.hooks.Process != nil}, result)
	defer x.end()
	if err := x.restoreHead(page.Response); err != nil {
		x.result.failWith(err)
		return nil
	}
	var rendered browser.Result
	problem := page.GiveUp
	if problem == "" {
		var err error
		rendered, err = r.browser.Render(ctx, x.pageForBrowser(page), request)
		if pageErr, ok := errors.AsType[*browser.PageError](err); ok {
			problem = pageErr.Error()
		} else if err != nil {
			return err
		}
	}
	result.Rendering = countSubrequests(rendered.Subrequests, page.ListSubrequests)
	if problem != "" {
		x.result.fail(model.ErrRender, problem)
	} else {
		if err := r.archive(url, &rendered, result); err != nil {
			return err
		}
		body, result.Visit = rendered.DOM, new(wire.Visit) // for the digest of its content
		x.job.dom, result.Rendering.Rendered, result.SetCookies, result.Truncated = true, true, rendered.Cookies, rendered.Unsettled
		result.Rendering.Unsettled = rendered.Unsettled
		if target := x.links.redirectTarget(urls.WithoutRoute(url), []byte(rendered.Redirect)); rendered.Redirect != "" && target != "" {
			result.Location = urls.WithRoute(target, rendered.Redirect)
		}
	}
	if page.Lease.GetLogin() != nil && x.job.dom {
		if err := x.readLogin(body); err != nil {
			return err
		}
	}
	if err := x.readContent(body, &bodyPolicy{parse: true, process: x.job.process}); err != nil {
		x.result.failWith(err)
	}
	return nil
}

// pageForBrowser leaves the body in its own charset and syntax, since its scripts and style sheets depend on those.
func (x *exchange) pageForBrowser(job *wire.RenderJob) browser.Page {
	url, body := job.Lease.GetUrl(), job.Response.GetBody()
	return browser.Page{
		URL: url, Headers: job.Response.GetHeaders(), HTML: body, Cookies: job.Cookies, Steps: x.fetcher.rendered.find(url).steps,
		Charset: x.fetcher.parser.Charset(page.Input{ContentType: job.ContentType, Charset: x.request.host.Charset, Body: body}),
		XHTML:   mediaType(job.ContentType) == "application/xhtml+xml",
	}
}

// restoreHead makes the exchange as it was when the page's response had arrived.
func (x *exchange) restoreHead(response *wire.Response) error {
	x.request.start(x.job.lease.GetUrl(), x.fetcher.hosts)
	head := fmt.Appendf(nil, "HTTP/1.1 %d \r\n", response.GetStatus())
	for _, h := range response.GetHeaders() {
		head = fmt.Appendf(head, "%s: %s\r\n", h.Name, h.Value)
	}
	head = append(head, "\r\n"...)
	err := x.response.readHead(bytes.NewReader(head), limit{size: int64(len(head))})
	x.response.received = 0 // those bytes were counted when they arrived
	return err
}

// archive makes the WARC records of the DOM and the screenshot.
func (r *renderer) archive(url string, rendered *browser.Result, result *wire.Result) (err error) {
	if !r.fetcher.writesWARC {
		return nil
	}
	writer, date := &r.fetcher.archiver.writer, time.Unix(0, result.FetchedAt)
	result.Warc, _, err = writer.Resource(rendering.DOMPrefix+url, date, domType, rendered.DOM)
	if err != nil || rendered.Screenshot == nil {
		return err
	}
	record, index, err := writer.Resource(rendering.ScreenshotPrefix+url, date, "image/png", rendered.Screenshot)
	result.Rendering.Records = append(result.Rendering.Records, &wire.IndexedRecord{Warc: record, Cdxj: index})
	return err
}

const domType = "text/html; charset=utf-8"

func countSubrequests(subrequests []browser.Subrequest, list bool) *wire.Rendering {
	counts := new(wire.Rendering)
	for _, s := range subrequests {
		switch s.Fate {
		case browser.Refused:
			counts.Refused++
		case browser.Failed:
			counts.Failed++
		case browser.Avoided:
			counts.Actions++
		}
		if counts.FirstProblem == "" && counts.Refused+counts.Failed > 0 {
			counts.FirstProblem = tidy(s.URL) + ": " + tidy(s.Reason)
		}
		if list {
			counts.Subrequests = append(counts.Subrequests,
				&wire.ListedSubrequest{Method: s.Method, Url: s.URL, Fate: string(s.Fate), Status: uint32(s.Status), Reason: s.Reason})
		}
	}
	return counts
}

// ReplayDOM parses the stored DOM of a rendered page, as [Fetcher.Replay] does a stored response.
func (f *Fetcher) ReplayDOM(url string, stored io.Reader) (result *wire.Result) {
	result = &wire.Result{Status: http.StatusOK, ContentType: domType}
	x := f.begin(job{ctx: context.Background(), lease: &wire.Lease{Url: url}, dom: true}, result)
	defer x.end()
	dom, err := readDOM(stored)
	if err == nil {
		err = x.restoreHead(&wire.Response{Status: http.StatusOK})
	}
	if err == nil {
		err = x.readContent(dom, &bodyPolicy{parse: true})
	}
	x.report(err)
	return result
}

func readDOM(stored io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(stored, browser.MaxBody*3)) // its limit is in UTF-16 units
}
