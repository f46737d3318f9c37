// Package metrics defines every Prometheus metric of a node. No label holds a host or a URL.
package metrics

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Metrics counts what happens on one node. It is safe for concurrent use.
type Metrics struct {
	Registry *prometheus.Registry
	// The status shows these too, and a Prometheus counter cannot be read back.
	Successes, Failures, Outcomes atomic.Int64

	duration, commit prometheus.Histogram
	bytes, refusals  prometheus.Counter
	storeReads       prometheus.Counter
	classes          [5]prometheus.Counter
	restarts         *prometheus.CounterVec
}

// New registers the metrics. sample is called at each scrape.
func New(sample func() (Sample, error)) *Metrics {
	m := &Metrics{Registry: prometheus.NewRegistry()}
	m.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newGauges(sample))
	with := promauto.With(m.Registry)
	with.NewCounterFunc(prometheus.CounterOpts{Name: "troupe_fetches_total", Help: "Requests made by this node."},
		func() float64 { return float64(m.Successes.Load() + m.Failures.Load()) })
	with.NewCounterFunc(prometheus.CounterOpts{Name: "troupe_fetch_failures_total", Help: "Requests that got an error, or a status of 400 or above. A missing robots.txt is no failure."},
		func() float64 { return float64(m.Failures.Load()) })
	m.duration = with.NewHistogram(prometheus.HistogramOpts{
		Name: "troupe_fetch_duration_seconds", Help: "Time from a request to the end of its answer.",
		Buckets: []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 120},
	})
	m.commit = with.NewHistogram(prometheus.HistogramOpts{
		Name: "troupe_commit_duration_seconds", Help: "Time to write and sync one commit.",
		Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, 1, 5},
	})
	m.storeReads = with.NewCounter(prometheus.CounterOpts{Name: "troupe_store_read_bytes_total", Help: "Bytes read from the state, whether from the disk or the page cache."})
	m.bytes = with.NewCounter(prometheus.CounterOpts{Name: "troupe_received_bytes_total", Help: "Bytes of answers, as received."})
	m.refusals = with.NewCounter(prometheus.CounterOpts{Name: "troupe_robots_refusals_total", Help: "URLs that robots.txt forbade."})
	outcomes := with.NewCounterVec(prometheus.CounterOpts{Name: "troupe_outcomes_total", Help: "Outcomes committed by this node."}, []string{"class"})
	for i, class := range []string{"no_answer", "success", "redirect", "client_error", "server_error"} {
		m.classes[i] = outcomes.WithLabelValues(class)
	}
	m.restarts = with.NewCounterVec(prometheus.CounterOpts{Name: "troupe_actor_restarts_total", Help: "Restarts after a failure."}, []string{"actor"})
	for _, actor := range []string{"master", "frontier", "heartbeat", "worker", "renderer"} {
		m.restarts.WithLabelValues(actor)
	}
	return m
}

// Fetched counts a request, unless it was never made.
func (m *Metrics) Fetched(kind model.Kind, r *wire.Result) {
	if r.Unsent && (r.Cancelled || model.ErrorKind(r.ErrorKind) == model.ErrSkipped) {
		return
	}
	// Many sites have no robots.txt, and that is an answer like any other.
	noRobots := kind == model.KindRobots && r.Status/100 == 4 && r.Status != http.StatusTooManyRequests
	if r.Status == 0 || r.Status >= 400 && !noRobots || model.Retryable(model.ErrorKind(r.ErrorKind)) {
		m.Failures.Add(1)
	} else {
		m.Successes.Add(1)
	}
	m.duration.Observe(time.Duration(r.Elapsed).Seconds())
	m.bytes.Add(float64(r.Received))
}

// Committed counts a commit.
func (m *Metrics) Committed(c storage.Commit, took time.Duration) {
	m.commit.Observe(took.Seconds())
	for i := range c.Records {
		switch out := &c.Records[i].Outcome; {
		case !c.Records[i].Line:
			continue
		case out.ErrorKind == model.ErrRobots:
			m.refusals.Inc()
		case out.ErrorKind == model.ErrSkipped: // in no class, as in the status
		case out.Status == 304:
			m.classes[1].Inc()
		default:
			m.classes[min(max(out.Status/100-1, 0), 4)].Inc()
		}
		m.Outcomes.Add(1)
	}
}

// ReadFromStore counts the values of a read.
func (m *Metrics) ReadFromStore(bytes int) { m.storeReads.Add(float64(bytes)) }

// Restarted counts a restart of a kind of actor.
func (m *Metrics) Restarted(actor string) { m.restarts.WithLabelValues(actor).Inc() }
