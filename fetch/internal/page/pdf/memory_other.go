//go:build !unix

package pdf

// mapMemory leaves a sandbox's memory to Go's heap.
func mapMemory(int) []byte { return nil }

func unmapMemory([]byte) {}
