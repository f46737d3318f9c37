package admin

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
)

const (
	sampleEvery = 10 * time.Second
	maxSamples  = 720
)

// sample is one point of the page's charts.
type sample struct {
	At             time.Time `json:"at"`
	PagesPerSecond float64   `json:"pages_per_second"`
	Queued         int64     `json:"queued"`
}

// history lets a page that is opened late show the whole run. It is bounded: when
// full, it halves its resolution.
type history struct {
	mu      sync.Mutex
	samples []sample
	stride  int     // readings in each sample
	pending int     // readings since the last sample
	rates   float64 // the sum of the pending readings' rates
}

func newHistory() *history { return &history{stride: 1} }

func (h *history) follow(ctx context.Context, crawl api.Inspector) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			call, cancel := context.WithTimeout(ctx, sampleEvery)
			if s, err := crawl.Status(call); err == nil {
				h.record(sample{At: now.UTC(), PagesPerSecond: s.PagesPerSecond, Queued: s.Queued})
			}
			cancel()
		}
	}
}

func (h *history) record(reading sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.rates += reading.PagesPerSecond
	h.pending++
	if h.pending < h.stride {
		return
	}
	reading.PagesPerSecond = h.rates / float64(h.pending)
	h.samples, h.pending, h.rates = append(h.samples, reading), 0, 0
	if len(h.samples) < maxSamples {
		return
	}
	for i := range maxSamples / 2 {
		first, second := h.samples[2*i], h.samples[2*i+1]
		second.PagesPerSecond = (first.PagesPerSecond + second.PagesPerSecond) / 2
		h.samples[i] = second
	}
	h.samples, h.stride = h.samples[:maxSamples/2], 2*h.stride
}

func (h *history) all() []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return list(slices.Clone(h.samples))
}
