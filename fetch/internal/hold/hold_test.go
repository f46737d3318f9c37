package hold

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
			if _, err := body.Fill(io.LimitReader(in, 100+random.Int64N(window))); err != nil {
				t.Fatal(err)
			}
			if !dropped {
				body.Drop(100)
			}
			body.Keep(len(body.Pending()))
			if held := int64(len(body.buf.bytes)); held > max(window, budget.half) {
				t.Fatalf("it holds %d bytes of a budget of %d", held, budget.half)
			}
		}
		got, err := io.ReadAll(body.Open())
		if err != nil || !bytes.Equal(got, want[100:]) || body.Size() != int64(len(got)) {
			t.Fatalf("%d bytes came back as %d: %v", len(want)-100, len(got), err)
		}
		body.Release()
		if left, _ := os.ReadDir(dir); len(left) > 0 || !budget.arriving.TryAcquire(budget.half) {
			t.Fatalf("after its release, it holds memory or %v", left)
		}
	}
}

func TestLoansShareTheirHalf(t *testing.T) {
	budget := NewBudget(2000, "")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	free := func(size int) bool { // without waiting
		loan, err := budget.Borrow(ended, size)
		loan.Return()
		return err == nil
	}
	loan, err := budget.Borrow(t.Context(), 5000)
	if err != nil || len(loan.Bytes) != 5000 || free(1) {
		t.Fatalf("a loan beyond the budget must be made, and alone: %v", err)
	}
	if loan.Shrink(400); !free(600) || free(601) {
		t.Error("a shrunk loan must hold just its new size")
	}
	loan.Return()
	if loan.Return(); !free(1000) {
		t.Error("a returned loan holds something")
	}
}
