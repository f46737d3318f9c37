package outputs

import (
	"cmp"
	"io"
	"strings"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/survey"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Survey reads the stored response of a visit that is archived, in the detail that an audit needs.
// Of a rendered page it reads the stored DOM, and takes only the header from the response.
func (c *Crawl) Survey(p *Parser, v *Visit) (page *survey.Page, _ error) {
	file, lease := c.warcs[v.Response.File], &wire.Lease{Url: v.URL, Seed: v.Seed == v.URL}
	if v.Kind == model.KindSitemap.String() {
		lease.Kind = uint32(model.KindSitemap)
	}
	// A link to /sitemap.xml may have queued it as a page. The crawl then reads it as it does a seed.
	lease.Seed = lease.Seed || v.Kind == "" && strings.Contains(v.ContentType, "/xml")
	var ownFault error
	err := c.readResponse(file, v.URL, v.Response, func(r warcRecord) error {
		page, ownFault = p.fetcher.Survey(lease, r.block)
		page.Whole = page.Whole && r.header.Get("WARC-Truncated") == ""
		return nil
	})
	if err != nil || ownFault != nil || !v.Rendered {
		return page, cmp.Or(err, ownFault)
	}
	err = c.readDOM(file, v.URL, v.Response, func(stored io.Reader) {
		served := page
		page = p.fetcher.SurveyDOM(v.URL, stored)
		page.Header, page.Upgrades, page.Whole = served.Header, served.Upgrades || page.Upgrades, page.Whole && !v.Truncated
	})
	return page, err
}
