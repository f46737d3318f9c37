package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/troupe-crawler/troupe/internal/status"
)

// Sample is a node's state at one scrape.
type Sample struct {
	// Own covers this node's partitions, and Own.Nodes has one entry, for this node.
	Own       status.Status
	Depths    map[string]int // by Worker
	Healthy   bool
	Permitted bool
	Cluster   []status.NodeStatus // as this node sees it
	Wanted    status.GroupCounts
	Lost      int
}

type gauge struct {
	desc  *prometheus.Desc
	visit func(s *Sample, emit emit)
}

type emit func(value float64, labels ...string)

type gauges struct {
	sample func() (Sample, error)
	all    []gauge
}

func (g *gauges) labelled(name, help string, labels []string, visit func(*Sample, emit)) {
	g.all = append(g.all, gauge{prometheus.NewDesc(name, help, labels, nil), visit})
}

func (g *gauges) plain(name, help string, value func(*Sample) int64) {
	g.labelled(name, help, nil, func(s *Sample, emit emit) { emit(float64(value(s))) })
}

func (s *Sample) uploads() *status.Uploads {
	return cmp.Or(s.Own.Nodes[0].Uploads, new(status.Uploads))
}

func flag(on bool) int64 {
	if on {
		return 1
	}
	return 0
}

func newGauges(sample func() (Sample, error)) *gauges {
	g := &gauges{sample: sample}
	// What is read from partitions is never a counter: it falls when one moves away.
	g.plain("troupe_frontier_done", "URLs with an outcome in this node's partitions.", func(s *Sample) int64 { return s.Own.Done })
	g.plain("troupe_frontier_retries", "Further tries so far in this node's partitions.", func(s *Sample) int64 { return s.Own.Retries })
	g.plain("troupe_frontier_queued", "URLs without an outcome in this node's partitions.", func(s *Sample) int64 { return s.Own.Queued })
	g.plain("troupe_frontier_revisits", "Pages that wait for their next visit.", func(s *Sample) int64 { return s.Own.Revisits })
	g.plain("troupe_leases", "Leases that Workers have not yet answered.", func(s *Sample) int64 { return s.Own.InFlight })
	g.plain("troupe_outbox_links", "Links on their way to other partitions.", func(s *Sample) int64 { return s.Own.Nodes[0].Outbox })
	g.plain("troupe_replication_lag_bytes", "Commits that followers have not acknowledged.", func(s *Sample) int64 { return s.Own.Nodes[0].Lag })
	g.plain("troupe_upload_backlog_bytes", "Output that is not yet in the bucket, open files included.", func(s *Sample) int64 { return s.uploads().Bytes })
	g.plain("troupe_upload_failing", "1 while the last upload has failed.", func(s *Sample) int64 { return flag(s.uploads().Problem != "") })
	g.plain("troupe_healthy", "1 unless work is due and nothing moves.", func(s *Sample) int64 { return flag(s.Healthy) })
	g.plain("troupe_permitted", "1 while this node has a permit to fetch.", func(s *Sample) int64 { return flag(s.Permitted) })
	g.plain("troupe_partitions_lost", "Partitions of which no live node has a copy.", func(s *Sample) int64 { return int64(s.Lost) })
	g.labelled("troupe_mailbox_depth", "Leases sent to a Worker and not yet answered.", []string{"worker"}, func(s *Sample, emit emit) {
		for worker, depth := range s.Depths {
			emit(float64(depth), worker)
		}
	})
	g.labelled("troupe_hosts", "Hosts in this node's partitions.", []string{"state"}, func(s *Sample, emit emit) {
		for _, state := range []status.HostState{
			status.HostIdle, status.HostReady, status.HostWaiting, status.HostFetching, status.HostParked, status.HostBlocked, status.HostSpent,
		} {
			emit(float64(s.Own.Hosts[state]), string(state))
		}
	})
	g.labelled("troupe_state", "1 for the state that the crawl is in.", []string{"state"}, func(s *Sample, emit emit) {
		for _, state := range []status.State{status.Forming, status.Running, status.Paused, status.Stopping, status.Finished} {
			emit(float64(flag(state == s.Own.State)), string(state))
		}
	})
	g.addRendering()
	g.addCluster()
	return g
}

func (g *gauges) addRendering() {
	g.labelled("troupe_render_pages", "Pages of this node's partitions that need a browser.", []string{"state"}, func(s *Sample, emit emit) {
		r := &s.Own.Rendering
		emit(float64(r.Waiting), "waiting")
		emit(float64(r.Open), "open")
		emit(float64(r.Pages-r.Incomplete), "complete")
		emit(float64(r.Incomplete), "incomplete")
	})
	g.labelled("troupe_render_missed_subrequests", "Subrequests that the rendered pages of this node's partitions went without.", []string{"fate"}, func(s *Sample, emit emit) {
		emit(float64(s.Own.Rendering.Refused), "refused")
		emit(float64(s.Own.Rendering.Failed), "failed")
	})
}

func (g *gauges) addCluster() {
	g.labelled("troupe_nodes", "Nodes of the cluster, as this one sees them.", []string{"role", "health"}, func(s *Sample, emit emit) {
		counts := map[[2]string]float64{}
		for _, node := range s.Cluster {
			counts[[2]string{string(node.Role), string(node.Health)}]++
		}
		for labels, n := range counts {
			emit(n, labels[:]...)
		}
	})
	g.labelled("troupe_nodes_wanted", "Runners and backups that the cluster should have.", []string{"role"}, func(s *Sample, emit emit) {
		emit(float64(s.Wanted.Runners.Wanted), "runner")
		emit(float64(s.Wanted.Backups.Wanted), "backup")
	})
	own := func(visit func(status.NodeStatus, emit)) func(*Sample, emit) {
		return func(s *Sample, emit emit) {
			for _, node := range s.Cluster {
				if node.ID == s.Own.Nodes[0].ID {
					visit(node, emit)
				}
			}
		}
	}
	g.labelled("troupe_partitions", "Partitions that this node owns or follows.", []string{"as"}, own(func(node status.NodeStatus, emit emit) {
		emit(float64(node.Partitions), "owner")
		emit(float64(node.Follows), "follower")
	}))
	g.labelled("troupe_leader", "1 on the node that leads the cluster.", nil, own(func(node status.NodeStatus, emit emit) {
		emit(float64(flag(node.Leader)))
	}))
	g.labelled("troupe_heartbeat_age_seconds", "Time since the leader is known to have heard this node.", nil, own(func(node status.NodeStatus, emit emit) {
		if !node.LastHeartbeat.IsZero() {
			emit(time.Since(node.LastHeartbeat).Seconds())
		}
	}))
}

func (g *gauges) Describe(out chan<- *prometheus.Desc) {
	for _, each := range g.all {
		out <- each.desc
	}
}

// Collect leaves the gauges out while the actors cannot answer: a zero would be a false figure.
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	s, err := g.sample()
	if err != nil {
		return
	}
	for _, each := range g.all {
		each.visit(&s, func(value float64, labels ...string) {
			if m, err := prometheus.NewConstMetric(each.desc, prometheus.GaugeValue, value, labels...); err == nil {
				out <- m
			}
		})
	}
}
