//go:build !linux

package disk

// SetReadAhead does nothing: only Linux writes more at a sync because it has read ahead.
func SetReadAhead(map[string]bool) error { return nil }
