package tree

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// roster lists every node, with what those in answered said of themselves.
func (t *Tree) roster(answered []status.NodeStatus, view core.View) (nodes []status.NodeStatus) {
	said := func(id string) status.NodeStatus {
		if i := slices.IndexFunc(answered, func(n status.NodeStatus) bool { return n.ID == id }); i >= 0 {
			return answered[i]
		}
		return status.NodeStatus{ID: id}
	}
	if view.Group == nil {
		own := said(t.opts.ID)
		if own.Name, own.Health = t.opts.Config.Cluster.Name, status.Newborn; !t.clustered() {
			own.Role, own.Health, own.Partitions, own.LastHeartbeat = status.Runner, status.Healthy, model.Partitions, time.Now().UTC()
		}
		return []status.NodeStatus{own}
	}
	for _, seat := range view.Group.Seats {
		node, heardAt := said(seat.ID), view.HeardAt[seat.ID]
		node.Name, node.Role, node.LastHeartbeat = seat.Name, seat.Role, heardAt.UTC()
		node.Leader = seat.ID == view.Leader && view.Permitted // else its word is stale
		node.Partitions, node.Follows = view.Group.Holds(seat.ID)
		switch {
		case seat.Gone && seat.Leaving:
			node.Health = status.Left
		case seat.Gone:
			node.Health = status.Dead
		case heardAt.IsZero() && time.Since(t.start) < 2*view.Group.Permit:
			node.Health = status.Newborn
		case time.Since(heardAt) > view.Group.Permit/2:
			node.Health = status.Late
		default:
			node.Health = status.Healthy
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// clusterNotes says what keeps this node, or the cluster, from its work.
func (t *Tree) clusterNotes(view core.View) (notes []string) {
	l := t.link.Load()
	if l == nil || view.Group != nil && view.Group.End != nil {
		return nil
	}
	if waiting := l.mesh.Waiting(); waiting != "" {
		notes = append(notes, waiting)
	}
	g := view.Group
	if g == nil {
		return notes
	}
	if seat := g.Seat(t.opts.ID); !view.Permitted && (seat == nil || !seat.Leaving) {
		notes = append(notes, "this node does not fetch: it has no permit, because no leader with a majority of the voters answers it")
	}
	for _, seat := range g.Seats {
		unheard := view.Permitted && !seat.Gone && seat.Role != status.Worker && view.HeardAt[seat.ID].IsZero()
		if unheard && !slices.Contains(l.mesh.Peers(), seat.ID) {
			notes = append(notes, "waiting for "+seat.Name+": the leader has not heard from it; "+
				"others take its place in seconds, or after a minute if the whole cluster has just started")
		}
	}
	if owns, _ := g.Holds(t.opts.ID); owns > 0 && t.opts.Config.Workers.Count == 0 && g.Headcount().Workers.Alive == 0 {
		notes = append(notes, "this node has no Worker to fetch for it: start a node with --worker-only, or raise workers.count")
	}
	if lost := g.Lost(); lost > 0 {
		notes = append(notes, fmt.Sprintf("%d partitions have no copy on a live node, so the crawl cannot finish; "+
			"start one of their nodes again, or give them up with `troupe forget NODE`", lost))
	}
	if len(view.Differs) > 0 {
		notes = append(notes, "this node runs by the cluster's settings, which differ from its file in "+strings.Join(view.Differs, ", ")+
			"; they change once every runner and backup has been restarted with the same file")
	}
	return notes
}

// explain adds to an error what is wrong with the cluster, if anything.
func (t *Tree) explain(err error) error {
	view, _ := t.view(context.Background()) // without one there is less to say
	if notes := t.clusterNotes(view); len(notes) > 0 {
		return fmt.Errorf("%w: %s", err, strings.Join(notes, "; "))
	}
	return err
}

// narrate logs what changes in the cluster.
func (l *link) narrate() {
	t, log := l.tree, l.tree.opts.Logger
	var told []string
	roles := map[string]string{}
	for l.pause(time.Second) {
		ctx, cancel := context.WithTimeout(l.ctx, time.Second)
		view, err := t.view(ctx)
		if cancel(); err != nil {
			continue
		}
		notes := t.clusterNotes(view)
		level := slog.LevelWarn
		if view.Group == nil {
			level = slog.LevelInfo // every node waits when it starts, and the Mesh warns of what must be mended
		}
		for _, note := range notes {
			if !slices.Contains(told, note) {
				log.Log(l.ctx, level, note)
			}
		}
		if told = notes; view.Group == nil {
			continue
		}
		for _, seat := range view.Group.Seats {
			role := string(seat.Role)
			if seat.Gone && seat.Leaving {
				role = string(status.Left)
			}
			if roles[seat.ID] != role {
				roles[seat.ID] = role
				log.Info("cluster member", "node", seat.Name, "role", role)
			}
		}
	}
}
