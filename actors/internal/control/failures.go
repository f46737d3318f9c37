package control

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// searchTime is how long Failures looks for more, before it returns a short page.
const searchTime = 3 * time.Second

// Failures implements api.Control. It asks for one partition after another, so a page's
// Next is a partition's number, a slash, and the place within that partition.
func (c *Controller) Failures(ctx context.Context, query api.FailureQuery) (page api.FailurePage, err error) {
	query.FailureFilter, err = normalFilter(query.FailureFilter)
	if err != nil {
		return page, err
	}
	p, last := 0, model.Partitions-1
	if query.Host != "" {
		p = int(urls.PartitionOf(query.Host))
		last = p
	}
	if query.After != "" {
		number, place, _ := strings.Cut(query.After, "/")
		resumed, err := strconv.Atoi(number)
		if err != nil || resumed < p || resumed > last {
			return page, fmt.Errorf("%w: after must be the next of an earlier page of the same search", api.ErrInvalid)
		}
		p, query.After = resumed, place
	}
	for began := time.Now(); p <= last; {
		if query.Limit <= 0 || time.Since(began) > searchTime {
			page.Next = fmt.Sprintf("%d/%s", p, query.After)
			break
		}
		part, err := c.failuresIn(ctx, p, query)
		if err != nil {
			return api.FailurePage{}, err
		}
		page.Failures = append(page.Failures, part.Failures...)
		query.Limit, query.After = query.Limit-len(part.Failures), part.Next
		if part.Next == "" {
			p++
		}
	}
	return page, nil
}

func (c *Controller) failuresIn(ctx context.Context, p int, query api.FailureQuery) (api.FailurePage, error) {
	encoded, err := json.Marshal(query)
	if err != nil {
		return api.FailurePage{}, err
	}
	q := question{verb: wire.Ask_FAILURES, subject: strconv.Itoa(p), change: encoded}
	return ask[api.FailurePage](ctx, c, q, func(v heartbeat.View) string { return v.Group.Parts[p].Owner })
}

// RetryFailures implements api.Control.
func (c *Controller) RetryFailures(ctx context.Context, filter api.FailureFilter) (int64, error) {
	filter, err := normalFilter(filter)
	if err != nil {
		return 0, err
	}
	encoded, err := json.Marshal(filter)
	if err != nil {
		return 0, err
	}
	return c.askOwners(ctx, question{verb: wire.Ask_RETRY_FAILURES, change: encoded})
}

// normalFilter takes a filter as a person typed it. One with a URL gets that URL's
// host too, which spares a search of the other partitions.
func normalFilter(f api.FailureFilter) (_ api.FailureFilter, err error) {
	f.Kind = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(f.Kind)), " ", "_")
	if f.URL != "" {
		f.URL, err = urls.ParseTypedRoute(f.URL)
		if err != nil {
			return f, fmt.Errorf("%w: %w", api.ErrInvalid, err)
		}
	}
	if typed := cmp.Or(f.Host, f.URL); typed != "" {
		f.Host, err = explain.HostName(typed)
	}
	return f, err
}
