package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/status"
)

// shown is how many rows of a list a terminal gets; --json has them all.
const shown = 5

// Status describes a whole crawl.
func Status(s status.Status) string {
	p := newPage()
	state, notes := string(s.State), s.Notes
	if s.Trouble != "" {
		state += ", but in trouble"
	}
	p.row(fmt.Sprintf("The crawl is %s: %s done (%s), %s.", state, urlsAndVisits(s), size(s.Bytes), queued(s)))
	if s.Trouble != "" && len(notes) > 0 {
		p.field("Trouble", notes[0])
		notes = notes[1:]
	}
	if s.State == status.Running {
		p.field("Rate", fmt.Sprintf("%s, %s in flight", rate(s), number(s.InFlight)), timeLeft(s))
		if s.Trouble == "" {
			p.field("Limited by", limiter(s.LimitedBy))
		}
		var downloads []string
		for _, d := range s.Downloads[:min(shown, len(s.Downloads))] {
			downloads = append(downloads, download(d))
		}
		p.field("Long requests", downloads...)
	}
	counts(p, s)
	var hosts []tally
	for _, state := range slices.Sorted(maps.Keys(s.Hosts)) {
		hosts = append(hosts, tally{s.Hosts[state], string(state)})
	}
	p.field("Hosts", listed(hosts...))
	if g := s.Group; g != nil {
		p.field("Group", roles("runners", g.Runners), roles("backups", g.Backups), roles("workers", g.Workers))
	}
	if s.LostPartitions > 0 {
		p.field("Lost", Count(s.LostPartitions, "partition")+" without any copy")
	}
	p.field("To upload", toUpload(s.Nodes))
	p.field("Note", notes...)
	hostTable(p, "Busiest hosts", s.Busiest)
	hostTable(p, "Hosts with errors", s.Failing)
	if len(s.RecentErrors) > 0 {
		p.heading("Recent errors")
		for _, outcome := range s.RecentErrors[:min(shown, len(s.RecentErrors))] {
			p.row("  " + outcome.URL + ": " + result(outcome))
		}
	}
	if s.Group != nil || len(s.Nodes) > 1 {
		nodeTable(p, s.Nodes)
	}
	return p.String()
}

// toUpload sums what the nodes have not yet brought to the bucket.
func toUpload(nodes []status.NodeStatus) string {
	var files, bytes int64
	for _, n := range nodes {
		if n.Uploads != nil {
			files, bytes = files+n.Uploads.Files, bytes+n.Uploads.Bytes
		}
	}
	if files == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s), open ones included", Count(files, "file"), size(bytes))
}

func limiter(l status.Limiter) string {
	switch l {
	case status.ByNothing:
		return "nothing: no URL is due"
	case status.ByPoliteness:
		return "politeness: each host gets one request at a time, with a delay between (politeness.delay)"
	case status.BySlots:
		return "slots: requests wait for a free one (workers.slots)"
	case status.ByRendering:
		return "rendering: fetched pages wait for a tab (render.tabs, or more nodes with a browser)"
	case status.ByProcessor:
		return "the processor"
	case status.ByDisk:
		return "the disk: commits lag behind fetching"
	case status.ByPeer:
		return "a slow peer: this node waits for another node of the cluster"
	case status.ByOutage:
		return "an outage: requests fail on our side"
	}
	return string(l)
}

func roles(name string, c status.RoleCounts) string {
	if c == (status.RoleCounts{}) {
		return ""
	}
	return fmt.Sprintf("%s: %d alive, %d dead, %d wanted", name, c.Alive, c.Dead, c.Wanted)
}

func hostTable(p *page, title string, hosts []status.HostInfo) {
	if len(hosts) == 0 {
		return
	}
	p.row()
	p.row(title, "state", "queued", "pages", "errors", "delay", "latency", "last error")
	for _, h := range hosts[:min(shown, len(hosts))] {
		p.row("  "+h.Name, string(h.State), number(h.Queued), number(h.Pages), number(h.Errors), millis(h.DelayMS), millis(h.LatencyMS), h.LastError)
	}
}

func nodeTable(p *page, nodes []status.NodeStatus) {
	p.row()
	p.row("Nodes", "role", "health", "partitions", "successes", "failures", "heartbeat")
	for _, n := range nodes {
		role, beat := strings.ReplaceAll(string(n.Role), "_", " "), ""
		if n.Leader {
			role += ", leader"
		}
		if !n.LastHeartbeat.IsZero() {
			beat = n.LastHeartbeat.Local().Format("Jan 2 15:04:05")
		}
		p.row("  "+n.Name, role, string(n.Health), fmt.Sprint(n.Partitions), number(n.Successes), number(n.Failures), beat)
	}
}
