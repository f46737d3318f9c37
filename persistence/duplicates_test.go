package persistence

import (
	"net/http"
	"os"
	"testing"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestAPayloadInADamagedFileIsStoredAgain(t *testing.T) {
	isDuplicate := func(s *Store) bool {
		capture := &wire.Capture{Url: "http://a.test/", Status: http.StatusOK, Digest: "sha1:A", Sha256: []byte{1}}
		records := []storage.Record{{WARC: []byte("response"), Capture: capture}}
		ok(t, s.Commit(storage.Commit{Records: records}))
		return records[0].Outcome.DuplicateOf != ""
	}
	for _, isSealed := range []bool{false, true} {
		o := testOptions(t.TempDir())
		s := open(t, o)
		if isDuplicate(s) || !isDuplicate(s) {
			t.Fatal("want a response and then a revisit")
		}
		path := files(o.Dir, "*.warc.gz")[0]
		if isSealed {
			ok(t, s.Close())
		} else {
			closeUnsealed(t, s)
			ok(t, os.WriteFile(path+".lost", nil, 0o600))
		}
		ok(t, os.Truncate(path, 5))
		if s = open(t, o); isDuplicate(s) || !isDuplicate(s) {
			t.Errorf("sealed is %v: want a new response and then a revisit", isSealed)
		}
	}
}
