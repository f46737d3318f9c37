package outcomes

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// judgeNextPage counts a next page that no table has read, since all the pages after it are lost too. It takes
// that count back once a retry or a revisit gets the page. It returns the Paging that e has from now on.
//
// An answer that only looks like a success gets an error in r, so that `troupe retry` goes on with the paging.
func (c *Recorder) judgeNextPage(s *partition.State, e *queue.Entry, r *wire.Result) queue.Paging {
	if e.Extra().Visits > 0 {
		if failed, known := c.Admission.Of(s).CountsAsFailed(e); known && !failed {
			return queue.NoPaging // a retry has taken over the break since this revisit was queued
		}
	}
	isRead := slices.ContainsFunc(r.Selectors.Counts(), func(counts status.SelectorCounts) bool {
		return counts.Part == status.PartRows && counts.Tried > 0
	})
	isEmpty := r.Status == http.StatusNoContent || r.Status == http.StatusOK && r.Size == 0 // some APIs end so
	paging, breaks := queue.BrokenOff, int64(1)
	switch {
	case r.Unchanged:
		return e.Paging
	case isRead, r.ErrorKind == "" && (isEmpty || r.Location != ""):
		paging, breaks = queue.NextPage, -1
	case r.Status/100 == 2 && r.ErrorKind == "":
		r.ErrorKind = string(model.ErrExtract)
		r.Error = "no table reads this next page; check its type (" + cmp.Or(r.ContentType, "none") + ") and the table's match"
	}
	if paging != e.Paging {
		s.Selectors.Add([]status.SelectorCounts{{Part: status.PartPaging, EndedEarly: breaks, EndedEarlyExample: e.URL}})
		c.Commit.TouchPartition(s)
	}
	return paging
}
