package cluster

import (
	"os"
	"path/filepath"

	"github.com/troupe-crawler/troupe/cluster/internal/raftnode"
)

func meshDir(crawl string) string { return filepath.Join(crawl, "state", "cluster") }

// recoveredFile is written by Recover, and removed once the group has forgotten the other nodes.
func recoveredFile(dir string) string { return filepath.Join(dir, "recovered") }

// Recover makes the stopped node in a crawl's folder the only one of its cluster. When
// it next starts it forgets the others, and takes over the partitions that they had.
func Recover(crawl, id string) error {
	dir := meshDir(crawl)
	if err := raftnode.Recover(dir, id); err != nil {
		return err
	}
	return os.WriteFile(recoveredFile(dir), nil, 0o600)
}

// Recovering reports whether [Recover] has declared every other node lost, and the group has yet to forget them.
func (m *Mesh) Recovering() bool {
	_, err := os.Stat(recoveredFile(m.dir))
	return err == nil
}
