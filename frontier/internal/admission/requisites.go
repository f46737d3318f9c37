package admission

import (
	"cmp"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Frames and modules are searched for more of their kind wherever they lie. These limits
// keep them from leading on from site to site.
const (
	maxFrameNesting  = 3
	maxImportNesting = 20
)

// nestRequisite sets the level of a frame or a module that was found in parent, and reports whether it is within the limits.
func nestRequisite(parent, next *queue.Entry) bool {
	if next.Requisite != model.Frame && next.Requisite != model.Import {
		return true
	}
	level, limit := 1, maxFrameNesting
	if parent.Requisite == next.Requisite {
		level += parent.Nesting()
	}
	if next.Requisite == model.Frame {
		next.Flags &^= queue.Nested // its level bounds it, so it may be read as a page
	} else {
		limit = maxImportNesting
		if level > 1 {
			next.Depth = parent.Depth // a page at crawl.max_depth needs all of its modules too
		}
	}
	next.More = &queue.More{Level: level}
	return level <= limit
}

// passImportFolders gives a module the folder mappings of the page that names it, or those of the module that imports it.
func passImportFolders(parent *queue.Entry, r *wire.Result, module *queue.Entry) {
	if folders := cmp.Or(r.ImportFolders, parent.Extra().ImportFolders); folders != "" {
		module.Extend().ImportFolders = folders
	}
}

// ConfirmFavicon makes a guessed favicon a URL of the crawl. It reports false if a page has
// named the URL meanwhile, which then gets its outcome that way.
func (a *Admission) ConfirmFavicon(s *partition.State, e *queue.Entry) bool {
	p := a.Of(s)
	e.Requisite = model.Favicon
	a.commit.TouchPartition(s)
	n := p.seen.name(e.URL)
	return !p.seen.isPinned(markURL, n) && p.seen.add(markURL, n)
}
