package partition

import (
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/model"
)

// A host's transient state is what a restart or a failover forgets on purpose: its times are
// from one node's clock, and a new run tries parked and failed origins at once. A host that
// becomes dormant must keep it. So while hosts may be dormant, each record ends with that
// state, and with the Tenure for which alone it holds.

// Transient marks a host that has been read with its transient state.
type Transient struct {
	PassStart clock.Instant // the partition's, when the host was stored
}

func (h *Host) appendTransient(b []byte) []byte {
	for _, n := range [...]int64{h.Partition.Dormancy.Tenure, int64(h.Partition.PassStart), int64(h.ReadyAt), int64(h.NoRoom)} {
		b = pack.Int(b, n)
	}
	b = pack.Bool(pack.Bool(pack.Bool(b, h.Slow), h.Render.Expected), h.Faults != nil)
	if f := h.Faults; f != nil {
		b = pack.Int(pack.Int(pack.Int(b, int64(f.First)), int64(f.Last)), int64(f.NextTry))
	}
	for _, o := range h.Origins {
		b = pack.Int(pack.Int(pack.Int(b, int64(o.Robots.AskedAt)), int64(o.Health.ProbeAt)), int64(o.Health.FailedTries))
		b = pack.Bool(pack.Bool(pack.Bool(b, o.Robots.UsedBySubrequest), o.RevisitedLast), o.Health.Failure != nil)
		if f := o.Health.Failure; f != nil {
			b = pack.Int(pack.Text(pack.Text(b, string(f.Kind)), f.Text), int64(f.Until))
		}
	}
	return b
}

func (h *Host) readTransient(r *pack.Reader) {
	if r.Int() != h.Partition.Dormancy.Tenure {
		return
	}
	h.Transient = &Transient{PassStart: clock.Instant(r.Int())}
	h.ReadyAt, h.NoRoom = clock.Instant(r.Int()), uint8(r.Int())
	h.Slow, h.Render.Expected = r.Bool(), r.Bool()
	if r.Bool() {
		h.Faults = &FaultRun{First: clock.Instant(r.Int()), Last: clock.Instant(r.Int()), NextTry: clock.Instant(r.Int())}
	}
	for _, o := range h.Origins {
		o.Robots.AskedAt, o.Health.ProbeAt, o.Health.FailedTries = clock.Instant(r.Int()), clock.Instant(r.Int()), int32(r.Int())
		o.Robots.UsedBySubrequest, o.RevisitedLast = r.Bool(), r.Bool()
		if r.Bool() {
			o.Health.Failure = &Failure{Kind: model.ErrorKind(r.Text()), Text: r.Text(), Until: clock.Instant(r.Int())}
		}
	}
}
