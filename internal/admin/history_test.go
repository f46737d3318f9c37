package admin

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/status"
)

// varyingRate has no status at first, and then a rate that swings around 10.
type varyingRate struct {
	api.Inspector
	calls int64
}

func (p *varyingRate) Status(context.Context) (status.Status, error) {
	p.calls++
	if p.calls == 1 {
		return status.Status{}, errors.New("not ready")
	}
	return status.Status{PagesPerSecond: float64(20 * (p.calls % 2)), Counts: status.Counts{Queued: p.calls}}, nil
}

func TestHistoryCoversADayInBoundedSpace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, start := newHistory(), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
		defer cancel()
		h.follow(ctx, &varyingRate{})

		samples := h.all()
		if len(samples) < maxSamples/2 || len(samples) > maxSamples {
			t.Fatalf("%d samples", len(samples))
		}
		if first, last := samples[0].At, samples[len(samples)-1].At; first.Sub(start) > 5*time.Minute || time.Since(last) > 5*time.Minute {
			t.Errorf("the samples run from %v to %v", first, last)
		}
		if i := slices.IndexFunc(samples, func(s sample) bool {
			return s.PagesPerSecond != 10 || s.Queued != int64(s.At.Sub(start)/sampleEvery)
		}); i >= 0 {
			t.Errorf("sample %d is %+v; want the mean rate, and the queue at its time", i, samples[i])
		}
	})
}
