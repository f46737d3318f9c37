//go:build !unix

package browser

import "os/exec"

// ownProcessGroup does nothing: here the browser ends its children itself.
func ownProcessGroup(*exec.Cmd) {}
