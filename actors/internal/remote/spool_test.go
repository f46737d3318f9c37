package remote

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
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
	if r := (&Spools{log: slog.New(slog.DiscardHandler)}).claim(&wire.Result{Lease: 1, Status: 200}, claimed); r.Spool != claimed || r.Status != 200 {
		t.Fatalf("a result that comes in time became %v", r)
	}
	removeStaleUploads(time.Now().Add(2*abandonAfter), dir)
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 || left[0].Name() != "claimed" {
		t.Errorf("the clean-up left %v (%v)", left, err)
	}
	if r := (&Spools{log: slog.New(slog.DiscardHandler)}).claim(&wire.Result{Lease: 2, Status: 200}, abandoned); r.Lease != 2 || !r.Cancelled || r.OwnFault == "" || r.Spool != "" {
		t.Errorf("a result without its file became %v", r)
	}
}

func TestAnUploadThatCannotBeStoredIsAnOwnFault(t *testing.T) {
	var logged bytes.Buffer
	log, dir := slog.New(slog.NewTextHandler(&logged, nil)), t.TempDir()
	worker, master := &Spools{node: "w", log: log}, &Spools{node: "m", log: log, dir: filepath.Join(dir, "missing")}
	worker.send = func(_ string, e *wire.Envelope) { master.receivePiece("w", e.GetSpoolPiece()) }
	master.send = func(_ string, e *wire.Envelope) { worker.receivePiece("m", e.GetSpoolPiece()) }
	spool := filepath.Join(dir, "records")
	if err := os.WriteFile(spool, []byte("body"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := worker.Upload(t.Context(), "m", &wire.Result{Lease: 1, Status: 200, Spool: spool})
	if !r.Cancelled || r.OwnFault == "" || !strings.Contains(r.Error, "missing") || strings.Count(logged.String(), "missing") != 2 {
		t.Errorf("got %v, and the log %q", r, &logged)
	}
}
