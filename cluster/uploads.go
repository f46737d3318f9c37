package cluster

import (
	"slices"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// lastUploads says whether an idle crawl must still wait for its output to reach the bucket.
// failure is set if a node has given up on its last files, and waiting is then over for that node.
func (l *Leader) lastUploads(reports map[string]*wire.Report) (awaited bool, failure string) {
	if l.state.config.Output.Upload == "" {
		return false, ""
	}
	for id, r := range reports {
		if r.UploadFailure != "" { // of several, always the same one, whatever the map's order
			failure = max(failure, "on the node "+l.tracker.node(id).beat.Name+", "+r.UploadFailure)
		} else if r.Uploading {
			awaited = true
		}
		awaited = awaited || slices.ContainsFunc(r.Writers, func(w *wire.Writer) bool { return w.Pending && reports[w.Node].GetUploadFailure() == "" })
	}
	return awaited, failure
}

// awaitsUploadsOf reports whether a leaving member must stay, because the owners do not yet know that its
// outcomes are in the bucket. If it left now, they would fetch those pages again.
func (l *Leader) awaitsUploadsOf(id string) bool {
	if l.state.config.Output.Upload == "" || l.tracker.report(id).GetUploadFailure() != "" {
		return false
	}
	reports := l.tracker.currentReports(l.state.committed)
	for _, r := range reports {
		if slices.ContainsFunc(r.Writers, func(w *wire.Writer) bool { return w.Pending && w.Node == id }) {
			return true
		}
	}
	return reports == nil
}
