package export

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// These keep a path well inside what every file system takes.
const (
	maxSegment = 100
	maxFolders = 400
)

// namer gives each page a path of its own, even where case does not count. A page keeps
// the path that an earlier export gave it.
//
// Invariant: every file's name ends in ".md" and no folder's does, so a file and a
// folder never want the same name.
type namer struct {
	given   map[uint64]struct{}      // hashes of the paths of this export
	ownerOf func(name string) pageID // of a file that is there already; zero if there is none
}

func newNamer(ownerOf func(name string) pageID) namer { return namer{map[uint64]struct{}{}, ownerOf} }

// name returns the page's plain path, or that with a hash if another page or a file of the user's has it.
func (n namer) name(id pageID, stamp string) string {
	base := basePath(id, stamp)
	for try := 0; ; try++ {
		name := pathAt(base, id, try)
		owner := n.ownerOf(name)
		switch {
		case owner == id && stamp == "": // with a stamp, it may be another visit's of the same second
			n.reserve(name)
			return name
		case owner != id && owner != pageID{}:
		case try == 0 && stamp == "" && n.ownerOf(pathAt(base, id, 1)) == id: // the plain path has come free
		case n.reserve(name):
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
	parts := urls.Split(routeAsPath(id.url))
	segments := strings.Split(parts.Path, "/")
	stem := segments[len(segments)-1]
	if ext := strings.ToLower(path.Ext(stem)); ext == ".html" || ext == ".htm" || ext == ".md" {
		stem = stem[:len(stem)-len(ext)]
	}
	stem = segment(join(cmp.Or(stem, "index"), parts.Query, id.task))

	dir := hostFolder(id.url)
	for _, name := range segments[:len(segments)-1] {
		if name != "" && len(dir) < maxFolders {
			dir += "/" + folder(name)
		}
	}
	return dir + "/" + join(stem, stamp)
}

// routeAsPath moves a #/route into the URL's path, so that /docs/#/guide is filed as /docs/guide.
func routeAsPath(address string) string {
	page, route, hasRoute := strings.Cut(address, "#")
	if !hasRoute {
		return address
	}
	page, query, _ := strings.Cut(page, "?")
	route, routeQuery, _ := strings.Cut(strings.TrimPrefix(route, "!"), "?")
	return strings.TrimSuffix(strings.TrimSuffix(page, "/index.html"), "/") + route + "?" + join(query, routeQuery)
}

func hostFolder(address string) string {
	parts := urls.Split(address)
	return folder(join(parts.Host, parts.Port))
}

// reserve reports whether this export has not yet given the name.
func (n namer) reserve(name string) bool {
	key := xxhash.Sum64String(norm.NFD.String(cases.Fold().String(strings.ToUpper(name))))
	_, taken := n.given[key]
	n.given[key] = struct{}{}
	return !taken
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "_")
}

func folder(text string) string {
	name := segment(text)
	if strings.EqualFold(path.Ext(name), ".md") {
		name += "_"
	}
	return name
}

// segment makes one name that Linux, macOS and Windows all take as it is.
func segment(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		text = decoded
	}
	name := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, text)
	name = strings.ToValidUTF8(name[:min(len(name), maxSegment)], "")
	if name == "" || name[0] == '.' || name[0] == '-' || isDevice(name) {
		name = "_" + name
	}
	if strings.HasSuffix(name, ".") {
		name += "_"
	}
	return name
}

// isDevice reports whether Windows keeps the name for itself.
func isDevice(name string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(name), ".")
	if len(stem) == 4 && unicode.IsDigit(rune(stem[3])) {
		return stem[:3] == "com" || stem[:3] == "lpt"
	}
	return stem == "con" || stem == "prn" || stem == "aux" || stem == "nul"
}
