package control

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

// meter turns a count into a rate over the last few seconds.
type meter struct {
	mu      sync.Mutex
	samples []reading
}

type reading struct {
	at    time.Time
	count int64
}

func (m *meter) rate(start, now time.Time, count int64) float64 {
	const window = 5 * time.Second
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.samples == nil {
		m.samples = []reading{{start, 0}}
	}
	for len(m.samples) > 1 && now.Sub(m.samples[1].at) >= window {
		m.samples = m.samples[1:]
	}
	if now.Sub(m.samples[len(m.samples)-1].at) >= window/10 {
		m.samples = append(m.samples, reading{now, count})
	}
	return float64(count-m.samples[0].count) / max(now.Sub(m.samples[0].at).Seconds(), 0.001)
}

// shortOfProcessor reports that, over the last few seconds, more goroutines have
// queued for a processor than there are. One look at the queue would not do: a
// polite crawl has bursts, and so does every request for the status.
func (c *Controller) shortOfProcessor() bool {
	const sampled = 8 // the runtime times one wait in so many
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	waits, seconds := sample[0].Value.Float64Histogram(), 0.0
	for i, n := range waits.Counts {
		seconds += float64(n) * max(waits.Buckets[i], 0)
	}
	queued := c.waits.rate(c.opts.Start, time.Now(), int64(seconds*sampled*1e6)) / 1e6
	return queued > float64(2*runtime.GOMAXPROCS(0))
}
