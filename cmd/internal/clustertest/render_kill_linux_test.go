//go:build browser

package clustertest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/troupe-crawler/troupe/internal/status"
)

// liveParent returns the parent of a process, and false if the process has ended.
func liveParent(pid int) (parent int, live bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var state string
	_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return parent, err == nil && state != "Z"
}

func descendants(t *testing.T, ancestor int) (pids []int) {
	entries, err := os.ReadDir("/proc")
	must(t, err)
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if parent, live := liveParent(pid); live && parent == ancestor {
			pids = append(append(pids, pid), descendants(t, pid)...)
		}
	}
	return pids
}

// The kill comes when some pages are in the output, and one is in a tab whose script never ends.
func TestBrowserEndsWithAKilledRunAndNoPageIsLost(t *testing.T) {
	const pages, stuckPage = 5, 2
	l := newLab(t, 1)
	n, origin := l.nodes[0], l.site.origins[0]
	leftover := filepath.Join(n.path(""), "state", "spool", "browser", "leftover")
	var stuck, killed atomic.Bool
	l.site.rewrite = func(_ http.ResponseWriter, r *http.Request) []byte {
		page, err := strconv.Atoi(r.URL.Path[1:])
		switch {
		case err != nil:
			stuck.Store(true)
			return nil
		case page == stuckPage && !killed.Load():
			return []byte(`<body><script>fetch("/stuck"); for (;;);</script>`)
		}
		// An orderly end removes the profile too, so this looks while the second run goes on.
		if _, err := os.Stat(leftover); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("at page %d the old profile is still there, or %v", page, err)
		}
		return fmt.Appendf(nil, `<body><script>document.title = %d; document.body.innerHTML = "<a href=/%d>on</a>"</script>`, page, min(page+1, pages-1))
	}
	n.standalone, n.keys["crawl.seeds"], n.keys["render.mode"] = true, l.site.seeds()[:1], "always"
	start(n)
	l.until("a page is stuck in its tab", stuck.Load)
	n.awaitStatus("the pages before it done", func(s status.Status) bool { return s.Done == stuckPage })

	browser := descendants(t, n.process.Process.Pid)
	if len(browser) < 2 {
		t.Fatalf("the browser and its tab are the processes %v", browser)
	}
	t.Cleanup(func() {
		for _, pid := range browser {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	kill(n)
	killed.Store(true)
	l.until("the browser's processes end", func() bool {
		browser = slices.DeleteFunc(browser, func(pid int) bool {
			_, live := liveParent(pid)
			return !live
		})
		return len(browser) == 0
	})

	must(t, os.WriteFile(leftover, nil, 0o600)) // this fails unless the killed run has left its profile
	start(n)
	awaitExit(n)
	lines := l.output()
	for page := range pages {
		if got := lines[fmt.Sprint(origin, "/", page)]; len(got) != 1 || !got[0].Rendered || got[0].Title != strconv.Itoa(page) {
			t.Errorf("page %d has the lines %+v", page, got)
		}
	}
	if len(lines) != pages {
		t.Errorf("%d URLs have a line, want %d", len(lines), pages)
	}
}
