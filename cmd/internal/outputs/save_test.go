package outputs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestSaveReplacesAFileOnlyWithAWholeOne(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("half way")
	path, link := filepath.Join(dir, "out"), filepath.Join(t.TempDir(), "link")
	ok(t, os.WriteFile(path, []byte("earlier"), 0o600))
	ok(t, os.Symlink(path, link))
	for _, step := range []struct {
		to, text string
		err      error
		want     string
	}{
		{path, "torn", failure, "earlier"},
		{path, "whole", nil, "whole"},
		{link, "torn too", failure, "whole"},
		{link, "linked", nil, "linked"},
	} {
		err := new(Crawl).Save(step.to, nil, func(w io.Writer) error {
			_, _ = io.WriteString(w, step.text)
			return step.err
		})
		got, _ := os.ReadFile(path)
		left, _ := os.ReadDir(dir)
		if !errors.Is(err, step.err) || string(got) != step.want || len(left) != 1 {
			t.Errorf("%s: got %v and %q, in a folder of %v", step.text, err, got, left)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a private file has become %v, %v", info.Mode(), err)
	}
}
