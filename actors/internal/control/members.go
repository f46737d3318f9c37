package control

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// members lists every node, with what those in answered said of themselves.
func (c *Controller) members(answered []status.NodeStatus, view heartbeat.View) (nodes []status.NodeStatus) {
	said := func(id string) status.NodeStatus {
		if i := slices.IndexFunc(answered, func(n status.NodeStatus) bool { return n.ID == id }); i >= 0 {
			return answered[i]
		}
		return status.NodeStatus{ID: id}
	}
	if view.Group == nil {
		own := said(c.opts.ID)
		own.Name, own.Health = c.opts.Config.Cluster.Name, status.Newborn
		if !c.clustered() {
			own.Role, own.Health, own.Partitions, own.LastHeartbeat = status.Runner, status.Healthy, model.Partitions, time.Now().UTC()
		}
		return []status.NodeStatus{own}
	}
	for _, member := range view.Group.Seats {
		node, heardAt := said(member.ID), view.HeardAt[member.ID]
		node.Name, node.Role, node.LastHeartbeat = member.Name, member.Role, heardAt.UTC()
		node.Leader = member.ID == view.Leader && view.Permitted // without a permit, this node may not know the leader
		node.Partitions, node.Follows = view.Group.PartitionCounts(member.ID)
		switch {
		case member.Gone && member.Leaving:
			node.Health = status.Left
		case member.Gone:
			node.Health = status.Dead
		case heardAt.IsZero() && time.Since(c.opts.Start) < 2*view.Group.Permit:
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

// openPort is the remedy for nodes that cannot exchange messages.
const openPort = "check that every node can connect to the others on the TCP port that follows that of cluster.listen"

// clusterNotes says what keeps this node, or the cluster, from its work.
func (c *Controller) clusterNotes(view heartbeat.View) (notes []string) {
	mesh := c.node.Mesh()
	if mesh == nil {
		return nil
	}
	notes, excluded := c.brokenLinkNotes(view.Latest)
	if view.Group != nil && view.Group.End != nil {
		return notes
	}
	if waiting := mesh.Waiting(); waiting != "" {
		notes = append(notes, waiting)
	}
	g := view.Group
	if g == nil {
		if len(notes) == 0 && time.Since(c.opts.Start) > 2*c.opts.Config.Cluster.Permit {
			notes = append(notes, "waiting for a first permit from the leader; if this lasts, "+openPort)
		}
		return notes
	}
	if member := g.Member(c.opts.ID); !view.Permitted && !excluded && (member == nil || !member.Leaving) {
		notes = append(notes, "this node does not fetch: it has no permit, because no leader with a majority of the voters answers it")
	}
	for _, member := range g.Seats {
		unheard := view.Permitted && !member.Gone && member.Role != status.Worker && view.HeardAt[member.ID].IsZero()
		if unheard && !slices.Contains(mesh.Peers(), member.ID) {
			notes = append(notes, "waiting for "+member.Name+": the leader has not heard from it; "+
				"others take its place in seconds, or after a minute if the whole cluster has just started")
		}
	}
	if owns, _ := g.PartitionCounts(c.opts.ID); owns > 0 && c.opts.Config.Workers.Count == 0 && g.Headcount().Workers.Alive == 0 {
		notes = append(notes, "this node has no Worker to fetch for it: start a node with --worker-only, or raise workers.count")
	}
	if lost := g.Lost(); lost > 0 {
		notes = append(notes, lostPartitionsNote(lost))
	}
	if len(view.Differs) > 0 {
		notes = append(notes, "this node runs by the cluster's settings, which differ from its file in "+strings.Join(view.Differs, ", ")+
			"; they change once every runner and backup has been restarted with the same file")
	}
	if len(view.Unknown) > 0 {
		notes = append(notes, "this node ignores the cluster's "+strings.Join(view.Unknown, ", ")+", which its release does not have; upgrade it")
	}
	return notes
}

func lostPartitionsNote(lost int) string {
	return english.Plural(lost, "partition has", "partitions have") + " no copy on a live node, so the crawl cannot finish; " +
		"start a node that has a copy again, or give its copies up with `troupe forget NODE`"
}

// brokenLinkNotes names the members that cannot reach each other, and reports whether this node is excluded for that.
func (c *Controller) brokenLinkNotes(g *cluster.Group) (notes []string, excluded bool) {
	if g == nil {
		return nil, false
	}
	for _, link := range g.BrokenLinks {
		effect := "some links or copies cannot be delivered"
		if link.Excluded != "" {
			effect = "the crawl goes on without " + g.Member(link.Excluded).Name
		}
		notes = append(notes, fmt.Sprintf("%s and %s cannot reach each other, so %s; %s",
			g.Member(link.A).Name, g.Member(link.B).Name, effect, openPort))
		excluded = excluded || link.Excluded == c.opts.ID
	}
	return notes, excluded
}

// withNotes adds to an error what is wrong with the cluster, if anything.
func (c *Controller) withNotes(err error) error {
	view, _ := c.node.View(context.Background()) // without a view there are fewer notes
	if notes := c.clusterNotes(view); len(notes) > 0 {
		return fmt.Errorf("%w: %s", err, strings.Join(notes, "; "))
	}
	return err
}

// LogClusterChanges logs new notes and changes of role, until ctx ends.
func (c *Controller) LogClusterChanges(ctx context.Context) {
	log := c.opts.Logger
	var told []string
	roles := map[string]string{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		asking, cancel := context.WithTimeout(ctx, time.Second)
		view, err := c.node.View(asking)
		cancel()
		if err != nil {
			continue
		}
		notes := c.clusterNotes(view)
		level := slog.LevelWarn
		if view.Group == nil {
			level = slog.LevelInfo // every node waits when it starts, and the Mesh warns of what must be mended
		}
		for _, note := range notes {
			if !slices.Contains(told, note) {
				log.Log(ctx, level, note)
			}
		}
		told = notes
		if view.Group == nil {
			continue
		}
		for _, member := range view.Group.Seats {
			role := string(member.Role)
			if member.Gone && member.Leaving {
				role = string(status.Left)
			}
			if roles[member.ID] != role {
				roles[member.ID] = role
				log.Info("cluster member", "node", member.Name, "role", role)
			}
		}
	}
}
