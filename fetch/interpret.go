package fetch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/troupe-crawler/troupe/fetch/internal/coding"
	"github.com/troupe-crawler/troupe/fetch/internal/hold"
	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/internal/model"
)

// interpret takes from a received body what the plan asks for.
func (x *exchange) interpret() error {
	if !x.plan.decode || x.result.Unchanged {
		return nil
	}
	body, err := x.decode()
	if err != nil {
		return err
	}
	x.result.Size = int64(len(body))
	if x.kind == model.KindRobots {
		if x.result.Truncated { // half a rule could allow more than the whole
			body = body[:bytes.LastIndexAny(body, "\r\n")+1]
		}
		x.result.Robots = bytes.Clone(body)
		return nil
	}
	var content *model.Content
	shown := body // to the Process hook
	if x.plan.parse {
		content, shown = x.parse(body)
	} else if x.processes() && isHTML(mediaType(x.result.ContentType)) {
		shown = x.text(body)
	}
	if x.plan.quote && len(body) > 0 {
		if content == nil {
			content = new(model.Content)
		}
		content.Body = string(x.text(body))
	}
	if x.processes() {
		content, err = x.afterwards(content, shown)
	}
	if content != nil {
		extracted, problem := json.Marshal(content)
		if problem != nil {
			x.note(model.ErrExtract, problem.Error())
		} else if string(extracted) != "{}" {
			x.result.Extracted = extracted
		}
	}
	return err
}

// decode returns the body without its framing and codings, as far as they and the limit allow.
func (x *exchange) decode() ([]byte, error) {
	most := x.plan.decoded.size
	if kept, inMemory := x.body.Bytes(); inMemory && !x.head.Chunked && len(x.codings) == 0 && x.size <= most {
		return kept, nil
	}
	// The size of a coded body is unknown. One that outgrows a pooled buffer is
	// measured and then decoded again, so that it waits once, for just what it needs.
	room := x.size + 1 // so that the last read meets the end
	if len(x.codings) > 0 {
		room = max(hold.Pooled, 8*x.size)
	}
	for room = min(room, most); ; {
		var err error
		if x.loan, err = x.budget.Borrow(x.ctx, int(room)); err != nil {
			return nil, err
		}
		size, err := x.decoder.Decode(x.loan.Bytes, x.openPayload(), x.codings, most)
		switch {
		case size > room:
			x.loan.Return()
			room = size
			continue
		case errors.Is(err, coding.ErrTooLarge):
			x.exceeded(x.plan.decoded)
		case err != nil && x.cut == "" && !x.plan.headSuffices:
			x.note(model.ErrDecode, fmt.Sprint("the content coding is damaged: ", err))
		}
		return x.loan.Bytes[:size], nil
	}
}

// parse puts a page's title and links into the result. It returns the extracted content,
// if any, and the body as the Process hook is to see it.
func (x *exchange) parse(body []byte) (*model.Content, []byte) {
	r := x.result
	in := page.Input{
		URL: x.url, Kind: x.kind, Seed: x.lease.Seed, ContentType: r.ContentType, Charset: x.host.Charset,
		Refresh: string(x.head.Refresh), IgnoreNofollow: x.host.IgnoreNofollow, Body: body, WantText: x.processes(),
	}
	for _, tag := range x.head.RobotsTags {
		in.RobotsTags = append(in.RobotsTags, string(tag))
	}
	out := x.parser.Parse(in)
	if out.Text != nil {
		body = out.Text
	}
	r.Title = out.Title
	if x.method == http.MethodGet || x.kind != model.KindTask {
		r.Links, r.Nofollow = out.Links, out.Nofollow
		r.Truncated = r.Truncated || out.Truncated
	}
	if out.Problem != nil {
		x.note(model.ErrExtract, out.Problem.Error())
	}
	return out.Content, body
}

func (x *exchange) text(body []byte) []byte {
	return x.parser.Text(page.Input{ContentType: x.result.ContentType, Charset: x.host.Charset, Body: body})
}
