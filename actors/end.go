package actors

import (
	"context"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/status"
)

// describeEnd says how the run has ended, for the status page. ctx and err are those of Run.
func (n *Node) describeEnd(ctx context.Context, err error) api.End {
	asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	end := api.End{Result: api.RunStopped}
	final, statusErr := n.Status(asking)
	if statusErr == nil {
		end.Status = &final
	}
	switch limit := int64(n.cfg.Crawl.MaxBytes); {
	case err != nil:
		end.Result, end.Reason = api.RunFailed, err.Error()
	case final.State == status.Finished && final.Queued == 0:
		end.Result, end.Reason = api.RunFinished, "no URL is left to fetch"
	case final.State == status.Finished:
		end.Reason = "a page limit is reached"
	case limit > 0 && final.Bytes >= limit:
		end.Reason = "crawl.max_bytes is reached"
	case n.timeIsUp.Load():
		end.Reason = "crawl.max_duration is over; run it again to continue"
	case ctx.Err() != nil:
		end.Reason = "this node was told to stop, as by Ctrl-C; run it again to continue"
	default:
		end.Reason = "the crawl was told to stop; run it again to continue"
	}
	return end
}
