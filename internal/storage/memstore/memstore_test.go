package memstore

import (
	"testing"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// The contract test in package persistence covers the state.

func TestRecordsAreCopiesOfWhatWasCommitted(t *testing.T) {
	s := New()
	buffer := []byte(`{"text":"a"}`)
	records := []storage.Record{{Extracted: buffer}}
	if s.Commit(storage.Commit{Records: records, Writes: []storage.Write{{Mode: storage.Switch}}}) == nil {
		t.Fatal("a Switch without a staged copy was accepted")
	}
	if err := s.Commit(storage.Commit{Records: records}); err != nil {
		t.Fatal(err)
	}
	clear(buffer)
	if got := s.Records(); len(got) != 1 || string(got[0].Extracted) != `{"text":"a"}` {
		t.Errorf("got %+v", got)
	}
}
