package remote

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestAnUploadStaysOnlyIfItsResultComes(t *testing.T) {
	dir := t.TempDir()
	claimed, abandoned := filepath.Join(dir, "claimed"), filepath.Join(dir, "abandoned")
	for _, path := range []string{claimed, abandoned} {
		if err := os.WriteFile(path+partial, []byte("body"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	removeStaleUploads(time.Now().Add(pieceTries*pieceWait), dir)
	if r := claimSpool(&wire.Result{Lease: 1, Status: 200}, claimed); r.Spool != claimed || r.Status != 200 {
		t.Fatalf("a result that comes in time became %v", r)
	}
	removeStaleUploads(time.Now().Add(2*abandonAfter), dir)
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 || left[0].Name() != "claimed" {
		t.Errorf("the clean-up left %v (%v)", left, err)
	}
	if r := claimSpool(&wire.Result{Lease: 2, Status: 200}, abandoned); r.Lease != 2 || !r.Cancelled || r.Spool != "" {
		t.Errorf("a result without its file became %v", r)
	}
}
