package page

import (
	"github.com/troupe-crawler/troupe/fetch/internal/page/scan"
	"github.com/troupe-crawler/troupe/internal/model"
)

// maxSrcdocNesting bounds how often the same bytes of a page are scanned.
const maxSrcdocNesting = 3

// scanSrcdoc adds the requisites in an iframe's srcdoc to the links of its page, whose base it shares.
func scanSrcdoc(markup []byte, links *links, level int) {
	if level <= maxSrcdocNesting {
		new(scan.Scanner).HTML(markup, scan.Options{Requisites: true}, &srcdocCollector{collector{links: links}, level})
	}
}

// srcdocCollector receives what the scanner finds in a srcdoc. All that it adds is optional.
type srcdocCollector struct {
	collector collector
	level     int
}

// Found implements scan.Sink.
func (r *srcdocCollector) Found(role scan.Role, value []byte) bool {
	switch role {
	case scan.Requisite:
		r.collector.links.addRequisite(value, model.InSrcdoc)
	case scan.Module:
		r.collector.links.addRequisite(value, model.Import)
	case scan.LazyImage, scan.Frame, scan.Import, scan.ImportMap:
		r.collector.foundRequisite(role, value)
	case scan.Srcdoc:
		scanSrcdoc(value, r.collector.links, r.level+1)
	}
	return role != scan.Base // the page's base would give wrong URLs for the rest
}
