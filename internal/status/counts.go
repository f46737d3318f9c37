package status

// Numbers lists the totals in the order in which they are stored.
func Numbers(c *Counts) [53]*int64 {
	v, r, k := &c.LastRevisit, &c.Rendering, &c.SkippedByKey
	o, s, t := &c.Outcomes, &c.Skipped, &c.Tasks
	return [...]*int64{
		&c.Queued, &c.InFlight, &c.Done, &c.Bytes, &c.Retries, &c.Revisits,
		&o.Success, &o.Redirect, &o.ClientError, &o.ServerError, &o.NoAnswer,
		&s.Robots, &s.Scope, &s.Pattern, &s.Depth, &s.Nofollow, &s.URLLength, &s.SegmentRepeats, &s.QueryVariants, &s.Subdomains,
		&t.Queued, &t.Processing, &t.Done, &t.Error, &s.Pipeline,
		&c.DamagedBatches,
		&s.Dequeued, &c.ForgottenLinks, &c.Mendable.Credentials, &c.Mendable.AllowPrivate, &c.Mendable.IgnoreRobots,
		&c.RepeatVisits, &v.New, &v.Changed, &v.Unchanged, &v.Gone, &v.NotCompared, &v.Failed, &v.Left,
		&c.NoText,
		&r.Waiting, &r.Open, &r.Pages, &r.Incomplete, &r.Refused, &r.Failed, &r.Missed,
		&k.Include, &k.Exclude, &k.QueryVariants, &k.FilterVariants,
		&r.Unsettled,
		&s.Actions,
	}
}

// AddCounts adds more to sum.
func AddCounts(sum, more *Counts) {
	from := Numbers(more)
	for i, n := range Numbers(sum) {
		*n += *from[i]
	}
}

// URLsLeft counts what a run still has to fetch: the queue, and the rest of a revisit.
func URLsLeft(c Counts) int64 { return c.Queued + c.LastRevisit.Left }
