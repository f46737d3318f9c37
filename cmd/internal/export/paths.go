package export

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/troupe-crawler/troupe/cmd/internal/export/filename"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxFolders keeps a path well inside what every file system takes.
const maxFolders = 400

// namer gives each page a path of its own, even where case does not count. A page keeps
// the path that an earlier export gave it.
//
// Invariant: every file's name ends in ".md" and no folder's does, so a file and a
// folder never want the same name.
type namer struct {
	given   filename.Set             // the paths of this export
	ownerOf func(name string) pageID // of a file that is there already; zero if there is none
}

func newNamer(ownerOf func(name string) pageID) namer { return namer{filename.Set{}, ownerOf} }

// name returns the page's plain path, or that with a hash if another page or a file of the user's has it.
func (n namer) name(id pageID, stamp string) string {
	base := basePath(id, stamp)
	for try := 0; ; try++ {
		name := pathAt(base, id, try)
		owner := n.ownerOf(name)
		switch {
		case owner == id && stamp == "": // with a stamp, it may be another visit's of the same second
			n.given.Reserve(name)
			return name
		case owner != id && owner != pageID{}:
		case try == 0 && stamp == "" && n.ownerOf(pathAt(base, id, 1)) == id: // the plain path has come free
		case n.given.Reserve(name):
			return name
		}
	}
}

// pathAt returns the path that a page tries after so many were taken.
func pathAt(base string, id pageID, try int) string {
	if try == 0 {
		return base + ".md"
	}
	return fmt.Sprintf("%s~%08x.md", base, uint32(xxhash.Sum64String(fmt.Sprintln(id.url, id.task, try-1))))
}

// isNameOf reports whether an export without stamps gives the page this path. A third try
// needs two hashes to collide, and is not looked for.
func isNameOf(name string, id pageID) bool {
	base, name := basePath(id, ""), norm.NFC.String(name) // macOS may decompose names
	return name == norm.NFC.String(pathAt(base, id, 0)) || name == norm.NFC.String(pathAt(base, id, 1))
}

// basePath returns host/folder/page, followed by the query, the task and the stamp where there are any.
func basePath(id pageID, stamp string) string {
	parts := urls.Split(filename.RouteAsPath(id.url))
	segments := strings.Split(parts.Path, "/")
	stem := segments[len(segments)-1]
	if ext := strings.ToLower(path.Ext(stem)); ext == ".html" || ext == ".htm" || ext == ".md" {
		stem = stem[:len(stem)-len(ext)]
	}
	stem = filename.Segment(filename.Join(cmp.Or(stem, "index"), parts.Query, id.task))

	dir := hostFolder(id.url)
	for _, name := range segments[:len(segments)-1] {
		if name != "" && len(dir) < maxFolders {
			dir += "/" + folder(name)
		}
	}
	return dir + "/" + filename.Join(stem, stamp)
}

func hostFolder(address string) string {
	parts := urls.Split(address)
	return folder(filename.Join(parts.Host, parts.Port))
}

func folder(text string) string {
	name := filename.Segment(text)
	if strings.EqualFold(path.Ext(name), ".md") {
		name += "_"
	}
	return name
}
