package outputs

import (
	"fmt"
	"slices"
	"strings"
	"time"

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

// UploadedTo returns the address of the bucket that has the absent files, or "" if none of them was uploaded.
func (l *Listing) UploadedTo() string {
	for _, f := range slices.Backward(l.Absent) { // the latest first, since output.upload may have changed
		if f.Uploaded != "" {
			return strings.TrimSuffix(f.Uploaded, "/"+f.Name)
		}
	}
	return ""
}

// UploadsUnfinished returns a sentence if only buckets were read, and their crawl was running or had more to upload; otherwise "".
// [Crawl.Missing] cannot tell, because a bucket's tally is only as new as its latest file.
func (c *Crawl) UploadsUnfinished() string {
	if slices.ContainsFunc(c.files, func(f *File) bool { return !f.isInBucket() }) {
		return ""
	}
	for _, t := range c.listing.tallies {
		if at, unfinished := t.UploadsUnfinished(); unfinished {
			return fmt.Sprintf("at %s the crawl was running or still had output to upload, so the bucket may lack its latest pages", at.Format(time.RFC3339))
		}
	}
	return ""
}
