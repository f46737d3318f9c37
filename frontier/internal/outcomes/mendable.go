package outcomes

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Some outcomes follow from a setting: a 401 or 403 from the host's credentials, a private
// address from fetch.allow_private, a forbidden URL from ignore_robots. Each host counts
// them, so that a run whose settings differ can tell the user that a retry would help.

// countRefusal adds a record to its host's Refusals, or with n = -1 takes it out.
func (c *Recorder) countRefusal(h *partition.Host, r *history.Record, n int64) {
	denied := r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden
	if !denied && r.ErrorKind != model.ErrPrivate && r.ErrorKind != model.ErrRobots {
		return
	}
	if r.Entry.Extra().Visits > 0 && n > 0 { // a URL counts once, for its first visit
		return
	}
	if h.Refusals == nil {
		h.Refusals = new(partition.Refusals)
	}
	c.countMendable(h, -1)
	switch refusals := h.Refusals; {
	case r.ErrorKind == model.ErrPrivate:
		refusals.Private = max(0, refusals.Private+n)
	case r.ErrorKind == model.ErrRobots:
		refusals.Robots = max(0, refusals.Robots+n)
	case refusals.Denied == 0 && n > 0:
		refusals.Denied, refusals.Credentials = n, c.credentials(h)
	case n < 0 || !c.credentialsChanged(h): // else these credentials fail too, and a retry would not help
		refusals.Denied = max(0, refusals.Denied+n)
	}
	c.countMendable(h, 1)
}

// limitDenied is called when a revisit has mended a failure, which may have been a 401 or 403.
func (c *Recorder) limitDenied(h *partition.Host) {
	if h.Refusals != nil && h.Refusals.Denied > h.Errors {
		c.countMendable(h, -1)
		h.Refusals.Denied = max(0, h.Errors)
		c.countMendable(h, 1)
	}
}

// CountMendable works out the Mendable counts of a partition that was just loaded, by this run's settings.
func (c *Recorder) CountMendable(s *partition.State) {
	s.Counts.Mendable = status.MendableCounts{}
	for _, h := range s.Hosts {
		c.countMendable(h, 1)
	}
}

func (c *Recorder) countMendable(h *partition.Host, sign int64) {
	AddMendable(&h.Partition.Counts.Mendable, c.Mendable(h), sign)
}

// AddMendable adds counts to sum, or with sign -1 takes them out.
func AddMendable(sum *status.MendableCounts, counts status.MendableCounts, sign int64) {
	sum.Credentials += sign * counts.Credentials
	sum.AllowPrivate += sign * counts.AllowPrivate
	sum.IgnoreRobots += sign * counts.IgnoreRobots
}

// Mendable counts the URLs of h that a retry would fetch under this run's settings.
func (c *Recorder) Mendable(h *partition.Host) (counts status.MendableCounts) {
	refusals := h.Refusals
	if refusals == nil {
		return counts
	}
	if refusals.Denied > 0 && c.credentialsChanged(h) && c.credentials(h) != 0 {
		counts.Credentials = refusals.Denied
	}
	if c.Config.Fetch.AllowPrivate {
		counts.AllowPrivate = refusals.Private
	}
	if !h.ObeysRobots() {
		counts.IgnoreRobots = refusals.Robots
	}
	return counts
}

// secretBits is the part of a digest of credentials that comes from SecretDigest.
const secretBits = 1<<16 - 1

// credentialsChanged reports whether h's answers of 401 or 403 came under other credentials.
// A secret that cannot be read, as in a `troupe status` without its variable, counts as unchanged.
func (c *Recorder) credentialsChanged(h *partition.Host) bool {
	now, then := c.credentials(h), h.Refusals.Credentials
	if now&secretBits == 0 || then&secretBits == 0 {
		return now&^secretBits != then&^secretBits
	}
	return now != then
}

// credentials is a digest of how the settings let the crawler log in to h, or 0 if they
// do not. Apart from its secretBits, it covers only where each secret is kept.
func (c *Recorder) credentials(h *partition.Host) uint64 {
	own := cmp.Or(h.Settings, new(settings.Host))
	text := own.Username + string(own.Password) + string(own.Token)
	if len(own.Headers)+len(own.SecretHeaders) > 0 {
		text += fmt.Sprint(own.Headers, own.SecretHeaders) // fmt sorts maps
	}
	if jar := c.UserJars[urls.Domain(h.Name)]; jar != nil {
		text += string(jar.Canonical())
	}
	if text == "" {
		return 0
	}
	digest := urls.FingerprintString(text) &^ secretBits
	if h.Settings != nil && c.SecretDigest != nil {
		digest |= uint64(c.SecretDigest(h.Settings))
	}
	return digest
}

// ignoresRobotsNow reports whether r is of a URL that robots.txt forbade, on a host whose robots.txt no longer applies.
func (c *Recorder) ignoresRobotsNow(r *history.Record) bool {
	if r.ErrorKind != model.ErrRobots {
		return false
	}
	i := settings.ForHost(c.Config.Hosts, urls.Split(r.Entry.URL).Host)
	return i >= 0 && c.Config.Hosts[i].IgnoreRobots
}
