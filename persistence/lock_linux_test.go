package persistence

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

func TestOpenWaitsForALockThatOutlivesClose(t *testing.T) {
	o := testOptions(t.TempDir())
	ok(t, open(t, o).Close())
	inherited := must(os.Open(filepath.Join(o.Dir, "state", "db")))
	if !must(disk.TryLock(inherited)) {
		t.Fatal("the closed store is still locked")
	}
	time.AfterFunc(100*time.Millisecond, func() { inherited.Close() })
	ok(t, open(t, o).Close())
}
