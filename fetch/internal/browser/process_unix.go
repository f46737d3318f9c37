//go:build unix

package browser

import (
	"os/exec"
	"syscall"
)

// ownProcessGroup keeps Ctrl-C at a terminal from the browser, and makes a kill reach
// all its processes: Debian's program is a script that starts the browser as its child.
func ownProcessGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
