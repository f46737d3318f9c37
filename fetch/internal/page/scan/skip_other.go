//go:build !amd64

package scan

// skipBlocks leaves the whole search to its caller.
func skipBlocks([]byte, *tagPrefixes) int { return 0 }
