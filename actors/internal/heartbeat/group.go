package heartbeat

import (
	"bytes"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// groupState is the newest committed group state that this node has heard of, from raft or from the leader.
type groupState struct {
	group   *cluster.Group
	decoded []byte // the last input of learn, so that a repeat is not decoded again
	err     error  // why a state could not be read; then the node must leave
}

func (s *groupState) learn(encoded []byte) {
	if bytes.Equal(encoded, s.decoded) {
		return
	}
	s.decoded = encoded
	g, err := cluster.DecodeGroup(encoded)
	if err != nil {
		s.err = err
	} else if s.group == nil || g.Version > s.group.Version {
		s.group = g
	}
}

// View is what a Heartbeat knows of the cluster.
type View struct {
	Group     *cluster.Group // nil before the node has joined
	Latest    *cluster.Group // the newest state that the node has heard of, even if it could not join; or nil
	Writers   *wire.Writers  // of the whole crawl; nil while they are not known
	Leader    string
	Permitted bool                 // this node's permit has not expired
	HeardAt   map[string]time.Time // when the leader last heard from each node
	Err       error                // why this node cannot stay in the cluster
	Differs   []string             // keys whose values in this node's file are not the group's
	Unknown   []string             // keys of the group's settings that this release does not have
}

// View returns what the Heartbeat knows now.
func (h *Heartbeat) View(now time.Time) View {
	last := &h.grant
	v := View{
		Group: last.update.Group, Latest: h.known.group, Writers: h.writers, Leader: last.leader, Permitted: now.Before(last.update.Permit.Until),
		HeardAt: map[string]time.Time{}, Err: h.known.err,
	}
	for id, silence := range last.silence {
		v.HeardAt[id] = last.at.Add(-time.Duration(silence))
	}
	if v.Group != nil && v.Group.SettingsHash != h.settingsHash {
		v.Differs, _ = v.Group.Settings.Changes(h.opts.Config) // settings that cannot be read end the run
		v.Unknown = v.Group.Settings.Unknown()
	}
	return v
}
