package fetch

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/internal/coding"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// interpret takes from a received body what the policy asks for.
func (x *exchange) interpret(policy *bodyPolicy) error {
	if !policy.decode || x.result.Unchanged {
		return nil
	}
	body, err := x.decode(policy)
	if err != nil {
		return err
	}
	if policy.search {
		x.findRequisites(body)
	}
	if policy.searchOnly {
		return nil
	}
	x.result.Size = int64(len(body))
	if x.job.kind == model.KindRobots {
		if x.result.Truncated { // half a rule could allow more than the whole
			body = body[:bytes.LastIndexAny(body, "\r\n")+1]
		}
		x.result.Robots = bytes.Clone(body)
		return nil
	}
	if x.job.kind == model.KindSubrequest {
		x.result.Response = x.response.forBrowser(body)
		return nil
	}
	if x.job.lease.Login != nil {
		if err := x.readLogin(body); err != nil || x.job.kind == model.KindLogin {
			return err
		}
	}
	if x.needsBrowser(body, policy) {
		x.result.Response = x.response.forBrowser(body)
		return nil
	}
	err = x.readContent(body, policy)
	x.result.NeedsBrowser = x.missesBrowser(body, policy)
	return err
}

// findRequisites puts the requisites of a script, a manifest or a frame into the result.
func (x *exchange) findRequisites(body []byte) {
	out := x.fetcher.parser.Requisites(page.Input{
		URL: x.request.url, ContentType: x.result.ContentType, Charset: x.request.host.Charset, Refresh: string(x.response.head.Refresh), Body: body,
		ImportFolders: x.job.lease.ImportFolders,
	})
	x.result.Links, x.result.ImportFolders, x.result.Truncated = out.Links, out.ImportFolders, x.result.Truncated || out.Truncated
}

// readContent puts the title, links and content of a decoded body into the result.
func (x *exchange) readContent(body []byte, policy *bodyPolicy) (err error) {
	var content *model.Content
	shown := body // to the Process hook
	if policy.parse || policy.document != page.NoDocument {
		if content, shown, err = x.parse(body, policy); err != nil {
			return err
		}
	} else if policy.process && isHTML(mediaType(x.result.ContentType)) {
		shown = x.text(body)
	}
	if x.hasSameContent(content, body) {
		x.result.Unchanged, x.result.Title = true, ""
		return nil
	}
	if policy.quote && len(body) > 0 {
		if content == nil {
			content = new(model.Content)
		}
		content.Body = string(x.text(body))
	}
	if policy.process {
		content, err = x.process(content, shown)
	}
	if content != nil {
		extracted, problem := json.Marshal(content)
		if problem != nil {
			x.result.note(model.ErrExtract, problem.Error())
		} else if string(extracted) != "{}" {
			x.result.Extracted = extracted
		}
	}
	return err
}

// hasSameContent reports whether the settings compare by content, and the page's is that of
// the last visit. It keeps the content's digest for the next visit. A page that gave nothing,
// or not all that it has, gets no such digest, so it is judged by its bytes. A rendered page
// is always compared by content, and by its DOM if it gave nothing.
func (x *exchange) hasSameContent(content *model.Content, body []byte) bool {
	r := x.result
	if x.fetcher.cfg.Recrawl.Compare != settings.CompareContent && !x.job.dom || r.Visit == nil || r.ErrorKind != "" {
		return false
	}
	extracted, err := json.Marshal(content)
	if gaveNothing := content == nil || string(extracted) == "{}"; err != nil || gaveNothing && !x.job.dom {
		return false
	} else if gaveNothing {
		extracted = slices.Clip(body)
	}
	sum := sha256.Sum256(append(extracted, r.Title...))
	r.Visit.ContentDigest = sum[:contentDigestSize]
	return bytes.Equal(r.Visit.ContentDigest, x.job.lease.GetLast().GetContentDigest())
}

