package explain

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/troupe-crawler/troupe/internal/status"
)

func uploadsFail(n status.NodeStatus) bool {
	return n.Uploads != nil && (n.Uploads.Problem != "" || n.Uploads.DiskLow)
}

// uploadsNote describes the first node whose uploads fail or lag, or returns "" if there is none.
func uploadsNote(s *status.Status) string {
	i := slices.IndexFunc(s.Nodes, uploadsFail)
	if i < 0 {
		return ""
	}
	u := s.Nodes[i].Uploads
	note := fmt.Sprintf("%s has %s (%s) to upload", s.Nodes[i].Name, count(u.Files, "file"), humanize.Bytes(uint64(u.Bytes)))
	if u.DiskLow {
		note += ", and fetches nothing meanwhile, because its disk is low on space (output.min_free)"
	}
	if u.Problem != "" {
		note += "; the upload fails: " + u.Problem
	}
	return note
}
