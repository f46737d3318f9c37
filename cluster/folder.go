package cluster

import (
	"os"
	"path/filepath"
)

// Recovered is the file in Dir that Recover leaves, until the group has no other node.
const Recovered = "recovered"

// Dir is the Mesh's folder within a crawl's.
func Dir(crawl string) string { return filepath.Join(crawl, "state", "cluster") }

// Recover makes a stopped node the only one of its cluster. When it next starts it
// forgets the others, and takes over the partitions that they had.
func Recover(crawl, id string) error {
	if err := recoverMesh(Dir(crawl), id); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(Dir(crawl), Recovered), nil, 0o600)
}
