package outcomes

import (
	"net/http"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// dropGuess ends a guessed favicon without an outcome if the site has none, and reports whether
// it did. No page named the URL, so its absence is no failure. The same goes for the redirects on the way.
func (c *Recorder) dropGuess(h *partition.Host, e *queue.Entry, r *wire.Result) bool {
	if isAbsent(r) {
		for _, encoded := range e.Extra().Hops {
			_, redirect := queue.DecodeHop(encoded)
			c.drop(h, redirect)
		}
	} else if c.Admission.ConfirmFavicon(h.Partition, e) {
		return false
	} else {
		for e.More != nil && len(e.Hops) > 0 {
			c.ConcludeHop(h, e)
		}
	}
	c.drop(h, r)
	return true
}

// drop leaves the answer out of the WARC files too, where export and report would take it for a visit.
func (c *Recorder) drop(h *partition.Host, r *wire.Result) {
	h.Partition.Counts.Queued--
	c.Commit.Touch(h)
	if r.Spool != "" { // only the store can remove that file
		c.Commit.ArchiveTry(r)
	}
}

// isAbsent reports whether the site gives no icon. Many sites answer every path with a page.
func isAbsent(r *wire.Result) bool {
	return r.Status/100 == 4 && r.Status != http.StatusTooManyRequests || r.Status == http.StatusNoContent ||
		r.ErrorKind == string(model.ErrRobots) || r.ErrorKind == string(model.ErrSkipped) ||
		r.Status/100 == 2 && strings.HasPrefix(strings.ToLower(r.ContentType), "text/html")
}