// contentDigestSize is the bytes of a content digest, which the store keeps for each URL.
const contentDigestSize = 12

// decode returns the decoded body, and notes in the result if that is not the whole body.
func (x *exchange) decode(policy *bodyPolicy) ([]byte, error) {
	body, problem, err := x.response.decode(x.job.ctx, policy.decoded.size)
	switch {
	case policy.searchOnly:
	case errors.Is(problem, coding.ErrTooLarge):
		x.result.noteOverLimit(policy.decoded, x.job.kind)
	case problem != nil && x.response.cut == "" && !policy.headSuffices:
		x.result.note(model.ErrDecode, fmt.Sprint("the content coding is damaged: ", problem))
	}
	return body, err
}

// parse puts a page's title and links into the result. It returns the extracted content,
// if any, and the body as the Process hook is to see it. It fails only if the job is cancelled,
// or for a fault of this machine.
func (x *exchange) parse(body []byte, policy *bodyPolicy) (*model.Content, []byte, error) {
	r, head, host := x.result, &x.response.head, x.request.host
	in := page.Input{
		URL: x.request.url, Kind: x.job.kind, Seed: x.job.lease.Seed, ContentType: r.ContentType, Charset: host.Charset,
		Refresh: string(head.Refresh), IgnoreNofollow: host.IgnoreNofollow, Body: body, WantText: policy.process,
		Document: policy.document, DOM: x.job.dom,
	}
	for _, tag := range head.RobotsTags {
		in.RobotsTags = append(in.RobotsTags, string(tag))
	}
	if len(x.fetcher.cfg.Extract.Tables) > 0 {
		in.Language = contentLanguage(head)
	}
	if x.fetcher.cfg.Crawl.Alternates {
		in.Related = relatedLinks(head)
	}
	out := x.fetcher.parser.Parse(x.job.ctx, in)
	if out.Problem != nil && x.job.ctx.Err() != nil { // no fault of the page, which is fetched again
		return nil, nil, x.job.ctx.Err()
	}
	if ownFault(out.Problem) != "" {
		return nil, nil, out.Problem
	}
	if out.Text != nil {
		body = out.Text
	}
	r.Title, r.NoText, r.Selectors = out.Title, out.NoText, wire.NewSelectors(out.Selectors)
	if out.HasJSONRows || len(out.Next) > 0 {
		r.NextPages = nextPages(x.job.lease, head, out.Next, out.HasJSONRows, &x.links)
	}
	if x.request.method == http.MethodGet || x.job.kind != model.KindTask {
		r.Links, r.Nofollow, r.Sitemap, r.Forward = out.Links, out.Nofollow, out.Sitemap, out.Forward
		r.ImportFolders, r.Truncated = out.ImportFolders, r.Truncated || out.Truncated
	}
	if out.Problem != nil {
		x.result.note(model.ErrExtract, out.Problem.Error())
	}
	return out.Content, body, nil
}

func (x *exchange) text(body []byte) []byte {
	return x.fetcher.parser.Text(page.Input{ContentType: x.result.ContentType, Charset: x.request.host.Charset, Body: body})
}

// process shows the page to the Process hook, and returns content with the hook's items added.
// After an error, nothing that the hook returned is kept.
func (x *exchange) process(content *model.Content, body []byte) (*model.Content, error) {
	shown, err := pageForHook(x.job.lease, &x.response.head, body)
	if err != nil {
		return content, err
	}
	if content != nil {
		shown.Text, shown.Markdown = content.Text, content.Markdown
	}
	x.response.decoded.Shrink(len(body)) // a hook may take long, and needs only its copy
	items, tasks, err := x.fetcher.hooks.callProcess(x.job.ctx, shown, &x.links)
	if err != nil {
		return content, err
	}
	x.result.Tasks = tasks
	if len(items) > 0 {
		if content == nil {
			content = new(model.Content)
		}
		content.Items = append(content.Items, items...)
	}
	return content, nil
}
