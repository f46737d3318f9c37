package lastrun

import (
	"os"
	"path/filepath"
)

func retryFile(dir string) string { return filepath.Join(dir, "state", "retry-requested") }

// RequestRetry asks the next run in dir to queue the failed URLs again. The caller has locked the folder.
// A stopped node of a cluster cannot queue them itself, since only a partition's owner may change it.
func RequestRetry(dir string) error { return write(retryFile(dir), nil) }

// RetryRequested reports whether [RequestRetry] was called for dir, and no run has done the retry yet.
func RetryRequested(dir string) bool {
	_, err := os.Stat(retryFile(dir))
	return err == nil
}

// FinishRetry removes the request, once the queued URLs are committed.
func FinishRetry(dir string) error { return os.Remove(retryFile(dir)) }
