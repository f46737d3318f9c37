package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Diagnose sets a live status's Trouble, and puts the note that explains it first. It
// drops the estimate of the time left wherever the present pace says nothing about it.
// permitted says that the node has a permit to fetch, or needs none.
func Diagnose(s *status.Status, permitted bool) {
	if s.State == status.Running || s.State == status.Paused {
		var note string
		s.Trouble, note = worstTrouble(s, permitted)
		if uploads := uploadsNote(s); uploads != "" && s.Trouble != status.UploadsFailing {
			s.Notes = append(s.Notes, uploads)
		}
		if note != "" {
			s.Notes = slices.DeleteFunc(s.Notes, func(other string) bool { return strings.HasSuffix(other, note) }) // a node may have given it already
			s.Notes = slices.Insert(s.Notes, 0, note)
		}
	}
	if s.Trouble != "" || s.State != status.Running || s.LimitedBy == status.BySlots {
		s.SecondsLeft = 0
	}
}

func isLateLeader(n status.NodeStatus) bool { return n.Leader && n.Health == status.Late }

func deadNodeNote(nodes []status.NodeStatus, name string) string {
	isReplacement := func(n status.NodeStatus) bool {
		return n.Name == name && n.Health != status.Dead && n.Health != status.Left
	}
	if slices.ContainsFunc(nodes, isReplacement) {
		return fmt.Sprintf("the earlier %[1]s is dead; remove it with `troupe forget %[1]s`, which leaves the new one in the cluster", name)
	}
	return fmt.Sprintf("%[1]s is dead; start it again, or remove it with `troupe forget %[1]s`", name)
}

func worstTrouble(s *status.Status, permitted bool) (status.Trouble, string) {
	down := slices.IndexFunc(s.Nodes, func(n status.NodeStatus) bool { return n.Health == status.Dead || n.Health == status.Late })
	switch {
	case len(s.BrokenLinks) > 0:
		return status.LinkBroken, "" // the cluster's own note names the pair. An excluded node counts as dead, and has no permit.
	case !permitted:
		return status.NoMajority, "nothing is fetched here until this node reaches a majority of its cluster; start the nodes that are down"
	case s.LostPartitions > 0:
		return status.PartitionsLost, "no live node has a copy of " + count(int64(s.LostPartitions), "partition")
	case s.LimitedBy == status.ByOutage:
		return status.OwnOutage, "" // the frontier's own note gives the cause
	case down >= 0 && s.Nodes[down].Health == status.Dead:
		return status.NodeDown, deadNodeNote(s.Nodes, s.Nodes[down].Name)
	case slices.ContainsFunc(s.Nodes, isLateLeader): // the others look late too, since all news of them comes from the leader
		return status.NodeDown, "the leader, " + s.Nodes[slices.IndexFunc(s.Nodes, isLateLeader)].Name + ", has stopped answering"
	case down >= 0:
		return status.NodeDown, s.Nodes[down].Name + " has stopped sending heartbeats"
	case slices.ContainsFunc(s.Nodes, uploadsFail):
		return status.UploadsFailing, uploadsNote(s)
	case s.State == status.Paused:
		// Hosts and slots are no trouble while nothing is fetched.
	case s.LoginFailure != "":
		return status.LoginFailed, s.LoginFailure
	case s.Backlog.FailingHosts > 0 && 10*s.Backlog.Failing >= status.URLsLeft(s.Counts):
		return status.HostsFailing, failingNote(s)
	case onlyBlocked(s):
		return status.HostsBlocked, blockedNote(s)
	case s.LimitedBy == status.BySlots && s.PagesPerSecond == 0:
		return status.SlotsFull, "every slot is waiting for a slow answer, while other hosts are due; raise workers.slots"
	}
	if s.MissingOutcomes > 0 { // last, because it can last for good and must not hide the others
		return status.OutputMissing, "the output has lost " + count(s.MissingOutcomes, "outcome")
	}
	return "", ""
}

func failingNote(s *status.Status) string {
	i := slices.IndexFunc(s.Failing, func(h status.HostInfo) bool { return h.FailuresInARow > 0 && h.State != status.HostBlocked })
	if i < 0 {
		return hostsAre(s.Backlog.FailingHosts) + " failing"
	}
	h := s.Failing[i]
	return fmt.Sprintf("%s is failing%s: %s (%s in a row)", h.Name, likeOthers(s.Backlog.FailingHosts), h.LastError, count(h.FailuresInARow, "try"))
}

// onlyBlocked reports that a run stays up for blocked hosts alone.
func onlyBlocked(s *status.Status) bool {
	return s.State == status.Running && s.Backlog.Blocked > 0 && s.Backlog.Blocked >= status.URLsLeft(s.Counts)
}

func blockedNote(s *status.Status) string {
	name := "NAME"
	if i := slices.IndexFunc(s.Busiest, func(h status.HostInfo) bool { return h.State == status.HostBlocked }); i >= 0 {
		name = s.Busiest[i].Name
	}
	return fmt.Sprintf("only blocked hosts have URLs left (%s), so the run waits; `troupe host %s --unblock` continues it, and `troupe stop` ends it",
		humanize.Comma(s.Backlog.Blocked), name)
}

// CheckNodeName is for a retry that queued nothing. It fails unless the name is one of the crawl's nodes, or has written outcomes.
func CheckNodeName(name string, nodes []string, writers []*wire.Writer) error {
	if slices.Contains(nodes, name) || slices.ContainsFunc(writers, func(w *wire.Writer) bool { return w.Name == name }) {
		return nil
	}
	return fmt.Errorf("%w: no node named %q has written an outcome of this crawl; --node takes a name such as %s",
		api.ErrInvalid, name, strings.Join(nodes, ", "))
}

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

func hostsAre(n int64) string {
	return count(n, "host") + " " + english.PluralWord(int(n), "is", "are")
}

// likeOthers follows the name of one of n hosts.
func likeOthers(n int64) string {
	if n <= 1 {
		return ""
	}
	return ", like " + count(n-1, "other host")
}
