package settings

import "time"

const (
	defaultPermit = 1250 * time.Millisecond
	// HeartbeatsPerPermit is the least number of heartbeats that a permit must last.
	HeartbeatsPerPermit = 3
)

// ChoosePermit notes that the user has set c.Permit, so that [FitPermit] leaves it alone.
func ChoosePermit(c *Cluster) { c.unsetPermit = 0 }

// FitPermit makes a permit that the user has not set long enough for the heartbeat.
func FitPermit(c *Cluster) {
	if c.unsetPermit != 0 && c.Permit == c.unsetPermit {
		c.Permit = max(defaultPermit, HeartbeatsPerPermit*c.Heartbeat)
		c.unsetPermit = c.Permit
	}
}
