package export

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// prune removes the files that an earlier export wrote for pages that are gone, have
// moved for good, are duplicates, or are no longer in the crawl.
//
// It looks only in the folders of hosts from which the crawl has a page, or which it has
// found a page missing on. So it leaves alone the hosts of another crawl, those of a
// node whose folder was not named, and those that were down.
func (e *exporter) prune(t *tree) error {
	kept, hosts := pageSet{}, map[string]bool{}
	err := e.crawl.EachOf(e.ctx, e.parser, outputs.LatestKnown, func(v *outputs.Visit) error {
		_, isDuplicate := e.duplicates[idOf(v).key()]
		if !isGone(v) && !isDuplicate {
			kept[idOf(v).key()] = struct{}{}
		}
		if isGone(v) || v.Answered() {
			hosts[hostFolder(v.URL)] = true
		}
		return nil
	})
	for host := range hosts {
		err = cmp.Or(err, e.ctx.Err())
		if err == nil {
			err = t.removeAllBut(kept, host)
		}
	}
	return err
}

type pageSet map[pageKey]struct{}

func isGone(v *outputs.Visit) bool {
	switch v.Status {
	case http.StatusNotFound, http.StatusGone, http.StatusMovedPermanently, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// removeAllBut removes from dir the exported files of pages that are not kept, and the
// folders that this leaves empty. A file counts as exported if it has an export's front
// matter and the name that an export gives to that page, so a user's copy stays.
func (t *tree) removeAllBut(kept pageSet, dir string) error {
	return fs.WalkDir(t.root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".md"):
			return err
		}
		owner := t.ownerOf(name)
		if _, isKept := kept[owner.key()]; isKept || !strings.Contains(owner.url, "://") || !isNameOf(name, owner) {
			return nil
		}
		if err := t.root.Remove(name); err != nil {
			return fmt.Errorf("pruning under %s: %w", t.root.Name(), err)
		}
		t.removeEmptyFolders(path.Dir(name))
		return nil
	})
}

// removeEmptyFolders removes dir and the folders above it, up to the first that has files or is a link.
func (t *tree) removeEmptyFolders(dir string) {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := t.root.Lstat(dir); err != nil || !info.IsDir() || t.root.Remove(dir) != nil {
			return
		}
	}
}
