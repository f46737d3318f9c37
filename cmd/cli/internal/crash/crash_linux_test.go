//go:build amd64 || arm64

package crash

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// crashed runs the calling test in a child process, where fault happens on a
// goroutine that recovers nothing. It returns how the child ended, and what it said.
func crashed(t *testing.T, fault func()) (syscall.WaitStatus, string) {
	t.Helper()
	const variable = "TROUPE_TEST_CRASH"
	if os.Getenv(variable) != "" {
		if err := syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}); err != nil {
			t.Fatal(err)
		}
		Prepare("make room\n")
		go fault()
		select {}
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.timeout=1m", "-test.run=^"+t.Name()+"$")
	child.Env, child.Dir = append(os.Environ(), variable+"=1"), t.TempDir()
	said, _ := child.CombinedOutput() // the status tells more than the error
	return child.ProcessState.Sys().(syscall.WaitStatus), string(said)
}

func TestAPanicDoesNotLookLikeBadSettings(t *testing.T) {
	status, said := crashed(t, func() { panic("a bug") })
	if status.Signal() != syscall.SIGABRT || !strings.Contains(said, "panic: a bug") {
		t.Errorf("it ended with %#x and said %s", status, said)
	}
}

func TestAWriteThatAMappedFileCannotTakeSaysToMakeRoom(t *testing.T) {
	status, said := crashed(t, func() {
		// A page beyond the end of a file faults like one for which the disk has no room.
		file, err := os.Create("empty")
		if err != nil {
			panic(err)
		}
		page, err := syscall.Mmap(int(file.Fd()), 0, 4096, syscall.PROT_WRITE, syscall.MAP_SHARED)
		if err != nil {
			panic(err)
		}
		page[0] = 1
	})
	if status.ExitStatus() != 1 || said != "make room\n" {
		t.Errorf("it ended with %#x and said %s", status, said)
	}
}

func TestAnotherBusErrorIsACrash(t *testing.T) {
	status, said := crashed(t, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGBUS) })
	if status.Signal() != syscall.SIGABRT || !strings.Contains(said, "SIGBUS") || strings.Contains(said, "make room") {
		t.Errorf("it ended with %#x and said %s", status, said)
	}
}
