package fetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/survey"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// excerptSize is how much of a body a survey keeps.
const excerptSize = 32 << 10

// Survey reads a stored HTTP response for an audit. Of the lease it uses the URL, the kind and whether
// it is a seed. It fails only for a fault of this machine: a response that cannot be read gives an empty page.
func (f *Fetcher) Survey(lease *wire.Lease, response io.Reader) (*survey.Page, error) {
	// With archive set, the body of an error is kept too.
	x := f.begin(job{ctx: context.Background(), lease: lease, kind: model.Kind(lease.Kind), archive: true}, &wire.Result{})
	defer x.end()
	found := &survey.Page{Header: http.Header{}}
	if err := x.survey(response, found); ownFault(err) != "" {
		return found, err
	}
	return found, nil
}

func (x *exchange) survey(stored io.Reader, into *survey.Page) error {
	x.request.start(x.job.lease.Url, x.fetcher.hosts)
	if err := x.response.readHead(stored, x.fetcher.rules.limits.head); err != nil {
		return err
	}
	x.describeHead()
	head := &x.response.head
	for name, value := range head.Fields() {
		into.Header.Add(string(name), string(value))
	}
	into.Upgrades = slices.ContainsFunc(into.Header.Values("Content-Security-Policy"), page.UpgradesRequests)
	policy, err := x.readBody()
	if err != nil && !errors.Is(err, errShortBody) {
		return err
	}
	whole := err == nil && !x.result.Truncated
	most := int64(excerptSize)
	if policy.parse {
		most = policy.decoded.size
	} else if !isText(mediaType(x.result.ContentType)) {
		return nil
	}
	body, problem, err := x.response.decode(x.job.ctx, most)
	into.Excerpt = bytes.Clone(body[:min(len(body), excerptSize)])
	if err != nil || !policy.parse {
		return err
	}
	into.Whole = whole && problem == nil
	x.fetcher.parser.Survey(page.Input{
		URL: x.request.url, Kind: x.job.kind, Seed: x.job.lease.Seed, ContentType: x.result.ContentType,
		Charset: x.request.host.Charset, Refresh: string(head.Refresh), Related: relatedLinks(head), Body: body,
	}, into)
	if canonical := canonicalLinks(head); len(canonical) > 0 && into.Canonical == "" {
		if i := slices.IndexFunc(into.References, func(r survey.Reference) bool { return r.Href == canonical[0] }); i >= 0 {
			into.Canonical = into.References[i].URL
		}
	}
	return nil
}

// SurveyDOM is [Fetcher.Survey] for the stored DOM of a rendered page. The lines of a DOM are not those of any file, so they are left out.
func (f *Fetcher) SurveyDOM(url string, stored io.Reader) *survey.Page {
	dom, err := readDOM(stored)
	found := &survey.Page{Whole: err == nil}
	f.parser.Survey(page.Input{URL: url, ContentType: domType, Body: dom, DOM: true}, found)
	found.TitleLine = 0
	for i := range found.References {
		found.References[i].Line = 0
	}
	return found
}
