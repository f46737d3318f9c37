package verify

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/sealed"
)

func TestAFolderWhoseFilesAreAllUploadedDoesNotPass(t *testing.T) {
	dir := t.TempDir()
	list, _ := sealed.Encode([]sealed.File{{Name: "troupe-aa.jsonl", Size: 10, Uploaded: "s3://b/p/troupe-aa.jsonl"}})
	if err := os.WriteFile(filepath.Join(dir, sealed.ListName("aa")), list, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Run(t.Context(), Options{Dirs: []string{dir}, Fault: func(text string) { t.Error(text) }, Note: func(string) {}})
	if err == nil || !strings.HasSuffix(err.Error(), "name s3://b/p") {
		t.Errorf("got %v, want an error that names the bucket", err)
	}
}
