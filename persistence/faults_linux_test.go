package persistence

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// failValueLogSyncs has the kernel answer EIO when this process syncs a mapping of
// the size of a value log. It cannot be undone.
func failValueLogSyncs() error {
	const load, skipUnless, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const callNumber, secondArgument = 0, 24 // offsets in seccomp_data
	filter := []unix.SockFilter{
		{Code: load, K: callNumber}, {Code: skipUnless, K: unix.SYS_MSYNC, Jf: 3},
		{Code: load, K: secondArgument}, {Code: skipUnless, K: 2 * valueLogSize, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EIO)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

func TestAFailedSyncOfTheValueLogCommitsNothing(t *testing.T) {
	t.Parallel()
	const variable = "TROUPE_TEST_FAILING_SYNC"
	if dir := os.Getenv(variable); dir != "" {
		s := open(t, testOptions(dir))
		ok(t, s.Commit(round(0, false)))
		if err := failValueLogSyncs(); err != nil {
			t.Skip(err)
		}
		commitErr := s.Commit(round(1, false))
		_, readErr := s.Get(1, []byte("rounds"))
		for _, err := range []error{commitErr, readErr, s.Close()} {
			if !errors.Is(err, storage.ErrFatal) || !strings.Contains(err.Error(), unix.EIO.Error()) {
				t.Errorf("got %v", err)
			}
		}
		return
	}
	o := testOptions(t.TempDir())
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=1m", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+o.Dir)
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	} else if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("no sync can be made to fail here:\n%s", out)
	}
	s := open(t, o)
	if got := rounds(t, s); got != 1 {
		t.Errorf("%d rounds are stored, want only the first", got)
	}
	ok(t, s.Close())
	checkOutput(t, o.Dir, 3)
}
