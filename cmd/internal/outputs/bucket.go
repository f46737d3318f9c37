package outputs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/bucket"
)

// WithMachineRole ends the address of a bucket that is to be read with the keys of the machine's role.
const WithMachineRole = "?machine_role"

// openBuckets opens the buckets among dirs, each once, and returns the other dirs.
func openBuckets(dirs []string) (folders []folder, others []string, _ error) {
	for _, dir := range dirs {
		if !bucket.IsAddress(dir) {
			others = append(others, dir)
			continue
		}
		b, err := bucket.Open(strings.CutSuffix(dir, WithMachineRole))
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read the bucket: %w", err)
		}
		if !slices.ContainsFunc(folders, func(f folder) bool { return f.name == b.String() }) {
			folders = append(folders, folder{b.Folder(), b.String()})
		}
	}
	return folders, others, nil
}

// isInBucket reports whether f, which may be nil, is an object.
func (f *File) isInBucket() bool { return f != nil && bucket.IsAddress(f.Path) }
