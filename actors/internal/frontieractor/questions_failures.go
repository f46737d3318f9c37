package frontieractor

import (
	"encoding/json"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// listFailures answers with a page of one partition's failures.
func (q *questions) listFailures(ask *wire.Ask) {
	var query api.FailureQuery
	p, err := strconv.ParseUint(ask.Subject, 10, 8)
	if err != nil || json.Unmarshal(ask.Change, &query) != nil || !q.partitions.answersForPartition(model.Partition(p)) {
		q.out.Add(message.Refuse(ask, message.ErrElsewhere))
		return
	}
	if list := q.frontier.Failures(model.Partition(p), query); list != nil {
		q.lookUps.start(lookUpJob(ask, list))
	} else {
		q.out.Add(message.Reply(ask, api.FailurePage{}, nil))
	}
}

// retryFailures reports whether the retry has started.
func (q *questions) retryFailures(ask *wire.Ask) bool {
	var filter api.FailureFilter
	return json.Unmarshal(ask.Change, &filter) == nil && q.frontier.RetryFailures(filter)
}

// countKnown answers with how many of some seeds this node's partitions already have.
func (q *questions) countKnown(ask *wire.Ask) {
	var seeds wire.Delivery
	if err := proto.Unmarshal(ask.Change, &seeds); err != nil {
		q.out.Add(message.Refuse(ask, err))
		return
	}
	count, needsStore := q.frontier.Known(seeds.Batches)
	if needsStore {
		q.lookUps.start(lookUpJob(ask, count))
		return
	}
	known, err := count(nil)
	q.out.Add(message.Reply(ask, known, err))
}
