package cluster

import (
	"os"
	"path/filepath"

	"github.com/troupe-crawler/troupe/cluster/internal/agree"
)

func meshDir(crawl string) string { return filepath.Join(crawl, "state", "cluster") }

// recoveredFile is left by Recover, until the group has no other node.
func recoveredFile(dir string) string { return filepath.Join(dir, "recovered") }

// Recover makes the stopped node in a crawl's folder the only one of its cluster. When
// it next starts it forgets the others, and takes over the partitions that they had.
func Recover(crawl, id string) error {
	dir := meshDir(crawl)
	if err := agree.Recover(dir, id); err != nil {
		return err
	}
	return os.WriteFile(recoveredFile(dir), nil, 0o600)
}

// Alone reports that [Recover] has declared every other node lost.
func (m *Mesh) Alone() bool {
	_, err := os.Stat(recoveredFile(m.dir))
	return err == nil
}
