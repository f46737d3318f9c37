package persistence

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/troupe-crawler/troupe/internal/bucket/buckettest"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// A file from before output.upload was set is left out if it is gone from the disk, and only then.
func TestAStoreThatAnswersNotFoundDoesNotMakeAFileCountAsGone(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, "<Error><Code>NoSuchKey</Code></Error>")
	}))
	defer server.Close()
	buckettest.SetEnv(t, "AWS_ENDPOINT_URL="+server.URL, "AWS_REGION=here", "AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=b")
	options := testOptions(t.TempDir())
	s := open(t, options)
	ok(t, s.Commit(storage.Commit{Records: []storage.Record{page(1)}}))
	ok(t, s.Close())

	options.Output.Upload = buckettest.Address
	s = open(t, options)
	var said atomic.Pointer[storage.Uploads]
	s.WatchUploads(func(state storage.Uploads) { said.Store(&state) })
	eventually(t, "the first try ends", func() bool { return said.Load().Problem != "" || said.Load().Files == 0 })
	if state := *said.Load(); state.Files != 2 {
		t.Errorf("the two files do not wait: %+v", state)
	}
	ok(t, s.Close())
}
