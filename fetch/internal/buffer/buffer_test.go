package buffer

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"testing"
)

func TestBodyGivesBackWhatItKept(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, data := rand.New(source), make([]byte, 3*Pooled)
	_, _ = source.Read(data)
	for range 40 {
		dir := t.TempDir()
		budget := NewBudget(random.Int64N(6*Pooled), dir)
		want := data[:100+random.IntN(len(data)>>random.IntN(8)-100)]
		body, in := budget.NewBody(), bytes.NewReader(want)
		for dropped := false; in.Len() > 0; dropped = true {
			if _, err := body.Fill(io.LimitReader(in, 100+random.Int64N(smallestBlock))); err != nil {
				t.Fatal(err)
			}
			if !dropped {
				body.Drop(100)
			}
			body.Keep(len(body.Pending()))
			if used := int64(len(body.buf.bytes)); used > max(smallestBlock, budget.half) {
				t.Fatalf("it uses %d bytes of a budget of %d", used, budget.half)
			}
		}
		got, err := io.ReadAll(body.Open())
		if err != nil || !bytes.Equal(got, want[100:]) || body.Size() != int64(len(got)) {
			t.Fatalf("%d bytes came back as %d: %v", len(want)-100, len(got), err)
		}
		body.Release()
		if left, _ := os.ReadDir(dir); len(left) > 0 || !budget.arriving.TryAcquire(budget.half) {
			t.Fatalf("after its release, it keeps memory or %v", left)
		}
	}
}

func TestReservationsShareTheirHalf(t *testing.T) {
	budget := NewBudget(2000, "")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	free := func(size int) bool { // without waiting
		reservation, err := budget.Reserve(ended, size)
		reservation.Release()
		return err == nil
	}
	reservation, err := budget.Reserve(t.Context(), 5000)
	if err != nil || len(reservation.Bytes) != 5000 || free(1) {
		t.Fatalf("a reservation beyond the budget must be made, and alone: %v", err)
	}
	reservation.Shrink(400)
	if !free(600) || free(601) {
		t.Error("a shrunk reservation must keep just its new size")
	}
	reservation.Release()
	reservation.Release()
	if !free(1000) {
		t.Error("a released reservation keeps memory")
	}
}
