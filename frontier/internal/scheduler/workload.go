package scheduler

import "github.com/troupe-crawler/troupe/frontier/internal/partition"

// workload is what h means for the end of the run.
func (c *calendar) workload(h *partition.Host, hasBudget, active bool) (w partition.Workload) {
	if active {
		w.ActiveHosts = 1
	}
	for _, o := range h.Origins {
		urls := c.leftInPass(h, o) // a revisit needs no budget
		if hasBudget {
			urls += o.Queued()
		}
		switch {
		case h.Blocked:
			w.BlockedURLs += urls
		case setAside(h) || o.Health.Parked() || o.Robots.Awaited() || o.AwaitsLogin:
			w.ParkedURLs += urls
			if hasBudget && o.Health.NeverAnswered() {
				w.NeverAnswered++
			}
		case active:
			w.ActiveURLs += urls
		}
	}
	return w
}

// totalWorkload walks every host in memory, and adds the dormant ones.
func (s *Scheduler) totalWorkload() partition.Workload {
	sum := s.dormantWork()
	for h := range s.partitions.Hosts {
		sum.Add(s.workload(h, s.PagesLeft(h) > 0, h.Schedule.Active), 1)
	}
	return sum
}

// ParkedURLs counts the URLs that wait for parked origins or for the end of a long outage, and says whether GiveUp would end any.
func (s *Scheduler) ParkedURLs() (n int64, canGiveUp bool) {
	w := s.totalWorkload()
	if s.outage.node.overLimit() {
		return w.ParkedURLs + w.ActiveURLs, false
	}
	return w.ParkedURLs, w.NeverAnswered > 0
}

// BlockedURLs counts the URLs that would be fetched if their hosts were not blocked.
func (s *Scheduler) BlockedURLs() int64 { return s.totalWorkload().BlockedURLs }
