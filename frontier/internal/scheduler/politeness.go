package scheduler

import (
	"fmt"
	"net/http"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// ParkAfter is the number of failures in a row that parks an origin.
	ParkAfter = 8
	// GiveUpAfter is how long an origin stays parked before its URLs fail.
	GiveUpAfter = 72 * time.Hour
	// MaxRoomWait bounds a host's wait for room at an address that it shares, or in the slots for slow hosts.
	MaxRoomWait = 30 * time.Second

	maxBackOff   = time.Minute
	failureLasts = 10 * time.Minute
)

// politeness moves the times before which a host, or one of its origins, may not be asked.
type politeness struct {
	cfg   *settings.Config
	clock *clock.Clock
}

// ChosenDelay is the delay that the operator or the settings give a host.
func (p *politeness) ChosenDelay(h *partition.Host) time.Duration {
	delay := p.cfg.Politeness.Delay
	if h.DelayOverride >= 0 {
		delay = h.DelayOverride
	} else if h.Settings != nil && h.Settings.Delay != nil {
		delay = *h.Settings.Delay
	}
	return delay
}

// Delay is the pause that a host is owed after an answer.
func (p *politeness) Delay(h *partition.Host) time.Duration {
	delay := p.ChosenDelay(h)
	for _, o := range h.Origins {
		if h.ObeysRobots() && o.Robots.CrawlDelay <= p.cfg.Politeness.MaxCrawlDelay {
			delay = max(delay, o.Robots.CrawlDelay)
		}
	}
	return max(delay, time.Duration(p.cfg.Politeness.LatencyFactor*float64(h.Latency)))
}

// StartDelay makes h wait for its delay, counted from now.
func (p *politeness) StartDelay(h *partition.Host) {
	h.ReadyAt = max(h.ReadyAt, p.clock.Now().Add(p.Delay(h)))
}

// waitForRoom delays a host whose lease came back because there was no room for it.
// The wait doubles each time, and the hosts that compete for the room are spread over it.
func (p *politeness) waitForRoom(h *partition.Host, r *wire.Result) {
	if !r.Cancelled || r.RetryAfter <= 0 {
		h.NoRoom = 0
		return
	}
	wait := min(min(time.Duration(r.RetryAfter), MaxRoomWait)<<h.NoRoom, MaxRoomWait)
	h.NoRoom = min(h.NoRoom+1, 16)
	spread := float64((urls.FingerprintString(h.Name)^r.Lease)%256) / 512
	h.ReadyAt = max(h.ReadyAt, p.clock.Now().Add(time.Duration(float64(wait)*(0.5+spread))))
}

// BackOff makes a host wait after the given number of failures in a row, and for the Retry-After of r.
func (p *politeness) BackOff(h *partition.Host, failures int, r *wire.Result) {
	wait := min(time.Duration(r.RetryAfter), p.cfg.Politeness.MaxRetryAfter)
	if failures > 0 {
		base := p.cfg.Fetch.RetryWait
		wait = max(wait, base, min(min(base, maxBackOff)<<min(failures-1, 20), maxBackOff))
	}
	h.BackOffUntil = max(h.BackOffUntil, p.clock.Now().Add(wait))
	h.ReadyAt = max(h.ReadyAt, h.BackOffUntil)
}

// Park leaves an origin alone but for a probe now and then. The longer it is down, the rarer the probes.
func (p *politeness) Park(o *partition.Origin) {
	now := p.clock.Now()
	if !o.Health.Parked() {
		o.Health.ParkedAt = now
	}
	parked := time.Duration(now - o.Health.ParkedAt)
	if parked >= GiveUpAfter {
		p.giveUp(o)
		return
	}
	least := max(min(30*p.cfg.Fetch.RetryWait, maxBackOff), time.Second)
	o.Health.ProbeAt = now.Add(min(max(least, parked/4), time.Hour))
}

func (p *politeness) giveUp(o *partition.Origin) {
	p.FailOrigin(o, model.ErrGivenUp, "gave up on its host: "+o.Health.LastError)
}

// FailOrigin makes an origin's URLs end with an error and without a request, for a while.
func (p *politeness) FailOrigin(o *partition.Origin, kind model.ErrorKind, text string) {
	o.Health.Failure = &partition.Failure{Kind: kind, Text: text, Until: p.clock.Now().Add(failureLasts)}
	o.Health.Reset()
}

// Retryable reports whether another try at a request to o may end differently than r.
func Retryable(o *partition.Origin, r *wire.Result) bool {
	kind := model.ErrorKind(r.ErrorKind)
	// A name that has served pages is more likely to be hit by an outage than to be gone.
	vanished := kind == model.ErrNoSuchHost && o.Health.Answers > 0
	return vanished || model.Retryable(kind) || r.Status == http.StatusRequestTimeout || RateLimited(r) || r.Status >= 500
}

// RateLimited reports whether the site says that it gets too many requests. Some say so with 403 and Retry-After.
func RateLimited(r *wire.Result) bool {
	return r.Status == http.StatusTooManyRequests || r.Status == http.StatusForbidden && r.RetryAfter > 0
}

// Describe puts a failed result into a few words, for Health.LastError.
func Describe(r *wire.Result) string {
	if r.Error != "" {
		return r.Error
	}
	return fmt.Sprintf("%d %s", r.Status, http.StatusText(int(r.Status)))
}
